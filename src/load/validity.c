/*
 * validity.c
 *	  The columns in which a dimension keeps its history.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/validity.h"
#include "source/convert.h"

/*
 * The first seven are the last digits of timestamp(6) to timestamp(0).  SQL
 * Server's datetime ends a day on .997 or .996667.
 */
const Interval validity_ticks[NTICKS] = {{1},
										 {10},
										 {100},
										 {1000},
										 {10000},
										 {100000},
										 {USECS_PER_SEC},
										 {3000},
										 {3333},
										 {USECS_PER_MINUTE},
										 {.day = 1}};

#define DAY_TICK (NTICKS - 1)

bool
type_is_time(Oid base_type)
{
	return base_type == DATEOID || base_type == TIMESTAMPOID ||
		   base_type == TIMESTAMPTZOID;
}

/* column may be 0, for an index's expression. */
bool
column_holds_times(Relation table, int column)
{
	return column > 0 && type_is_time(getBaseType(
							 column_of(table, (AttrNumber) column)->atttypid));
}

/* The digits that a column keeps after the seconds; -1 for a date. */
int
time_precision(Form_pg_attribute column)
{
	int32 typmod = column->atttypmod;

	if (getBaseTypeAndTypmod(column->atttypid, &typmod) == DATEOID)
		return -1;
	return typmod < 0 ? MAX_TIMESTAMP_PRECISION : typmod;
}

static bool
can_bound_versions(Relation table, const Validity *validity)
{
	Form_pg_attribute from = column_of(table, validity->from);
	Form_pg_attribute to = column_of(table, validity->to);

	return type_is_time(validity->type) && from != to &&
		   from->atttypid == to->atttypid && from->atttypmod == to->atttypmod;
}

static Datum
evaluate_default(Relation table, AttrNumber column, bool *isnull)
{
	Expr *expression = (Expr *) build_column_default(table, column);
	Caller caller;
	EState *estate;
	Datum value;

	*isnull = true;
	if (expression == NULL)
		return (Datum) 0;

	/* A role that only looks members up must not run the owner's code. */
	caller = act_as_owner_on_path(RelationGetRelid(table));

	/* The value is a time, so it does not live in the executor's memory. */
	estate = CreateExecutorState();
	value = ExecEvalExprSwitchContext(ExecPrepareExpr(expression, estate),
									  GetPerTupleExprContext(estate), isnull);
	FreeExecutorState(estate);
	act_as_caller(caller);
	return value;
}

static void
find_open_end(Relation table, Validity *validity)
{
	Moment last_year = date2j(FIRST_OPEN_YEAR, 1, 1) - POSTGRES_EPOCH_JDATE;

	validity->open_from =
		validity->type == DATEOID ? last_year : last_year * USECS_PER_DAY;
	validity->open_end =
		evaluate_default(table, validity->to, &validity->open_end_is_null);

	validity->has_default_end = !validity->open_end_is_null;
	if (validity->has_default_end)
		validity->open_from =
			Min(validity->open_from, DatumGetInt64(validity->open_end));
	else if (column_refuses_null(column_of(table, validity->to)))
	{
		validity->open_end = validity->type == DATEOID ?
								 DateADTGetDatum(DATEVAL_NOEND) :
								 TimestampGetDatum(DT_NOEND);
		validity->open_end_is_null = false;
	}
}

/* is_current is kept too if "history" names another column. */
static void
find_currency(Relation table, Validity *validity,
			  const HistoryOptions *options)
{
	char *label = relation_name(RelationGetRelid(table));
	AttrNumber usual = find_flag_column(table, "is_current");
	AttrNumber named =
		options->current ?
			require_column_in_json(RelationGetDescr(table), options->current,
								   label, "history") :
			usual;

	validity->has_current = options->has_current;
	validity->has_no_other_flag =
		options->has_current && options->current == NULL;
	if (named == InvalidAttrNumber && options->current_values != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"history has \"current_values\", but %s has no column is_current",
				label),
			errhint("Name the column in \"current\"."));
	if (named == InvalidAttrNumber)
		return;
	if (named == validity->from || named == validity->to ||
		column_of(table, named)->attgenerated)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s cannot say which version is current",
					   describe_column(table, named)),
				errdetail("It is generated, or is a validity column."));

	validity->flags[validity->nflags++] =
		flag_create(table, named, options->current_values);
	if (usual != InvalidAttrNumber && usual != named)
		validity->flags[validity->nflags++] = flag_create(table, usual, NIL);
}

static void
find_tick(Relation table, Validity *validity, const HistoryOptions *options)
{
	int precision = time_precision(column_of(table, validity->to));
	Interval least =
		validity_ticks[precision < 0 ? DAY_TICK :
									   MAX_TIMESTAMP_PRECISION - precision];
	Interval *tick = &validity->tick;

	validity->inclusive = options->inclusive;
	validity->tick_is_assumed = options->inclusive == INCLUSIVE_YES &&
								options->tick == NULL && precision >= 0;
	*tick = least;
	if (options->tick == NULL)
		return;

	*tick = *DatumGetIntervalP(
		DirectFunctionCall3(interval_in, CStringGetDatum(options->tick),
							ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
	if (tick->month != 0 ||
		(tick->time == 0 ?
			 tick->day != 1 :
			 tick->day != 0 || precision < 0 || tick->time < 0 ||
				 tick->time > USECS_PER_DAY || tick->time % least.time != 0))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for \"inclusive\" in history: \"%s\"",
				   options->tick),
			errhint(
				"Give true, false, or an interval of at most a day that %s can hold.",
				describe_column(table, validity->to)));
}

