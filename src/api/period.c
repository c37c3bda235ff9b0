/*
 * period.c
 *	  SQL entry points for periods and reseeding.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "api/call.h"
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
period_key_result(FunctionCallInfo fcinfo, DateADT day)
{
	Grain grain = required_option(fcinfo, 1, "grain", grain_words);
	int first_month = DatumGetInt32(required_arg(fcinfo, 3, "first_month"));

	PG_RETURN_INT32(period_of_day(day, grain, first_month));
}

Datum
starload_period_key_timestamptz(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return period_key_result(fcinfo, day_in_zone(PG_GETARG_TIMESTAMPTZ(0),
												 optional_text(fcinfo, 2)));
}

Datum
starload_period_key_timestamp(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return period_key_result(fcinfo, DatumGetDateADT(DirectFunctionCall1(
										 timestamp_date, PG_GETARG_DATUM(0))));
}

Datum
starload_period_key_date(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return period_key_result(fcinfo, PG_GETARG_DATEADT(0));
}

/* The OIDs of the tables that the first argument lists, parents first. */
static List *
listed_tables(FunctionCallInfo fcinfo)
{
	char *tables = required_text(fcinfo, 0, "tables");
	TableSet *set =
		tableset_read(connection_open(NULL), tables, NULL, FOLLOW_NONE);
	List *relids = NIL;
	ListCell *cell;

	foreach(cell, set->roots)
		relids = lappend_oid(relids, ((const Table *) lfirst(cell))->oid);
	return relids;
}

Datum
starload_reseed(PG_FUNCTION_ARGS)
{
	bool dry_run = required_bool(fcinfo, 1, "dry_run");
	ListCell *cell;

	result_begin(fcinfo);
	foreach(cell, reseed_tables(listed_tables(fcinfo), dry_run))
	{
		const Reseeded *row = lfirst(cell);
		const KeyColumn *key = row->key;
		Datum values[] = {
			CStringGetTextDatum(relation_name(key->relid)),
			CStringGetTextDatum(get_attname(key->relid, key->column, false)),
			CStringGetTextDatum(relation_name(key->sequence)),
			Int64GetDatum(row->old_next.value),
			Int64GetDatum(row->new_next.value)};
		bool nulls[] = {false, false, false, !row->old_next.exists,
						!row->new_next.exists};

		result_add(fcinfo, values, nulls, lengthof(values));
	}
	return (Datum) 0;
}

Datum
starload_clear_period(PG_FUNCTION_ARGS)
{
	ClearRequest request = {
		.period_column = required_text(fcinfo, 1, "period_column"),
		.period = DatumGetInt32(required_arg(fcinfo, 2, "period")),
		.backfill = required_bool(fcinfo, 3, "backfill"),
		.dry_run = required_bool(fcinfo, 4, "dry_run")};
	ListCell *cell;

	result_begin(fcinfo);
	request.relids = listed_tables(fcinfo);
	foreach(cell, clear_period(&request))
	{
		const PeriodTable *table = lfirst(cell);
		Datum values[] = {Int32GetDatum(foreach_current_index(cell) + 1),
						  CStringGetTextDatum(table->name),
						  Int64GetDatum(table->deleted),
						  Int64GetDatum(table->next_key.value)};
		bool nulls[] = {false, false, false, !table->next_key.exists};

		result_add(fcinfo, values, nulls, lengthof(values));
	}
	return (Datum) 0;
}

static Datum
text_array(List *strings)
{
	ArrayBuildState *array =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach(cell, strings)
		accumArrayResult(array, CStringGetTextDatum(lfirst(cell)), false,
						 TEXTOID, CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

static void
return_refreshed(FunctionCallInfo fcinfo, List *tables, bool with_changes)
{
	ListCell *cell;

	foreach(cell, tables)
	{
		const PeriodTable *table = lfirst(cell);
		Datum values[] = {Int32GetDatum(foreach_current_index(cell) + 1),
						  CStringGetTextDatum(table->name),
						  Int32GetDatum(table->plan->period),
						  Int64GetDatum(table->deleted),
						  Int64GetDatum(table->result.inserted),
						  Int64GetDatum(table->result.updated),
						  Int64GetDatum(table->result.existing),
						  Int64GetDatum(table->next_key.value),
						  text_array(table->schema_changes)};
		bool nulls[lengthof(values)] = {[7] = !table->next_key.exists};

		result_add(fcinfo, values, nulls,
				   lengthof(values) - (with_changes ? 0 : 1));
	}
}

Datum
starload_refresh_period(PG_FUNCTION_ARGS)
{
	RefreshRequest request = {
		.loads = DatumGetJsonbP(required_arg(fcinfo, 0, "loads")),
		.period_column = required_text(fcinfo, 1, "period_column"),
		.period = DatumGetInt32(required_arg(fcinfo, 2, "period")),
		.allow_empty = optional_text(fcinfo, 3),
		.backfill = required_bool(fcinfo, 4, "backfill"),
		.server = optional_text(fcinfo, 5),
		.dry_run = required_bool(fcinfo, 6, "dry_run")};

	result_begin(fcinfo);
	return_refreshed(fcinfo, refresh_period(&request), false);
	return (Datum) 0;
}

Datum
starload_snapshot(PG_FUNCTION_ARGS)
{
	SnapshotRequest request = {
		.tables = required_text(fcinfo, 0, "tables"),
		.target_schema = required_text(fcinfo, 1, "target_schema"),
		.period = DatumGetInt32(required_arg(fcinfo, 2, "period")),
		.allow_empty = optional_text(fcinfo, 3),
		.server = optional_text(fcinfo, 4),
		.dry_run = required_bool(fcinfo, 5, "dry_run")};

	result_begin(fcinfo);
	return_refreshed(fcinfo, snapshot_tables(&request), true);
	return (Datum) 0;
}
