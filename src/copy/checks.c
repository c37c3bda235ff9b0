/*
 * checks.c
 *	  Check constraints that wait until all tables are loaded.
 *
 * A check that calls a user's function can read any table, so it is tested
 * once all have their rows.  One that is NOT VALID in the source, on a table
 * or a domain, is not tested at all, since the source's rows may break it.
 *
 * Meanwhile its expression in the catalog is "true".  Dropping it and adding
 * it again would come to the same, but lose its comment and its place in an
 * inheritance tree.  So this too is done only for the owner.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_constraint.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "base/statement.h"
#include "base/user_code.h"
#include "copy/checks.h"
#include "copy/safety.h"
#include "schema/catalog.h"

typedef struct LateCheck
{
	Oid oid;
	char *name;
	Oid table;		  /* InvalidOid for a domain's */
	char *expression; /* conbin; NULL for a not-null constraint */
	bool tested;
	List *statements; /* these restore a not-null constraint */
} LateCheck;

static void
set_expression(const LateCheck *check, const char *expression)
{
	Relation catalog = table_open(ConstraintRelationId, RowExclusiveLock);
	HeapTuple row =
		SearchSysCacheCopy1(CONSTROID, ObjectIdGetDatum(check->oid));
	int column = Anum_pg_constraint_conbin;
	Datum value = CStringGetTextDatum(expression);
	bool isnull = false;

	if (!HeapTupleIsValid(row))
		report_catalog_changed();
	row = heap_modify_tuple_by_cols(row, RelationGetDescr(catalog), 1, &column,
									&value, &isnull);
	CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	if (OidIsValid(check->table))
		CacheInvalidateRelcacheByRelid(check->table);
}

/* row begins with the OID, name, table and expression. */
static LateCheck *
make_check(char **row, bool tested)
{
	LateCheck *check = palloc(sizeof(LateCheck));

	*check = (LateCheck){value_oid(row[0]), row[1], value_oid(row[2]), row[3],
						 tested};
	return check;
}

static bool
is_invalid_in_source(const Transfer *transfer, const char *name)
{
	foreach_ptr(const Table, member, transfer->members)
		foreach_ptr(const TableConstraint, constraint,
					member->definition->constraints)
			if (!constraint->validated && strcmp(constraint->name, name) == 0)
				return true;
	return false;
}

/* Looking into a domain folds the constants of its checks. */
static bool
calls_user_code(Oid table, const char *expression)
{
	Caller caller = act_as_owner_on_path(table);
	UserCode code = user_code_in(list_make1(stringToNode(expression)));

	act_as_caller(caller);
	return code != USER_CODE_NONE;
}

/* A not-null constraint has no expression, so it is dropped and added again.
 */
static LateCheck *
make_not_null(char **row)
{
	LateCheck *check = make_check(row, false);
	const char *table = relation_name(check->table);
	const char *name = quote_identifier(check->name);

	check->statements = list_make1(
		psprintf("ALTER TABLE %s ADD CONSTRAINT %s %s", table, name, row[5]));
	if (row[6] != NULL)
		check->statements =
			lappend(check->statements,
					psprintf("COMMENT ON CONSTRAINT %s ON %s IS %s", name,
							 table, quote_literal_cstr(row[6])));
	return check;
}

static List *
find_table_checks(const CopyPlan *plan)
{
	HTAB *transfers = oid_map_create(0);
	List *tables = NIL;
	List *checks = NIL;

	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		foreach_oid(table, with_partitions(transfer->target))
		{
			tables = lappend_oid(tables, table);
			oid_map_put(transfers, table, transfer);
		}
	}

	/* clang-format off */
	foreach_row(row, catalog_query_of(connection_open(NULL), tables,
		"SELECT oid, conname, conrelid, conbin, convalidated,"
		" CASE contype WHEN 'n' THEN pg_get_constraintdef(oid) END,"
		" CASE contype WHEN 'n' THEN obj_description(oid, 'pg_constraint') END"
		" FROM pg_constraint WHERE conrelid = ANY ($1) AND (contype = 'c'"
		"  OR contype = 'n' AND NOT convalidated AND coninhcount = 0)"))
	/* clang-format on */
	{
		Oid table = value_oid(row[2]);
		const Transfer *transfer = oid_map_get(transfers, table);
		bool untested =
			!value_bool(row[4]) && is_invalid_in_source(transfer, row[1]);

		if (!untested && (row[3] == NULL || !calls_user_code(table, row[3])))
			continue;
		if (compat_owns_relation(table, GetUserId()) &&
			!table_is_taken_over(transfer->target))
			checks = lappend(checks, row[3] ? make_check(row, !untested) :
											  make_not_null(row));
	}
	return checks;
}

