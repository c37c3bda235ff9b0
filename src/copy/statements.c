/*
 * statements.c
 *	  Running the DDL of a copy.
 *
 * These are the statements that ddl() shows.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/progress.h"
#include "base/settings.h"
#include "copy/confine.h"
#include "copy/partitions.h"
#include "copy/owners.h"
#include "copy/statements.h"
#include "copy/targets.h"
#include "schema/catalog.h"
#include "schema/sql_text.h"

typedef struct DdlCommand
{
	char *sql;
	bool key_is_checked;
} DdlCommand;

/* Declare a foreign key valid without reading its tables again. */
static void
skip_validation(Node *statement)
{
	AlterTableCmd *command = linitial_node(
		AlterTableCmd, castNode(AlterTableStmt, statement)->cmds);

	castNode(Constraint, command->def)->skip_validation = true;
}

/* Point an error into the statement, and not into the call. */
static void
locate_error(void *sql)
{
	int position = geterrposition();

	errposition(0);
	internalerrposition(position);
	errcontext("SQL statement \"%s\"", (const char *) sql);
	if (position > 0)
		internalerrquery(sql);
}

/* Notices such as "merging column" tell the caller nothing. */
static void
execute_quietly(void *arg)
{
	const DdlCommand *command = arg;
	ErrorContextCallback context = {error_context_stack, locate_error,
									command->sql};
	int level = NewGUCNestLevel();

	if (client_min_messages == NOTICE)
		(void) settings_override("client_min_messages", "warning");
	error_context_stack = &context;
	run_amended_command(command->sql,
						command->key_is_checked ? skip_validation : NULL);
	error_context_stack = context.previous;
	settings_restore(level);
}

static void
run_statement(const CopyPlan *plan, const DdlStatement *statement)
{
	Transfer *transfer =
		statement->table ? transfer_of(plan, statement->table) : NULL;
	TimestampTz start = GetCurrentTimestamp();
	DdlCommand command = {
		statement->sql,
		transfer != NULL && statement->kind == DDL_FOREIGN_KEY &&
			list_member_ptr(transfer->checked_keys, statement->constraint)};
	Progress *progress = NULL;

	if (transfer != NULL && statement->phase >= PHASE_INDEX)
		progress = progress_begin_phase(
			transfer->target, transfer->target_name,
			statement->phase == PHASE_INDEX ? "building indexes" :
											  "adding constraints",
			0);

	confine_functions(transfer ? owner_of_copy(plan, statement->table) :
								 InvalidOid,
					  execute_quietly, &command);

	if (progress != NULL)
	{
		progress_advance(progress, transfer->rows);
		progress_end(progress);
	}
	if (transfer != NULL)
		transfer_charge(transfer, start);
}

/* A sequence exists already if any table that uses it is reloaded. */
static bool
sequence_is_new(const CopyPlan *plan, const Sequence *sequence)
{
	foreach_ptr(const Table, table, sequence->users)
		if (transfer_of(plan, table)->kept)
			return false;
	return true;
}

/* A new partition of a kept table gets what it does not inherit. */
static bool
completes_partition(const Transfer *transfer, const DdlStatement *statement)
{
	return list_member_ptr(transfer->new_partitions, statement->table) &&
		   statement->phase >= PHASE_INDEX && statement->kind != DDL_COMMENT &&
		   (statement->index == NULL || statement->index->parent == NULL);
}

/* Tables are left to targets_drop(), which knows the ones that exist. */
static bool
is_needed(const CopyPlan *plan, const DdlStatement *statement)
{
	if (statement->phase == PHASE_DROP)
		return statement->kind == DDL_DROP_SEQUENCE;
	/* That waits for the final owner; see access.c. */
	if (statement->kind == DDL_ROW_SECURITY)
		return false;
	if (statement->sequence != NULL &&
		!sequence_is_new(plan, statement->sequence))
		return false;
	if (statement->table != NULL)
	{
		const Transfer *transfer = transfer_of(plan, statement->table);

		return !transfer->kept || completes_partition(transfer, statement);
	}
	return statement->kind != DDL_SETTING;
}

/* This is much quicker to plan than the query of uses_callers_path(). */
static bool
any_table_calls_a_function(const CopyPlan *plan)
{
	return catalog_query_of(
			   plan->source, list_make1_oid(ProcedureRelationId),
			   "SELECT FROM pg_depend WHERE refclassid = $1[1]"
			   " AND classid = ANY ('{pg_class, pg_attrdef, pg_constraint}'::regclass[]) LIMIT 1") !=
		   NIL;
}

/*
 * Does a table, or any domain, call a function whose body is a string that is
 * resolved under the search_path of whoever runs it?
 */
