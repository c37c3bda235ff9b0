/*
 * triggers.c
 *	  Switching off triggers and rules for the length of a reload.
 *
 * The source's rows already show the work of the source's triggers, so the
 * same triggers here would do it twice.  Nobody sees them off: the tables are
 * locked, and all is back before the call returns.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "rewrite/rewriteDefine.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "copy/safety.h"
#include "copy/triggers.h"
#include "schema/catalog.h"

/*
 * The triggers and rules of some tables, each with the events that it is for,
 * as bits of tgtype.  Two are the same if their names and their functions'
 * names are.  The label is for messages: an older server quotes all names.
 */
/* clang-format off */
#define TRIGGERS_AND_RULES \
	"SELECT tgrelid, format('trigger %%I', tgname)," \
	" (SELECT proname FROM pg_proc WHERE oid = tgfoid)," \
	" tgname, tgenabled, tgtype::int, oid, tgfoid" \
	" FROM pg_trigger WHERE tgrelid = ANY ($1) AND NOT tgisinternal" \
	" UNION ALL SELECT ev_class, format('rule %%I', rulename), '', rulename," \
	" ev_enabled, CASE ev_type WHEN '3' THEN %d WHEN '4' THEN %d ELSE 0 END," \
	" 0, 0 FROM pg_rewrite WHERE ev_class = ANY ($1) ORDER BY 1, 2"
/* clang-format on */

enum
{
	ROW_TABLE,
	ROW_LABEL,
	ROW_FUNCTION_NAME,
	ROW_NAME,
	ROW_ENABLED,
	ROW_EVENTS,
	ROW_TRIGGER,
	ROW_FUNCTION
};

static void
set_trigger(const Suspended *trigger, char enabled)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(trigger->trigger));
	scan = systable_beginscan(catalog, TriggerOidIndexId, true, NULL, 1, &key);
	row = heap_copytuple(systable_getnext(scan));
	if (!HeapTupleIsValid(row))
		elog(ERROR, "could not find trigger %u", trigger->trigger);
	((Form_pg_trigger) GETSTRUCT(row))->tgenabled = enabled;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	systable_endscan(scan);
	table_close(catalog, RowExclusiveLock);
	CacheInvalidateRelcacheByRelid(trigger->table);
}

static void
set_rule(const Suspended *rule, char enabled)
{
	Relation table = table_open(rule->table, NoLock);

	EnableDisableRule(table, rule->name, enabled);
	table_close(table, NoLock);
}

/* Switch a List of Suspended off, or back to how they were. */
void
triggers_switch(List *suspended, bool on)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload trigger", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);

	foreach_ptr(const Suspended, item, suspended)
	{
		if (OidIsValid(item->trigger))
			set_trigger(item, on ? item->enabled : TRIGGER_DISABLED);
		else
			set_rule(item, on ? item->enabled : RULE_DISABLED);
		MemoryContextReset(scratch);
	}
	CommandCounterIncrement();
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}

static List *
read_triggers(Connection *connection, List *tables)
{
	int level = connection_begin_catalog();
	List *rows = catalog_query_of(connection, tables, TRIGGERS_AND_RULES,
								  TRIGGER_TYPE_INSERT, TRIGGER_TYPE_DELETE);

	connection_end_catalog(level);
	return rows;
}

static bool
would_fire(char **row, bool truncates)
{
	char enabled = value_char(row[ROW_ENABLED]);
	int events = TRIGGER_TYPE_INSERT |
				 (truncates ? TRIGGER_TYPE_TRUNCATE : TRIGGER_TYPE_DELETE);

	return (value_int(row[ROW_EVENTS]) & events) != 0 &&
		   (enabled == TRIGGER_FIRES_ALWAYS ||
			enabled ==
				(SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA ?
					 TRIGGER_FIRES_ON_REPLICA :
					 TRIGGER_FIRES_ON_ORIGIN));
}

static bool
is_among(char **row, List *others)
{
	foreach_row(other, others)
		if (strcmp(row[ROW_NAME], other[ROW_NAME]) == 0 &&
			strcmp(row[ROW_FUNCTION_NAME], other[ROW_FUNCTION_NAME]) == 0)
			return true;
	return false;
}

/* Map each transfer's target to the rows that are about its source's tree. */
static HTAB *
read_source_triggers(const CopyPlan *plan)
{
	HTAB *by_target = oid_map_create(0);

	foreach_row(row,
				read_triggers(plan->source, table_oids(plan->set->tables)))
	{
		Oid target =
			transfer_of(plan,
						tableset_find(plan->set, value_oid(row[ROW_TABLE])))
				->target;

		oid_map_put(by_target, target,
					lappend(oid_map_get(by_target, target), row));
	}
	return by_target;
}

/* Why a trigger or rule that would fire is not skipped; NULL if it is. */
static const char *
obstacle(const CopyPlan *plan, char **row, Oid target, HTAB *in_source)
{
	if (plan->spec->triggers == TRIGGERS_AS_SOURCE &&
		!is_among(row, oid_map_get(in_source, target)))
		return "the source does not have it";
	if (table_is_taken_over(target))
		return "an extension has taken over the table, so it cannot be skipped";
	if (!compat_owns_relation(value_oid(row[ROW_TABLE]), GetUserId()))
		return "only the table's owner may skip it";
	return NULL;
}

/* An extension that takes over a table does part of its work in triggers. */
static bool
serves_extension(char **row, Oid target)
{
	return OidIsValid(getExtensionOfObject(ProcedureRelationId,
										   value_oid(row[ROW_FUNCTION]))) &&
		   table_is_taken_over(target);
}

/*
 * The triggers and rules of kept targets that are to be skipped, as a List of
 * Suspended, or an error if the caller has to decide.  truncates tells how the
 * targets are emptied.  Sets *any_fires if others are left on.
 */
List *
triggers_to_skip(const CopyPlan *plan, bool truncates, bool *any_fires)
{
	HTAB *target_of_table = oid_map_create(0);
	HTAB *in_source = NULL;
	StringInfo undecided = makeStringInfo();
	List *tables = NIL;
	List *skipped = NIL;

	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		foreach_oid(table,
					transfer->kept ? with_partitions(transfer->target) : NIL)
		{
			tables = lappend_oid(tables, table);
			oid_map_put(target_of_table, table, transfer);
		}
	}

	foreach_row(row, read_triggers(connection_open(NULL), tables))
	{
		Oid table = value_oid(row[ROW_TABLE]);
		Oid target =
			((Transfer *) oid_map_get(target_of_table, table))->target;
		const char *reason;
		Suspended *item;

		if (!would_fire(row, truncates))
			continue;
		if (plan->spec->triggers == TRIGGERS_FIRE ||
			serves_extension(row, target))
		{
			*any_fires = true;
			continue;
		}
		if (in_source == NULL)
			in_source = read_source_triggers(plan);
		reason = obstacle(plan, row, target, in_source);
		if (reason != NULL)
			appendStringInfo(undecided, "%s%s has %s: %s.",
							 undecided->len > 0 ? "\n" : "",
							 relation_name(table), row[ROW_LABEL], reason);
		item = palloc(sizeof(Suspended));
		*item = (Suspended){table, value_oid(row[ROW_TRIGGER]), row[ROW_NAME],
							value_char(row[ROW_ENABLED])};
		skipped = lappend(skipped, item);
	}

	if (undecided->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("a reload would fire triggers or rules"),
			errdetail_internal("%s", undecided->data),
			errhint(
				"Pass triggers => 'skip', as the owner, to get the source's rows as they are, or triggers => 'fire'."));
	return skipped;
}
