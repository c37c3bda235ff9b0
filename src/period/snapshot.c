/*
 * snapshot.c
 *	  Keeping a history table for each of a set of tables.
 *
 * This brings the history tables in line with their sources, and hands them
 * to an ordinary refresh.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"
#include "period/history.h"
#include "period/history_source.h"
#include "period/history_types.h"
#include "period/loads.h"
#include "period/refresh.h"
#include "period/snapshot.h"
#include "period/sources.h"
#include "source/remote_source.h"

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((const History *) lfirst(a))->name,
				  ((const History *) lfirst(b))->name);
}

static void
refuse_shared_names(List *histories)
{
	List *sorted = list_copy(histories);

	list_sort(sorted, compare_names);
	for (int i = 1; i < list_length(sorted); i++)
	{
		const History *one = list_nth(sorted, i - 1);
		const History *other = list_nth(sorted, i);

		if (strcmp(one->name, other->name) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("%s and %s would share the history table %s",
						   one->source->qualified, other->source->qualified,
						   one->name),
					errhint("Snapshot them into different schemas."));
	}
}

static List *
name_histories(const TableSet *set, const char *schema)
{
	List *histories = NIL;
	ListCell *cell;

	foreach(cell, set->roots)
	{
		History *history = palloc0(sizeof(History));

		CHECK_FOR_INTERRUPTS();
		history->source = lfirst(cell);
		history->name =
			quote_qualified_identifier(schema, history->source->name);
		if (set->connection->is_this_database &&
			strcmp(history->source->schema, schema) == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s would be its own history table", history->name),
					errhint("Choose another target_schema."));
		histories = lappend(histories, history);
	}
	refuse_shared_names(histories);
	return histories;
}

/* Look up the history tables, and tell whether all of them exist. */
static bool
find_histories(List *histories, const char *schema)
{
	Oid namespace = LookupExplicitNamespace(schema, true);
	bool complete = true;

	foreach_ptr(History, history, histories)
	{
		history->relid = get_relname_relid(history->source->name, namespace);
		complete &= OidIsValid(history->relid);
	}
	return complete;
}

/* What does not exist cannot be locked, so first runs queue on the name. */
static void
wait_for_other_creators(List *histories, const char *schema)
{
	if (find_histories(histories, schema))
		return;
	lock_schema_name(schema);
	(void) find_histories(histories, schema);
}

/* Lock the tables that exist, or only those that are to be altered. */
static void
lock_histories(List *histories, bool to_alter)
{
	LockSet locks = {NIL};

	foreach_ptr(const History, history, histories)
	{
		if (!OidIsValid(history->relid) ||
			(to_alter && history->alterations == NIL))
			continue;
		require_table_right(history->relid, ACL_DELETE);
		lockset_add(&locks, history->relid,
					to_alter ? AccessExclusiveLock : WriterLock);
	}
	lockset_acquire(&locks);
}

static void
provide_histories(List *histories, const char *schema, const char *origin,
				  const SnapshotRequest *request)
{
	lock_histories(histories, false);
	foreach_ptr(History, history, histories)
	{
		if (!OidIsValid(history->relid))
			continue;
		history_survey(history);
		history_claim(history, origin);
		history_compare(history);
	}
	if (!request->dry_run)
		lock_histories(histories, true);

	if (!OidIsValid(LookupExplicitNamespace(schema, true)))
		run_command(psprintf("CREATE SCHEMA %s", quote_identifier(schema)));
	foreach_ptr(History, history, histories)
	{
		if (!OidIsValid(history->relid))
		{
			history_create(history, schema);
			history_claim(history, origin);
		}
		else if (request->dry_run && history->alterations != NIL)
			history_alter_stand_in(history, request->period);
		else
			history_alter(history);
	}
}

static PeriodTable *
add_load(PeriodPlan *plan, const History *history)
{
	Oid relid = history->stand_in ? history->stand_in : history->relid;
	PeriodTable *table = period_plan_add_table(plan, relid);

	table->reported = history->relid;
	table->load = load_spec_create(LOAD_PERIOD, relid);
	table->load->key = history_key(history);
	table->load->surrogate = SNAPSHOT_SURROGATE;
	table->source_schema = history->source->schema;
	table->schema_changes = history->changes;
	return table;
}

static RowSource *
open_source(const History *history, Connection *connection)
{
	const char *label = history->source->qualified;
	char *sql = history_query(history, connection->remote != NULL);
	RowSource *source = connection->remote ?
							remote_source_select(connection, sql, label) :
							source_open(sql);

	source->label = label;
	return source;
}

static List *
refresh_histories(List *histories, Connection *connection,
				  const SnapshotRequest *request)
{
	PeriodPlan *plan = period_plan_create(
		&(PeriodChoice){.column = SNAPSHOT_PERIOD, .number = request->period});
	List *tables = NIL;
	ListCell *history;
	ListCell *table;

	foreach_ptr(History, history, histories)
		tables = lappend(tables, add_load(plan, history));
	loads_allow_empty(plan, request->allow_empty);
	refresh_prepare(plan);

	forboth(history, histories, table, tables)
		((PeriodTable *) lfirst(table))->load->source =
			open_source(lfirst(history), connection);
	refresh_run(plan);

	foreach_ptr(PeriodTable, done, tables)
		done->name = relation_name(done->reported);
	return tables;
}

static List *
take_snapshots(const void *arg)
{
	const SnapshotRequest *request = arg;
	char *schema = parse_name(request->target_schema, "target_schema");
	Connection *connection = connection_open(request->server);
	TableSet *sources =
		sources_read(connection, request->tables, request->exclude);
	List *histories = name_histories(sources, schema);
	char *origin = history_origin(connection);
	List *tables;
	int settings;

	wait_for_other_creators(histories, schema);
	history_provide_types(sources);
	settings = connection_pin_settings();
	provide_histories(histories, schema, origin, request);
	settings_restore(settings);
	history_warn_of_orphans(connection, origin, schema, histories);

	/* A value that is kept as text must not depend on the session. */
	settings = settings_print_exactly();
	tables = refresh_histories(histories, connection, request);
	settings_restore(settings);
	connection_close(connection);
	return tables;
}

List *
snapshot_tables(const SnapshotRequest *request)
{
	PreventCommandIfReadOnly("snapshot()");
	return run_or_rehearse(take_snapshots, request, request->dry_run);
}