static void
describe_first_from(void *arg)
{
	errcontext("\"first_from\" in history");
}

static void
find_first_from(Relation table, Validity *validity, const char *text)
{
	ErrorContextCallback context = {error_context_stack, describe_first_from};

	validity->first_from = MOMENT_OPEN;
	if (text == NULL)
		return;
	error_context_stack = &context;
	validity->first_from = DatumGetInt64(cast_to_column(
		column_of(table, validity->from), TEXTOID, CStringGetTextDatum(text)));
	if (validity->first_from >= validity->open_from)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is not before the open end of versions", text));
	error_context_stack = context.previous;
}

/*
 * The validity columns that names lists.  NULL if it is blank, or if the
 * table lacks the default ones; but either is an error when they are required.
 */
Validity *
validity_find(Relation table, const char *names, Jsonb *history, bool required)
{
	HistoryOptions options = history_options_parse(history);
	List *columns = names ? parse_names(names, "validity") : NIL;
	char *label = relation_name(RelationGetRelid(table));
	TupleDesc desc = RelationGetDescr(table);
	Validity *validity = palloc0(sizeof(Validity));

	required = required || !options.is_empty;
	if (columns == NIL && !required)
		return NULL;
	if (list_length(columns) != 2)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("validity must name two columns of %s", label),
				errhint("The default is '%s'.", DEFAULT_VALIDITY));

	required = required || strcmp(names, DEFAULT_VALIDITY) != 0;
	if (!required && (!find_column(desc, linitial(columns), label) ||
					  !find_column(desc, lsecond(columns), label)))
		return NULL;
	validity->from =
		require_column(desc, linitial(columns), label, "validity");
	validity->to = require_column(desc, lsecond(columns), label, "validity");
	validity->type = getBaseType(column_of(table, validity->from)->atttypid);

	if (!can_bound_versions(table, validity))
	{
		if (!required)
			return NULL;
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("columns \"%s\" and \"%s\" of %s cannot bound versions",
				   (char *) linitial(columns), (char *) lsecond(columns),
				   label),
			errdetail(
				"They must be two columns of one type: date, timestamp or timestamptz."));
	}
	find_open_end(table, validity);
	find_currency(table, validity, &options);
	find_tick(table, validity, &options);
	find_first_from(table, validity, options.first_from);
	return validity;
}

/* The columns that say which version a row is, rather than which member. */
Bitmapset *
validity_columns(const Validity *validity)
{
	Bitmapset *columns = NULL;

	if (validity == NULL)
		return NULL;
	columns = bms_add_member(columns, validity->from);
	columns = bms_add_member(columns, validity->to);
	for (int i = 0; i < validity->nflags; i++)
		columns = bms_add_member(columns, validity->flags[i].column->attnum);
	return columns;
}

/* Days are the session's, and so may have 23 or 25 hours. */
Moment
validity_add(const Validity *validity, Moment time, Interval span)
{
	if (validity->type == DATEOID)
		return DatumGetDateADT(
			DirectFunctionCall2(date_pli, DateADTGetDatum((DateADT) time),
								Int32GetDatum(span.day)));
	return DatumGetTimestamp(DirectFunctionCall2(
		validity->type == TIMESTAMPOID ? timestamp_pl_interval :
										 timestamptz_pl_interval,
		TimestampGetDatum(time), IntervalPGetDatum(&span)));
}

/* Which of validity_ticks leads from a stored end to a start, or NO_TICK. */
int
validity_tick_between(const Validity *validity, Moment end, Moment start)
{
	if (start <= end || start == MOMENT_OPEN)
		return NO_TICK;
	for (int i = 0; validity->type != DATEOID && i < DAY_TICK; i++)
		if (end + validity_ticks[i].time == start)
			return i;
	return validity_add(validity, end, validity_ticks[DAY_TICK]) == start ?
			   DAY_TICK :
			   NO_TICK;
}

void
validity_ask_inclusive(Oid relid, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot tell whether versions in %s include their ends",
			   relation_name(relid)),
		errdetail_internal("%s", detail),
		errhint(
			"If they do, give {\"inclusive\": true} as the history of the load or of its entry of lookups; if the members were closed in between, give false."));
}

/* For an event between an end and a start that is one tick later. */
void
validity_ask_about_gap(Oid relid, const Validity *validity, const char *member,
					   Moment end)
{
	validity_ask_inclusive(
		relid,
		psprintf(
			"An event of %s falls between a version that ends at %s and the next, which starts a day or a tick later.",
			member,
			value_for_message(validity->type, Int64GetDatum(end), false)));
}

/* The columns are the same for any end. */
VersionEnd
validity_end(const Validity *validity, Moment end)
{
	bool open = end == MOMENT_OPEN;
	VersionEnd row = {1 + validity->nflags,
					  {validity->to},
					  {open ? validity->open_end : Int64GetDatum(end)},
					  {open && validity->open_end_is_null}};

	if (!open && validity->inclusive == INCLUSIVE_YES)
		row.values[0] = Int64GetDatum(validity_add(
			validity, end,
			(Interval){-validity->tick.time, -validity->tick.day}));
	for (int i = 0; i < validity->nflags; i++)
	{
		row.columns[1 + i] = validity->flags[i].column->attnum;
		row.values[1 + i] = validity->flags[i].values[open];
		row.nulls[1 + i] = validity->flags[i].nulls[open];
	}
	return row;
}

/* -infinity */
Datum
validity_beginning(const Validity *validity)
{
	return validity->type == DATEOID ? DateADTGetDatum(DATEVAL_NOBEGIN) :
									   TimestampGetDatum(DT_NOBEGIN);
}
