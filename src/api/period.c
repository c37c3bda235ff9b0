/*
 * period.c
 *	  SQL entry points for periods and reseeding.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaddress.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "api/call.h"
#include "base/compat.h"
#include "base/names.h"
#include "period/clear.h"
#include "period/period_key.h"
#include "period/refresh.h"
#include "period/snapshot.h"
#include "schema/table_set.h"

PG_FUNCTION_INFO_V1(starload_period_key_timestamptz);
PG_FUNCTION_INFO_V1(starload_period_key_timestamp);
PG_FUNCTION_INFO_V1(starload_period_key_date);
PG_FUNCTION_INFO_V1(starload_reseed);
PG_FUNCTION_INFO_V1(starload_clear_period);
PG_FUNCTION_INFO_V1(starload_refresh_period);
PG_FUNCTION_INFO_V1(starload_snapshot);

static Datum
period_key(FunctionCallInfo fcinfo, Oid type)
{
	NullableDatum at = optional_arg(fcinfo, "at", type);
	DateADT day = DatumGetDateADT(at.value);

	if (at.isnull)
		PG_RETURN_NULL();
	if (type == TIMESTAMPTZOID)
		day = day_in_zone(DatumGetTimestampTz(at.value),
						  optional_text(fcinfo, "time_zone"));
	else if (type == TIMESTAMPOID)
		day = DatumGetDateADT(DirectFunctionCall1(timestamp_date, at.value));
	PG_RETURN_INT32(period_of_day(
		day, required_word(fcinfo, "grain", grain_words),
		DatumGetInt32(required_arg(fcinfo, "first_month", INT4OID))));
}

Datum
starload_period_key_timestamptz(PG_FUNCTION_ARGS)
{
	return period_key(fcinfo, TIMESTAMPTZOID);
}

Datum
starload_period_key_timestamp(PG_FUNCTION_ARGS)
{
	return period_key(fcinfo, TIMESTAMPOID);
}

Datum
starload_period_key_date(PG_FUNCTION_ARGS)
{
	return period_key(fcinfo, DATEOID);
}

static bool
has_default_arguments(const FuncExpr *call)
{
	HeapTuple row =
		SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(call->funcid));

	return equal(call->args,
				 expand_function_arguments(NIL, false, INT4OID, row));
}

/*
 * Is the period period_key() with all its defaults, as it is when left out?
 * A declared default cannot depend on the other arguments.
 */
static bool
period_is_left_out(FunctionCallInfo fcinfo)
{
	FuncExpr *call = (FuncExpr *) fcinfo->flinfo->fn_expr;
	FuncExpr *period;
	FmgrInfo function;

	if (call == NULL || !IsA(call, FuncExpr) ||
		!IsA(lthird(call->args), FuncExpr))
		return false;
	period = lthird(call->args);
	fmgr_info(period->funcid, &function);
	return function.fn_addr == starload_period_key_timestamptz &&
		   has_default_arguments(period);
}

/* Both declarations have the period third. */
static PeriodChoice
period_choice(FunctionCallInfo fcinfo)
{
	PeriodChoice period = {
		.column = required_text(fcinfo, "period_column"),
		.number = DatumGetInt32(required_arg(fcinfo, "period", INT4OID)),
		.is_left_out = period_is_left_out(fcinfo),
		.backfill = required_bool(fcinfo, "backfill"),
		.has_grain = optional_text(fcinfo, "grain") != NULL,
		.grain = GRAIN_QUARTER,
		.time_zone = optional_text(fcinfo, "time_zone")};
	DateADT today =
		day_in_zone(GetCurrentTransactionStartTimestamp(), period.time_zone);

	if (period.has_grain)
		period.grain = required_word(fcinfo, "grain", grain_words);
	if (period.is_left_out)
		period.number = period_of_day(today, period.grain, 1);
	return period;
}

