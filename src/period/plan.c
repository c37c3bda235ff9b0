/*
 * plan.c
 *	  The tables of a call that clears or refreshes one period: their checks
 *	  and their locks.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/types.h"
#include "fkey/foreign_key.h"
#include "period/column_mark.h"
#include "period/partition.h"
#include "period/plan.h"
#include "schema/catalog.h"
#include "sequence/surrogate.h"
#include "write/delete.h"

PeriodPlan *
period_plan_create(const PeriodChoice *period)
{
	PeriodPlan *plan = palloc0(sizeof(PeriodPlan));

	plan->column = parse_name(period->column, "period_column");
	plan->by_member = oid_map_create(0);
	plan->period = *period;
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

static PeriodRange
calendar_range(const PeriodChoice *period, Oid type)
{
	DateADT first;
	DateADT next;

	days_of_period(period->number, period->grain, &first, &next);
	if (type == TIMESTAMPTZOID)
		return (PeriodRange){period->number, type,
							 start_of_day(first, period->time_zone),
							 start_of_day(next, period->time_zone)};
	if (type == TIMESTAMPOID)
		return (PeriodRange){period->number, type, first * USECS_PER_DAY,
							 next * USECS_PER_DAY};
	return (PeriodRange){period->number, type, first, next};
}

static PeriodRange
range_in_column(const PeriodTable *table, Form_pg_attribute column)
{
	Oid type = getBaseType(column->atttypid);
	int32 period = table->plan->period.number;
	bool is_time =
		type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;

	if (is_time && table->plan->period.has_grain)
		return calendar_range(&table->plan->period, type);
	if (!type_is_integer(type))
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("period column \"%s\" of %s has type %s",
				   NameStr(column->attname), table->name,
				   format_type_be(column->atttypid)),
			is_time ?
				errhint("Pass grain, such as grain => 'month'.") :
				errhint(
					"Use an integer column or, with grain, a date or timestamp."));
	if (table->plan->period.has_grain)
		(void) calendar_range(&table->plan->period, DATEOID);
	if (type == INT2OID && (period < PG_INT16_MIN || period > PG_INT16_MAX))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("period %d does not fit column \"%s\" of %s", period,
					   NameStr(column->attname), table->name),
				errdetail("The column has type smallint."),
				errhint("Widen the column, or use the grain \"year\"."));
	return (PeriodRange){period, INT8OID, period, (int64) period + 1};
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
	table->range = range_in_column(table, column);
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

/* The session's zone may be an offset, which time_zone does not take. */
static PeriodRange
range_in_marked_zone(PeriodChoice period)
{
	int level = NewGUCNestLevel();
	PeriodRange range;

	if (zone_is_offset(period.time_zone))
	{
		(void) settings_override("TimeZone", period.time_zone);
		period.time_zone = NULL;
	}
	range = calendar_range(&period, TIMESTAMPTZOID);
	settings_restore(level);
	return range;
}

/* Refuse a zone in which the period is another range than in the table's. */
static void
keep_to_one_zone(const PeriodTable *table)
{
	PeriodChoice period = table->plan->period;
	const char *zone = period.time_zone ?
						   period.time_zone :
						   pg_get_timezone_name(session_timezone);
	PeriodRange range;

	period.time_zone = column_mark_get(table->relid, table->column, ZONE_MARK);
	if (period.time_zone == NULL && table->load != NULL)
		column_mark_set(table->relid, table->column, ZONE_MARK, zone);
	if (period.time_zone == NULL || strcmp(period.time_zone, zone) == 0)
		return;
	range = range_in_marked_zone(period);
	if (range.from != table->range.from || range.to != table->range.to)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the periods of %s are in time zone \"%s\"", table->name,
				   period.time_zone),
			errdetail(
				"In time zone \"%s\", period %d would replace some hours of another.",
				zone, period.number),
			errhint(
				"%s %s. To change the table's zone, edit the comment on column %s.",
				zone_is_offset(period.time_zone) ?
					"Leave out time_zone, and run SET TIME ZONE" :
					"Pass time_zone =>",
				quote_literal_cstr(period.time_zone), table->column_name));
}