static bool
uses_callers_path(const CopyPlan *plan)
{
	int level = connection_begin_catalog();
	/* clang-format off */
	bool found = any_table_calls_a_function(plan) && catalog_query(plan->source,
		"WITH tables AS (SELECT unnest(%s) AS oid)"
		" SELECT FROM pg_depend JOIN pg_proc p ON p.oid = refobjid"
		" WHERE refclassid = 'pg_proc'::regclass AND prosqlbody IS NULL"
		" AND prolang NOT IN (%u, %u) AND NOT EXISTS (SELECT"
		"  FROM unnest(proconfig) AS s WHERE starts_with(s, 'search_path='))"
		" AND CASE classid WHEN 'pg_class'::regclass THEN coalesce("
		"   (SELECT indrelid FROM pg_index WHERE indexrelid = objid), objid)"
		"   IN (TABLE tables)"
		"  WHEN 'pg_attrdef'::regclass THEN"
		"   (SELECT adrelid FROM pg_attrdef WHERE oid = objid) IN (TABLE tables)"
		"  WHEN 'pg_constraint'::regclass THEN"
		"   (SELECT contypid <> 0 OR conrelid IN (TABLE tables)"
		"    FROM pg_constraint WHERE oid = objid) END LIMIT 1",
		oid_array(table_oids(plan->set->tables)), INTERNALlanguageId, ClanguageId) != NIL;
	/* clang-format on */

	connection_end_catalog(level);
	return found;
}

/*
 * The statements need only pg_catalog, but they run and inline the tables'
 * functions.  If those may need the caller's schemas, they come after it.
 */
static int
pin_settings(const CopyPlan *plan)
{
	char *path = pstrdup(namespace_search_path);
	int level = connection_pin_settings();

	if (plan->needs_callers_path && path[strspn(path, " \t\r\n")] != '\0')
		(void) settings_override("search_path",
								 psprintf("pg_catalog, %s, pg_temp", path));
	return level;
}

static bool
uses_whole_row(const Table *table)
{
	foreach_ptr(const TableConstraint, constraint,
				table->definition->constraints)
		if (sql_has_whole_row(constraint->expression))
			return true;
	foreach_ptr(const TableIndex, index, table->definition->indexes)
		if (sql_has_whole_row(index->definition))
			return true;
	return false;
}

/* In another schema a copy has a row type of its own, which they do not take.
 */
static void
refuse_functions_of_rows(const CopyPlan *plan)
{
	List *moved = NIL;
	int level;

	foreach_ptr(const Table, table, plan->set->tables)
		if (!transfer_of(plan, table)->kept && uses_whole_row(table) &&
			strcmp(table->schema, plan->spec->target_schema) != 0)
			moved = lappend_oid(moved, table->oid);
	if (moved == NIL)
		return;

	level = connection_begin_catalog();
	/* clang-format off */
	foreach_row(row, catalog_query_of(plan->source, moved,
		"SELECT c.oid::regclass, p.oid::regprocedure FROM pg_class c"
		" JOIN pg_proc p ON reltype = ANY (proargtypes)"
		" JOIN pg_depend ON refclassid = p.tableoid AND refobjid = p.oid"
		" WHERE c.oid = ANY ($1) AND (classid, objid) IN ("
		"  SELECT tableoid, oid FROM pg_constraint WHERE conrelid = c.oid"
		"  UNION ALL SELECT c.tableoid, indexrelid FROM pg_index"
		"  WHERE indrelid = c.oid)"))
		/* clang-format on */
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot copy %s into another schema", row[0]),
			errdetail(
				"A check or index passes its whole row to %s, which does not take a row of the copy.",
				row[1]),
			errhint(
				"Create the target yourself and pass if_exists => 'reload', or copy to another database without target_schema."));
	connection_end_catalog(level);
}

/* Set plan->statements, leaving out those for tables that are reloaded. */
void
statements_choose(CopyPlan *plan)
{
	bool any_new = false;

	ddl_name_targets(plan->set, plan->spec->target_schema);
	partitions_find_missing(plan);
	plan->needs_callers_path = uses_callers_path(plan);
	foreach_ptr(Transfer, transfer, plan->transfers)
		any_new =
			any_new || !transfer->kept || transfer->new_partitions != NIL;
	if (!any_new)
		return;

	if (plan->spec->target_schema != NULL)
		refuse_functions_of_rows(plan);
	foreach_ptr(DdlStatement, statement,
				ddl_build(plan->set, plan->spec->target_schema,
						  plan->spec->if_exists == EXISTS_REPLACE))
		if (is_needed(plan, statement))
			plan->statements = lappend(plan->statements, statement);
}

static void
run_phases(const CopyPlan *plan, DdlPhase first, DdlPhase last)
{
	int level = pin_settings(plan);

	foreach_ptr(const DdlStatement, statement, plan->statements)
		if (statement->phase >= first && statement->phase <= last)
			run_statement(plan, statement);
	settings_restore(level);
}

/* Run all that comes before the rows, and note the new tables' OIDs. */
void
statements_create(const CopyPlan *plan)
{
	run_phases(plan, PHASE_DROP, PHASE_CREATE);
	foreach_ptr(Transfer, transfer, plan->transfers)
		transfer->target = target_of(plan, transfer->table);
}

/* Run the index phase for those of some transfers that have not had it. */
void
statements_index(const CopyPlan *plan, List *transfers)
{
	int level = pin_settings(plan);
	Bitmapset *due = NULL;

	foreach_ptr(Transfer, transfer, transfers)
	{
		if (!transfer->indexed)
			due = bms_add_member(due, transfer->number);
		transfer->indexed = true;
	}
	foreach_ptr(const DdlStatement, statement, plan->statements)
		if (statement->phase == PHASE_INDEX &&
			bms_is_member(transfer_of(plan, statement->table)->number, due))
			run_statement(plan, statement);
	settings_restore(level);
}

void
statements_constrain(const CopyPlan *plan)
{
	run_phases(plan, PHASE_CONSTRAINT, PHASE_CONSTRAINT);
}