/* Only values from a server are tested against their domains again. */
static List *
find_domain_checks(const CopyPlan *plan)
{
	const char *invalid =
		"SELECT c.oid, conname, 0, conbin, nspname, typname,"
		" pg_has_role(typowner, 'USAGE') FROM pg_constraint c"
		" JOIN pg_type t ON t.oid = contypid"
		" JOIN pg_namespace n ON n.oid = typnamespace"
		" WHERE conrelid = 0 AND NOT convalidated ORDER BY 1";
	List *here = plan->source->remote ?
					 connection_query(connection_open(NULL), invalid) :
					 NIL;
	List *checks = NIL;

	foreach_row(there, here ? connection_query(plan->source, invalid) : NIL)
		foreach_row(row, here)
			if (value_bool(row[6]) && strcmp(row[1], there[1]) == 0 &&
				strcmp(row[4], there[4]) == 0 && strcmp(row[5], there[5]) == 0)
				checks = lappend(checks, make_check(row, false));
	return checks;
}

/* Call this when all targets exist.  The result is for checks_resume(). */
List *
checks_suspend(const CopyPlan *plan)
{
	int level = connection_begin_catalog();
	List *checks =
		list_concat(find_domain_checks(plan), find_table_checks(plan));

	connection_end_catalog(level);
	foreach_ptr(const LateCheck, check, checks)
	{
		/* Copies to different tables can share a domain, and then queue. */
		if (!OidIsValid(check->table))
			LockDatabaseObject(ConstraintRelationId, check->oid, 0,
							   ExclusiveLock);
		if (check->expression != NULL)
			set_expression(check, nodeToString(makeBoolConst(true, false)));
		else
			run_command(psprintf("ALTER TABLE %s DROP CONSTRAINT %s",
								 relation_name(check->table),
								 quote_identifier(check->name)));
	}
	CommandCounterIncrement();
	return checks;
}

static void
report_violation(TupleTableSlot *row, void *arg)
{
	const LateCheck *check = arg;
	Relation table = table_open(check->table, NoLock);

	ereport(
		ERROR, errcode(ERRCODE_CHECK_VIOLATION),
		errmsg("check constraint \"%s\" of %s is violated by some row",
			   check->name, relation_name(check->table)),
		errhint("If it reads another table, copy that one in the same call."),
		errtableconstraint(table, check->name));
}

static void
test_rows(LateCheck *check)
{
	Caller caller = act_as_owner_on_path(check->table);
	Statement *query = statement_create(
		psprintf("SELECT FROM ONLY %s", relation_name(check->table)));
	Snapshot snapshot = snapshot_take_latest();

	query->filter = make_notclause(stringToNode(check->expression));
	query->any_schema = true;
	(void) statement_run(query, snapshot, report_violation, check);
	UnregisterSnapshot(snapshot);
	act_as_caller(caller);
}

/* Test first, or the planner could take a check for proof that no row fails.
 */
void
checks_resume(List *checks)
{
	foreach_ptr(LateCheck, check, checks)
		if (check->tested)
			test_rows(check);
	foreach_ptr(const LateCheck, check, checks)
	{
		if (check->expression != NULL)
			set_expression(check, check->expression);
		foreach_ptr(const char, sql, check->statements)
			run_command(sql);
	}
	CommandCounterIncrement();
}
