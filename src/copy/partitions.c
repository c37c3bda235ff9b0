/*
 * partitions.c
 *	  Giving a reloaded table the partitions that its source has gained.
 *
 * A target may be partitioned in its own way, and keeps what it has.  A
 * partition is missing if its parent here has the source's partition key, and
 * nothing takes any of its range.  It is made with PARTITION OF, so it gets
 * the columns, indexes and triggers of the target rather than of the source.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "parser/parse_utilcmd.h"
#include "parser/parser.h"
#include "partitioning/partbounds.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/sql.h"
#include "copy/partitions.h"
#include "schema/catalog.h"
#include "schema/ddl_script.h"
#include "schema/prerequisite_stale.h"
#include "schema/row_security.h"
#include "schema/sql_text.h"

typedef struct Candidate
{
	const Table *partition;
	Oid parent; /* here */
} Candidate;

static List *
try_bound(const void *arg)
{
	const Candidate *candidate = arg;
	char *sql = psprintf("CREATE TABLE p PARTITION OF t %s",
						 candidate->partition->definition->partition_bound);
	RawStmt *raw = linitial_node(RawStmt, raw_parser(sql, RAW_PARSE_DEFAULT));
	Relation parent = table_open(candidate->parent, NoLock);
	ParseState *parse = make_parsestate(NULL);

	parse->p_sourcetext = sql;
	check_new_partition_bound(
		candidate->partition->name, parent,
		transformPartitionBound(parse, parent,
								castNode(CreateStmt, raw->stmt)->partbound),
		parse);
	table_close(parent, NoLock);
	return NIL;
}

/* PostgreSQL tells of an overlap only by an error. */
static bool
range_is_free(const Candidate *candidate)
{
	MemoryContext context = CurrentMemoryContext;
	volatile bool is_free = true;

	PG_TRY();
	{
		(void) run_or_rehearse(try_bound, candidate, true);
	}
	PG_CATCH();
	{
		if (geterrcode() != ERRCODE_INVALID_OBJECT_DEFINITION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
		is_free = false;
	}
	PG_END_TRY();
	return is_free;
}

static bool
has_same_key(const Table *source, Oid target)
{
	const char *start = "CREATE TABLE t () PARTITION BY";

	return source->kind == RELKIND_PARTITIONED_TABLE &&
		   get_rel_relkind(target) == RELKIND_PARTITIONED_TABLE &&
		   definitions_agree(
			   psprintf("%s %s", start, source->definition->partition_key),
			   psprintf("%s %s", start,
						TextDatumGetCString(DirectFunctionCall1(
							pg_get_partkeydef, ObjectIdGetDatum(target)))));
}

static void
add_missing(Transfer *transfer, Table *partition)
{
	transfer->new_partitions = lappend(transfer->new_partitions, partition);
	foreach_ptr(Table, below, partition->heirs)
		add_missing(transfer, below);
}

/* A subpartition is created under the parent that has its parent's name. */
static void
find_below(Transfer *transfer, const Table *source, Oid target)
{
	List *present;

	check_stack_depth();
	if (!has_same_key(source, target))
		return;
	present = find_inheritance_children(target, NoLock);
	foreach_ptr(Table, partition, source->heirs)
	{
		Oid namesake = ddl_existing_target(partition);

		if (list_member_oid(present, namesake))
			find_below(transfer, partition, namesake);
		else if (range_is_free(&(Candidate){partition, target}))
		{
			require_owner(target, "Adding a partition");
			add_missing(transfer, partition);
		}
	}
}

/* Set new_partitions in each transfer.  The targets have their names. */
void
partitions_find_missing(const CopyPlan *plan)
{
	int level = connection_pin_settings();

	foreach_ptr(Transfer, transfer, plan->transfers)
		if (transfer->kept)
			find_below(transfer, transfer->table, transfer->target);
	settings_restore(level);
}

/* The valid checks that a partition has beyond its parent's, in parentheses.
 */
static const char *
own_checks(const Table *partition)
{
	StringInfo checks = makeStringInfo();

	foreach_ptr(const TableConstraint, check,
				partition->definition->constraints)
		if (check->kind == CONSTRAINT_CHECK && check->is_local &&
			!constraint_is_late(check))
			append_item(checks, "%s", constraint_clause(check));
	return checks->len > 0 ? psprintf("(%s)", checks->data) : "";
}

static void
create_partition(const Table *partition, const char *owner)
{
	const TableDefinition *definition = partition->definition;
	const Table *parent = linitial(partition->inherits);
	const char *key = definition->partition_key;
	char *sql = psprintf(
		"CREATE %sTABLE %s PARTITION OF %s %s %s %s%s %s",
		definition->unlogged && key == NULL ? "UNLOGGED " : "",
		definition->target, parent->definition->target, own_checks(partition),
		sql_for_copy(definition->partition_bound, NIL),
		key ? "PARTITION BY " : "", key ? sql_for_copy(key, NIL) : "",
		definition->options ? psprintf("WITH (%s)", definition->options) : "");

	if (list_length(raw_parser(sql, RAW_PARSE_DEFAULT)) != 1)
		elog(ERROR, "the definition of %s is not one statement",
			 partition->qualified);
	run_command(sql);
	run_command(psprintf("ALTER TABLE %s OWNER TO %s", definition->target,
						 quote_identifier(owner)));
	row_security_follow_parent(ddl_existing_target(partition));
}

/* The target is empty, so no row of a default partition is in the way. */
void
partitions_add_missing(const Transfer *transfer)
{
	int level = connection_pin_settings();

	foreach_ptr(const Table, partition, transfer->new_partitions)
		create_partition(
			partition,
			GetUserNameFromId(relation_owner(transfer->target), false));
	settings_restore(level);
}
