/*
 * period_range.c
 *	  The values that one period has in a table's period column.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/sql.h"
#include "load/period_range.h"

char *
period_bound(const PeriodRange *range, int64 value)
{
	if (!period_is_calendar(range))
		return psprintf("(%lld)", (long long) value);
	return psprintf("%s::%s", time_literal(range->type, value),
					format_type_be_qualified(range->type));
}

/* With hide_values, the planner cannot look the period up in statistics. */
char *
period_range_condition(const PeriodRange *range, const char *column,
					   bool hide_values)
{
	const char *select = hide_values ? "SELECT " : "";

	if (!period_is_calendar(range))
		return psprintf("%s OPERATOR(pg_catalog.=) (%s%d)", column, select,
						range->number);
	return psprintf("(%1$s OPERATOR(pg_catalog.>=) (%2$s%3$s)"
					" AND %1$s OPERATOR(pg_catalog.<) (%2$s%4$s))",
					column, select, period_bound(range, range->from),
					period_bound(range, range->to));
}
