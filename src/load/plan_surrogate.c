/*
 * plan_surrogate.c
 *	  Choosing the surrogate of a table that has no identity or serial column.
 *
 * The load makes up a surrogate's values, so a wrong choice would invent data.
 */
#include "postgres.h"

#include "common/string.h"
#include "utils/formatting.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/types.h"
#include "load/plan.h"

/* The table's first column, if it is an integer and no foreign key. */
AttrNumber
first_integer_column(Relation table)
{
	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		if (column->attisdropped)
			continue;
		if (type_is_integer(column->atttypid) &&
			!column_is_in_foreign_key(RelationGetRelid(table), column->attnum))
			return column->attnum;
		break;
	}
	return InvalidAttrNumber;
}

/* That column, if the table shows that it is a key which nothing fills. */
static AttrNumber
first_column_if_surrogate(Relation table)
{
	AttrNumber first = first_integer_column(table);
	Bitmapset *primary_key = primary_key_columns(table);
	char *name;

	if (first == InvalidAttrNumber || column_has_default(table, first))
		return InvalidAttrNumber;
	if (primary_key != NULL)
		return bms_equal(primary_key, bms_make_singleton(first)) ?
				   first :
				   InvalidAttrNumber;

	name = NameStr(column_of(table, first)->attname);
	name = asc_tolower(name, strlen(name));
	if (pg_str_endswith(name, "sk") || pg_str_endswith(name, "key"))
		return first;
	return InvalidAttrNumber;
}

/* The surrogate of a table without a sequence; InvalidAttrNumber if unsure. */
AttrNumber
implied_surrogate(Relation table)
{
	AttrNumber column = default_filled_key(table);

	return column ? column : first_column_if_surrogate(table);
}

static Surrogate *
first_column_as_surrogate(const LoadPlan *plan)
{
	AttrNumber first = first_integer_column(plan->target);

	if (first == InvalidAttrNumber || plan_source_has(plan, first))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell which column of %s is the surrogate key",
				   plan->label),
			errdetail(
				"It has no identity or serial column, and its first column is not an integer, or is a foreign key, or is in the source."),
			errhint(
				"Name it in surrogate, or pass surrogate => '' if there is none."));
	if (first_column_if_surrogate(plan->target) == first &&
		!bms_is_member(first, plan->stamped))
		return surrogate_of_column(plan->target, first);
	if (!column_has_default(plan->target, first) &&
		!bms_is_member(first, plan->mapping.claimed))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell whether %s is the surrogate key",
				   describe_column(plan->target, first)),
			errdetail(
				"Nothing fills it, but it is not the primary key, nor a name ending in \"sk\" or \"key\" in a table without one."),
			errhint(
				"If it is, name it in surrogate. If not, pass surrogate => '', and say in columns what fills it."));
	return NULL;
}

/* Set plan->surrogate or plan->default_key, if the target has either. */
void
plan_surrogate(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	bool has_one =
		spec->kind == LOAD_DIMENSION &&
		(spec->surrogate == NULL || !text_is_word(spec->surrogate, ""));

	plan->surrogate = surrogate_find(plan->target, spec->surrogate);
	if (plan->surrogate == NULL)
		plan->default_key = default_filled_key(plan->target);
	if (plan->default_key != InvalidAttrNumber && !has_one &&
		plan_source_has(plan, plan->default_key))
		plan->default_key = InvalidAttrNumber;

	if (has_one && plan->surrogate == NULL &&
		plan->default_key == InvalidAttrNumber)
		plan->surrogate = first_column_as_surrogate(plan);
	if (plan->surrogate != NULL)
		surrogate_require_rights(plan->surrogate);
}