/* The OIDs of the tables that "tables" lists, parents first. */
static List *
chosen_relids(FunctionCallInfo fcinfo, bool acts_on_rows)
{
	TableChoice choice = {.tables = required_text(fcinfo, "tables"),
						  .follow = FOLLOW_NONE,
						  .acts_on_rows = acts_on_rows};
	TableSet *set = tableset_read(connection_open(NULL), &choice);
	List *relids = NIL;

	foreach_ptr(const Table, table, set->roots)
		relids = lappend_oid(relids, table->oid);
	return relids;
}

Datum
starload_reseed(PG_FUNCTION_ARGS)
{
	bool dry_run = required_bool(fcinfo, "dry_run");

	result_begin(fcinfo, 5);
	foreach_ptr(const Reseeded, row,
				reseed_tables(chosen_relids(fcinfo, false), dry_run))
	{
		const KeyColumn *key = row->key;
		Datum values[] = {
			CStringGetTextDatum(relation_name(row->relid)),
			CStringGetTextDatum(
				key ? get_attname(key->relid, key->column, false) : ""),
			CStringGetTextDatum(key ? relation_name(key->sequence) : ""),
			Int64GetDatum(row->old_next.value),
			Int64GetDatum(row->new_next.value)};
		bool nulls[] = {false, !key, !key, !row->old_next.exists,
						!row->new_next.exists};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

Datum
starload_clear_period(PG_FUNCTION_ARGS)
{
	ClearRequest request = {.period = period_choice(fcinfo),
							.dry_run = required_bool(fcinfo, "dry_run")};

	result_begin(fcinfo, 4);
	request.relids = chosen_relids(fcinfo, true);
	foreach_ptr(const PeriodTable, table, clear_period(&request))
	{
		Datum values[] = {Int32GetDatum(foreach_current_index(table) + 1),
						  CStringGetTextDatum(table->name),
						  Int64GetDatum(table->deleted),
						  Int64GetDatum(table->next_key.value)};
		bool nulls[] = {false, false, false, !table->next_key.exists};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

/* Only snapshot declares the last column. */
static void
return_refreshed(FunctionCallInfo fcinfo, List *tables)
{
	foreach_ptr(const PeriodTable, table, tables)
	{
		Datum values[] = {
			Int32GetDatum(foreach_current_index(table) + 1),
			CStringGetTextDatum(table->name),
			Int32GetDatum(table->range.number),
			Int64GetDatum(table->deleted),
			Int64GetDatum(table->result.inserted),
			Int64GetDatum(table->result.updated),
			Int64GetDatum(table->result.existing),
			Int64GetDatum(table->next_key.value),
			PointerGetDatum(strlist_to_textarray(table->schema_changes))};
		bool nulls[lengthof(values)] = {[7] = !table->next_key.exists};

		result_add(fcinfo, values, nulls);
	}
}

Datum
starload_refresh_period(PG_FUNCTION_ARGS)
{
	RefreshRequest request = {
		.loads = DatumGetJsonbP(required_arg(fcinfo, "loads", JSONBOID)),
		.period = period_choice(fcinfo),
		.allow_empty = optional_text(fcinfo, "allow_empty"),
		.server = optional_text(fcinfo, "server"),
		.dry_run = required_bool(fcinfo, "dry_run")};

	result_begin(fcinfo, 8);
	return_refreshed(fcinfo, refresh_period(&request));
	return (Datum) 0;
}

Datum
starload_snapshot(PG_FUNCTION_ARGS)
{
	SnapshotRequest request = {
		.tables = required_text(fcinfo, "tables"),
		.exclude = optional_text(fcinfo, "exclude"),
		.target_schema = required_text(fcinfo, "target_schema"),
		.period = DatumGetInt32(required_arg(fcinfo, "period", INT4OID)),
		.allow_empty = optional_text(fcinfo, "allow_empty"),
		.server = optional_text(fcinfo, "server"),
		.dry_run = required_bool(fcinfo, "dry_run")};

	result_begin(fcinfo, 9);
	return_refreshed(fcinfo, snapshot_tables(&request));
	return (Datum) 0;
}
