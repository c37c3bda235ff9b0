/*
 * plan.c
 *	  The tables of a call that clears or refreshes one period: their checks
 *	  and their locks.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/types.h"
#include "period/plan.h"
#include "schema/catalog.h"
#include "sequence/surrogate.h"
#include "write/delete.h"

/* column is the argument as it was typed. */
PeriodPlan *
period_plan_create(const char *column, int32 period, bool backfill)
{
	PeriodPlan *plan = palloc0(sizeof(PeriodPlan));

	plan->column = parse_name(column, "period_column");
	plan->by_member = oid_map_create(0);
	plan->period = period;
	plan->backfill = backfill;
	return plan;
}

static void
check_kind(Relation relation, const char *name)
{
	char kind = relation->rd_rel->relkind;

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE &&
		kind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a table", name),
				errdetail_relkind_not_supported(kind));
	if (relation->rd_rel->relispartition)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is a partition", name),
				errhint("Name the partitioned table instead."));
	require_no_instead_of_delete(relation);
}

static void
check_period_column(const PeriodTable *table, Form_pg_attribute column)
{
	Oid type = getBaseType(column->atttypid);
	int32 period = table->plan->period;

	if (!type_is_integer(type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("period column \"%s\" of %s has type %s",
					   NameStr(column->attname), table->name,
					   format_type_be(column->atttypid)),
				errhint("Use a smallint, integer or bigint column."));
	if (type == INT2OID && (period < PG_INT16_MIN || period > PG_INT16_MAX))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("period %d does not fit column \"%s\" of %s", period,
					   NameStr(column->attname), table->name),
				errdetail("The column has type smallint."),
				errhint("Widen the column, or use the grain \"year\"."));
}

/* This keeps no lock: a call that waits should hold none. */
static void
inspect_table(PeriodTable *table)
{
	Relation relation = relation_open(table->relid, AccessShareLock);
	TupleDesc desc = RelationGetDescr(relation);
	Form_pg_attribute column;

	table->name = relation_name(table->relid);
	check_kind(relation, table->name);
	table->column = require_column(desc, table->plan->column, table->name,
								   "period_column");
	column = TupleDescAttr(desc, table->column - 1);
	table->column_name = quote_identifier(pstrdup(NameStr(column->attname)));
	check_period_column(table, column);
	relation_close(relation, AccessShareLock);
	require_column_right(table->relid, table->column, ACL_SELECT);
}

/* Check a table and the caller's right to delete from it. */
PeriodTable *
period_plan_add_table(PeriodPlan *plan, Oid relid)
{
	PeriodTable *table = palloc0(sizeof(PeriodTable));

	CHECK_FOR_INTERRUPTS();
	require_table_right(relid, ACL_DELETE);
	table->plan = plan;
	table->relid = table->reported = relid;
	inspect_table(table);
	plan->tables = lappend(plan->tables, table);
	return table;
}

/* The table of the call that is relid or an ancestor of it, if any. */
PeriodTable *
period_plan_table_holding(const PeriodPlan *plan, Oid relid)
{
	return oid_map_get(plan->by_member, relid);
}

static void
find_members(PeriodTable *table)
{
	List *members = find_all_inheritors(table->relid, NoLock, NULL);

	foreach_oid(member, members)
	{
		PeriodTable *other = period_plan_table_holding(table->plan, member);

		if (other != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("table %s is named twice", relation_name(member)),
					other->relid == table->relid ?
						0 :
						errdetail("Both %s and %s hold its rows.", other->name,
								  table->name),
					errhint("Name each table once."));
		oid_map_put(table->plan->by_member, member, table);
	}
	table->members = members;
}

/* Take all the locks on the tables, their sequences and their lookups. */
void
period_plan_lock(PeriodPlan *plan)
{
	LockSet locks = {NIL};

	foreach_ptr(PeriodTable, table, plan->tables)
	{
		CHECK_FOR_INTERRUPTS();
		table->counters = key_columns_of_table(table->relid);
		lockset_add(&locks, table->relid, WriterLock);
		if (table->load != NULL)
			load_add_locks(table->load, &locks);
		else
			reseed_require_ownership(table->counters);
		reseed_add_locks(table->counters, &locks);
	}
	lockset_acquire(&locks);

	foreach_ptr(PeriodTable, table, plan->tables)
	{
		/* It may have been altered while we waited. */
		inspect_table(table);
		require_all_rows_visible(table->relid);
		find_members(table);
	}
}

/* A period closes when a table holds a later one. */
void
period_plan_require_open(const PeriodPlan *plan)
{
	int level;

	if (plan->backfill)
		return;

	/* Whatever the statistics say, we expect no row; any index shows that. */
	level = settings_override("enable_seqscan", "off");
	foreach_ptr(const PeriodTable, table, plan->tables)
	{
		int64 newest;

		if (query_integer(
				psprintf(
					"SELECT pg_catalog.max(%1$s)::pg_catalog.int8 FROM %2$s"
					" WHERE %1$s OPERATOR(pg_catalog.>) (%3$d)",
					table->column_name, table->name, plan->period),
				&newest))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("period %d is closed in %s", plan->period, table->name),
				errdetail("Its newest period is %lld.", (long long) newest),
				errhint(
					"To replace an older period, pass backfill => true to refresh_period() or clear_period()."));
	}
	settings_restore(level);
}

static NextKey
next_key_of(const PeriodTable *table)
{
	const Surrogate *surrogate = table->result.surrogate;
	NextKey next = {false, 0};

	if (surrogate == NULL && table->counters != NIL)
		next = sequence_next_key(
			((const KeyColumn *) linitial(table->counters))->sequence);
	else if (surrogate != NULL && OidIsValid(surrogate->sequence))
		next = sequence_next_key(surrogate->sequence);
	else if (surrogate != NULL)
		next = (NextKey){true, surrogate_reserve(surrogate, 0, 0, true)};
	return next;
}

/* This comes last, as tables can share a sequence. */
void
period_plan_read_next_keys(PeriodPlan *plan)
{
	foreach_ptr(PeriodTable, table, plan->tables)
		table->next_key = next_key_of(table);
}

bool
period_table_is_keyed(const PeriodTable *table)
{
	return table->load != NULL && table->load->key != NULL;
}

/* SQL that is true of the period's rows, in a table that is called t. */
char *
period_table_condition(const PeriodTable *table)
{
	return psprintf("t.%s OPERATOR(pg_catalog.=) (%d)", table->column_name,
					table->plan->period);
}

/* target_rows_statement() on the period's rows, or on only those listed. */
Statement *
period_statement(const PeriodTable *table, const char *head,
				 const TidList *only)
{
	return target_rows_statement(
		&(TargetRows){table->relid, period_table_condition(table), only},
		head);
}
