/*
 * plan_checks.c
 *	  Refusing a load whose columns have probably not matched as was meant.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "load/plan.h"

static void
report_unfilled(const LoadPlan *plan, const ForeignKey *key,
				const Bitmapset *filled)
{
	AttrNumber column = key->child_columns[0];

	for (int i = 1; bms_is_member(column, filled); i++)
		column = key->child_columns[i];

	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
		errmsg("nothing fills %s, which references %s",
			   describe_column(plan->target, column),
			   relation_name(key->parent)),
		errdetail(
			"No columns of %s can be taken, by their names, for the business key of %s.",
			plan->spec->source->label, relation_name(key->parent)),
		errhint(
			"Pass lookups => '{\"%1$s\": \"source_column\"}', or '{\"%1$s\": null}' to leave it to its default.",
			NameStr(column_of(plan->target, column)->attname)));
}

/*
 * A period's surrogate is not guessed, as the tables that reference it are
 * planned without its source.  Ask for it now, rather than fail on a null.
 */
static void
refuse_unnamed_surrogate(const LoadPlan *plan, const Bitmapset *filled)
{
	AttrNumber first = first_integer_column(plan->target);
	const TriggerDesc *triggers = plan->target->trigdesc;

	if (first != InvalidAttrNumber && !bms_is_member(first, filled) &&
		column_of(plan->target, first)->attnotnull &&
		!column_has_default(plan->target, first) &&
		(triggers == NULL || !triggers->trig_insert_before_row))
		ereport(
			ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("nothing fills %s, which cannot be null",
				   describe_column(plan->target, first)),
			errhint(
				"If it is the surrogate key, name it in \"surrogate\" in the table's entry of loads."));
}

/* Is this column named like the business key of the key's parent? */
static bool
is_named_like_business_key(const LoadPlan *plan, const ForeignKey *key,
						   AttrNumber column)
{
	Relation parent = relation_open(key->parent, NoLock);
	AttrNumber namesake =
		find_column(RelationGetDescr(parent),
					NameStr(column_of(plan->target, column)->attname),
					RelationGetRelationName(parent));
	Bitmapset *referenced = NULL;
	bool result = false;

	for (int i = 0; i < key->ncolumns; i++)
		referenced = bms_add_member(referenced, key->parent_columns[i]);
	if (namesake != InvalidAttrNumber && !bms_is_member(namesake, referenced))
	{
		List *keys = unique_keys(parent, referenced, NULL);

		/* Without a unique index, any of its own columns may be the key. */
		result =
			keys == NIL && !column_is_in_foreign_key(key->parent, namesake);
		foreach_ptr(const UniqueKey, other, keys)
			result |= bms_is_member(namesake, other->set);
	}
	relation_close(parent, NoLock);
	return result;
}

/* A business key that is copied as a surrogate finds a member by chance. */
static void
refuse_ambiguous_references(const LoadPlan *plan)
{
	List *ambiguous = NIL;

	foreach_ptr(const ForeignKey, key, plan->foreign_keys)
	{
		for (int i = 0; i < key->ncolumns && key->parent != key->child; i++)
		{
			AttrNumber column = key->child_columns[i];
			int staged = plan_column_of(plan, column);

			if (staged != NO_COLUMN &&
				converter_input(plan->converter, staged) &&
				!bms_is_member(column, plan->mapping.claimed) &&
				is_named_like_business_key(plan, key, column))
				ambiguous = list_append_unique_int(ambiguous, column);
		}
	}
	if (ambiguous != NIL)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("cannot tell whether to look up or to copy (%s) of %s",
				   column_list(plan->target, ambiguous), plan->label),
			errdetail(
				"Such a column has the name of a dimension's business key, but references another column of that dimension."),
			errhint(
				"Pass lookups => '{\"%1$s\": \"%1$s\"}' if the source has business keys, or columns => '{\"%1$s\": \"%1$s\"}' if it has the referenced values.",
				NameStr(column_of(plan->target, linitial_int(ambiguous))
							->attname)));
}

void
check_columns(const LoadPlan *plan, const Bitmapset *filled,
			  const ForeignKey *unfilled)
{
	const RowSource *source = plan->spec->source;
	Bitmapset *settled = bms_copy(filled);

	/* A misspelt source column must not be replaced by made-up numbers. */
	if (plan->surrogate != NULL && plan->spec->period == NULL &&
		!bms_is_member(plan->surrogate->column, plan->mapping.claimed) &&
		plan_column_of(plan, plan->surrogate->column) == NO_COLUMN)
		settled = bms_del_member(settled, plan->surrogate->column);

	/*
	 * A period looks its foreign keys up anew.  If that fails, say so before
	 * the unused source column is taken for a misspelling.
	 */
	if (plan->spec->period != NULL && unfilled != NULL)
		report_unfilled(plan, unfilled, filled);
	if (!plan->spec->inferring && !plan->mapping.rest_may_be_null)
		refuse_near_misses(source, plan->converter->used, plan->target,
						   settled);
	if (plan->nwritten == 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("no column of %s matches a column of %s", source->label,
					   plan->label),
				errhint("Columns match by name; map the others in columns."));
	if (unfilled != NULL)
		report_unfilled(plan, unfilled, filled);
	if (plan->spec->period != NULL && plan->surrogate == NULL)
		refuse_unnamed_surrogate(plan, filled);
	if (!plan->spec->inferring && plan->spec->kind != LOAD_IMPORT)
		refuse_ambiguous_references(plan);
}

/*
 * The unused columns of the source, or NULL.  One that is named like a filled
 * column of the target was left out on purpose.
 */
static char *
unused_source_columns(const LoadPlan *plan, const Bitmapset *filled)
{
	TupleDesc desc = plan->spec->source->desc;
	StringInfo names = makeStringInfo();

	for (AttrNumber from = 1; from <= desc->natts; from++)
	{
		const char *name = NameStr(TupleDescAttr(desc, from - 1)->attname);
		bool used = bms_is_member(from, plan->converter->used);
		int column = -1;

		while (!used && (column = bms_next_member(filled, column)) >= 0)
			used = names_match(
				name, NameStr(column_of(plan->target, column)->attname));
		if (!used)
			append_item(names, "%s", quote_identifier(name));
	}
	return names->len > 0 ? names->data : NULL;
}

/*
 * Fail if a column of the target would be left null while one of the source is
 * unused.  Most likely they are one column that was renamed.
 */
void
refuse_columns_left_null(const LoadPlan *plan, const Bitmapset *filled)
{
	List *left = NIL;
	char *unused;

	if (plan->mapping.rest_may_be_null || plan->spec->lookups_postponed)
		return;
	for (AttrNumber column = 1;
		 column <= RelationGetNumberOfAttributes(plan->target); column++)
		if (!column_of(plan->target, column)->attisdropped &&
			!bms_is_member(column, filled) &&
			!column_has_default(plan->target, column))
			left = lappend_int(left, column);

	unused = left ? unused_source_columns(plan, filled) : NULL;
	if (unused != NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg(
				"columns of %s would be left null while columns of %s go unused",
				plan->label, plan->spec->source->label),
			errdetail("Left null: %s. Unused: %s.",
					  column_list(plan->target, left), unused),
			errhint(
				"Say in columns what fills each, as in {\"%1$s\": \"source_column\"} or {\"%1$s\": null}, or look it up in lookups. {\"*\": null} leaves all of them null.",
				NameStr(
					column_of(plan->target, linitial_int(left))->attname)));
}
