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

#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/validity.h"
#include "source/cast.h"

static bool
columns_hold_times(Relation table, const Validity *validity)
{
	Form_pg_attribute from = column_of(table, validity->from);
	Form_pg_attribute to = column_of(table, validity->to);

	return (validity->type == DATEOID || validity->type == TIMESTAMPOID ||
			validity->type == TIMESTAMPTZOID) &&
		   from != to && from->atttypid == to->atttypid &&
		   from->atttypmod == to->atttypmod;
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
	/* Tables that were filled by hand often end versions on 9999-12-31. */
	Moment last_year = date2j(9999, 1, 1) - POSTGRES_EPOCH_JDATE;

	validity->open_from =
		validity->type == DATEOID ? last_year : last_year * USECS_PER_DAY;
	validity->open_end =
		evaluate_default(table, validity->to, &validity->open_end_is_null);

	if (!validity->open_end_is_null)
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

static void
find_currency(Relation table, Validity *validity)
{
	AttrNumber column = find_flag_column(table, "is_current");

	if (column != InvalidAttrNumber)
		validity->flags[validity->nflags++] = flag_create(table, column, NIL);
}

/*
 * The validity columns that names lists.  NULL if it is blank, or if the
 * table lacks the default ones; but either is an error when they are required.
 */
Validity *
validity_find(Relation table, const char *names, bool required)
{
	List *columns = names ? parse_names(names, "validity") : NIL;
	char *label = relation_name(RelationGetRelid(table));
	TupleDesc desc = RelationGetDescr(table);
	Validity *validity = palloc0(sizeof(Validity));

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

	if (!columns_hold_times(table, validity))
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
	validity->first_from = MOMENT_OPEN;
	find_open_end(table, validity);
	find_currency(table, validity);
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

/* The columns are the same for any end. */
VersionEnd
validity_end(const Validity *validity, Moment end)
{
	bool open = end == MOMENT_OPEN;
	VersionEnd row = {1 + validity->nflags,
					  {validity->to},
					  {open ? validity->open_end : Int64GetDatum(end)},
					  {open && validity->open_end_is_null}};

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