/* A bare number has no grain, and is taken for one of the table's. */
static void
keep_to_one_grain(const PeriodTable *table)
{
	const PeriodChoice *period = &table->plan->period;
	const char *grain = grain_words[period->grain];
	char *marked = column_mark_get(table->relid, table->column, GRAIN_MARK);

	if (!period->has_grain && !period->is_left_out)
		return;
	if (marked == NULL && table->load != NULL)
		column_mark_set(table->relid, table->column, GRAIN_MARK, grain);
	if (marked != NULL && strcmp(marked, grain) != 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("period %d is a %s, but each period of %s is a %s",
				   period->number, grain, table->name, marked),
			errhint(
				"Pass grain => %s. To change the table's grain, edit the comment on column %s.",
				quote_literal_cstr(marked), table->column_name));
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

/*
 * May the call move this sequence?  Not if another table owns it, or shares
 * one without an owner: that table's earlier keys may be anywhere by now.
 */
static bool
sequence_belongs_to_call(Oid sequence, HTAB *members)
{
	bool all_inside = true;
	Oid owner = sequence_owning_table(sequence);

	if (OidIsValid(owner))
		return oid_map_get(members, owner) != NULL;
	foreach_ptr(const SequenceUse, use, sequence_uses_of(sequence))
		all_inside &= oid_map_get(members, use->relid) != NULL;
	return all_inside;
}

/* A column that has another table's sequence for a default is no surrogate. */
static void
choose_own_surrogate(PeriodTable *table)
{
	const KeyColumn *own = table->counters ? linitial(table->counters) : NULL;
	Oid owner;
	int32 column;

	if (own != NULL &&
		(!type_can_be_surrogate(get_atttype(own->relid, own->column)) ||
		 column_is_in_foreign_key(own->relid, own->column)))
		own = NULL;
	foreach_ptr(const KeyColumn, key, table->borrowed)
		if (table->load->surrogate == NULL &&
			list_length(table->counters) <= 1 &&
			sequenceIsOwned(key->sequence, DEPENDENCY_AUTO, &owner, &column))
			table->load->surrogate =
				own ? quote_identifier(
						  get_attname(own->relid, own->column, false)) :
					  "";
}

static void
find_counters(const PeriodPlan *plan)
{
	HTAB *members = oid_map_create(0);

	foreach_ptr(PeriodTable, table, plan->tables)
		foreach_oid(member, find_all_inheritors(table->relid, NoLock, NULL))
			oid_map_put(members, member, table);
	foreach_ptr(PeriodTable, table, plan->tables)
	{
		CHECK_FOR_INTERRUPTS();
		foreach_ptr(KeyColumn, key, key_columns_of_table(table->relid))
		{
			if (sequence_belongs_to_call(key->sequence, members))
				table->counters = lappend(table->counters, key);
			else
				table->borrowed = lappend(table->borrowed, key);
		}
		if (table->load != NULL)
			choose_own_surrogate(table);
	}
}

/* Take all the locks on the tables, their sequences and their lookups. */
void
period_plan_lock(PeriodPlan *plan)
{
	LockSet locks = {NIL};

	find_counters(plan);
	foreach_ptr(PeriodTable, table, plan->tables)
	{
		CHECK_FOR_INTERRUPTS();
		lockset_add(&locks, table->relid, WriterLock);
		if (table->load != NULL)
		{
			load_add_locks(table->load, &locks);
			partition_add_period_locks(table->relid, table->column,
									   &table->range, &locks);
		}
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
		if (table->range.type == TIMESTAMPTZOID)
			keep_to_one_zone(table);
		else if (!period_is_calendar(&table->range))
			keep_to_one_grain(table);
		find_members(table);
	}
	plan->deletion = (Deletion){plan->by_member, snapshot_take_latest()};
}

static NextKey
next_key_of(const PeriodTable *table)
{
	const Surrogate *surrogate = table->result.surrogate;
	List *keys = table->counters ? table->counters : table->borrowed;
	Oid first = keys ? ((KeyColumn *) linitial(keys))->sequence : InvalidOid;
	NextKey next = {false, 0};

	if (surrogate == NULL && keys != NIL &&
		(keys == table->counters ||
		 pg_class_aclcheck(first, GetUserId(), ACL_USAGE | ACL_SELECT) ==
			 ACLCHECK_OK))
		next = sequence_next_key(first);
	else if (surrogate != NULL && OidIsValid(surrogate->sequence))
		next = sequence_next_key(surrogate->sequence);
	else if (surrogate != NULL)
		next = (NextKey){true, surrogate_reserve(surrogate, 0, 0, true)};
	return next;
}

/* The next keys are read last, as tables can share a sequence. */
void
period_plan_finish(PeriodPlan *plan)
{
	UnregisterSnapshot(plan->deletion.before);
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
	return period_range_condition(&table->range,
								  psprintf("t.%s", table->column_name), false);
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
