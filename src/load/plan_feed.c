/*
 * plan_feed.c
 *	  Planning deleted_when, on_absent, scope, newer and ignore_nulls.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parse_oper.h"
#include "parser/parser.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/types.h"
#include "load/plan.h"

/* Where the staged row has the target's column that an argument names. */
static int
supplied_column(const LoadPlan *plan, const char *name, const char *argument)
{
	AttrNumber attribute = require_column(RelationGetDescr(plan->target), name,
										  plan->label, argument);
	int column = plan_column_of(plan, attribute);

	if (column == NO_COLUMN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s cannot be in %s",
					   describe_column(plan->target, attribute), argument),
				errdetail("The source does not supply it."));
	return column;
}

static void
plan_deleted_when(LoadPlan *plan)
{
	Node *condition =
		plan_parse_expression(plan, plan->spec->deleted_when, "deleted_when");

	plan->feed.deleted_column = converter_add_expression(
		plan->converter,
		coerce_to_boolean(make_parsestate(NULL), condition, "deleted_when"),
		"deleted_when");
}

static void
plan_newer(LoadPlan *plan)
{
	Feed *feed = &plan->feed;
	const RowColumn *type;
	const Conversion *conversion;
	Oid less;

	feed->newer_column =
		supplied_column(plan, parse_name(plan->spec->newer, "newer"), "newer");
	type = &plan->converter->layout.columns[feed->newer_column];
	if (type_is_text(type->type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s is a string, so it cannot be in newer",
					   describe_column(plan->target,
									   plan->attributes[feed->newer_column])),
				errdetail("As strings, 10 is less than 9."),
				errhint("Give the column a type for numbers or times."));
	conversion = &plan->converter->conversions[feed->newer_column];
	cast_keep_order(conversion->cast, conversion->what);
	get_sort_group_operators(type->type, true, false, false, &less, NULL, NULL,
							 NULL);
	feed->newer_order = palloc0(sizeof(SortSupportData));
	feed->newer_order->ssup_cxt = CurrentMemoryContext;
	feed->newer_order->ssup_collation = type->collation;
	feed->newer_order->ssup_nulls_first = true;
	PrepareSortSupportFromOrderingOp(less, feed->newer_order);
	require_column_right(plan->spec->target,
						 plan->attributes[feed->newer_column], ACL_UPDATE);
}

static void
add_sparse_column(LoadPlan *plan, int column)
{
	Feed *feed = &plan->feed;
	RowColumn origin = {BOOLOID};
	SparseColumn *sparse;

	if (column == feed->newer_column || feed_sparse_column(feed, column))
		return;
	if (feed->newer_column != NO_COLUMN)
		origin = plan->converter->layout.columns[feed->newer_column];
	sparse = palloc(sizeof(SparseColumn));
	sparse->column = column;
	sparse->origin_column =
		converter_add(plan->converter, InvalidAttrNumber, origin.type, -1,
					  origin.collation, NULL);
	feed->sparse = lappend(feed->sparse, sparse);
}

/* The names that scope lists; NIL if it is a condition. */
static List *
parse_scope(const char *text)
{
	ErrorContextCallback context = {error_context_stack, describe_sql_argument,
									psprintf("scope \"%s\"", text)};
	List *names = NIL;
	RawStmt *parsed;

	/* This is more likely a condition that was lost than a wish for none. */
	if (text_is_word(text, ""))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("scope is blank"),
			errhint("For on_absent to act on every row, leave scope out."));

	/* What parses here cannot close the parentheses that it is put in. */
	error_context_stack = &context;
	parsed = linitial(raw_parser(text, RAW_PARSE_PLPGSQL_EXPR));
	error_context_stack = context.previous;

	foreach_ptr(ResTarget, item,
				castNode(SelectStmt, parsed->stmt)->targetList)
		if (!IsA(item->val, ColumnRef))
			return NIL;
		else
			names = lappend(names, item);
	return names ? parse_names(text, "scope") : NIL;
}

static void
plan_scope(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	List *names = parse_scope(spec->scope);
	ListCell *cell;

	if (list_length(names) == 1 &&
		getBaseType(
			column_of(plan->target,
					  require_column(RelationGetDescr(plan->target),
									 linitial(names), plan->label, "scope"))
				->atttypid) == BOOLOID)
	{
		if (spec->kind == LOAD_FACT)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("scope \"%s\" is ambiguous", spec->scope),
				errdetail(
					"It could mean the rows in which the column is true, or those with a value that is staged."),
				errhint("For the first, add IS TRUE."));
		names = NIL;
	}

	if (names == NIL)
		plan->feed.scope_condition = psprintf("(%s\n)", spec->scope);
	foreach(cell, names)
	{
		int column = supplied_column(plan, lfirst(cell), "scope");

		require_key_type(plan->target, plan->attributes[column]);
		plan->feed.scope_columns =
			list_append_unique_int(plan->feed.scope_columns, column);
	}
}

/* Once the written columns are known, add those that the match needs. */
void
plan_feed_columns(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	Feed *feed = &plan->feed;
	ListCell *cell;

	feed->deleted_column = feed->newer_column = NO_COLUMN;
	if (spec->deleted_when != NULL)
		plan_deleted_when(plan);
	if (spec->newer != NULL)
		plan_newer(plan);
	if (spec->scope != NULL)
		plan_scope(plan);

	if (lists_all(spec->ignore_nulls))
		for (int column = 0; column < plan->nwritten; column++)
			add_sparse_column(plan, column);
	else if (spec->ignore_nulls != NULL)
		foreach(cell, parse_names(spec->ignore_nulls, "ignore_nulls"))
			add_sparse_column(
				plan, supplied_column(plan, lfirst(cell), "ignore_nulls"));
}

static void
check_arguments(const LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	bool is_fact = spec->kind == LOAD_FACT;
	const char *needs_key = spec->on_absent != ABSENT_KEEP ? "on_absent" :
							spec->deleted_when			   ? "deleted_when" :
							spec->newer					   ? "newer" :
							spec->ignore_nulls			   ? "ignore_nulls" :
															 NULL;

	if (spec->on_absent == (is_fact ? ABSENT_CLOSE : ABSENT_DELETE))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("on_absent cannot be \"%s\" for %s",
				   is_fact ? "close" : "delete",
				   is_fact ? "facts" : "a dimension"),
			errhint("Pass on_absent => '%s'.", is_fact ? "delete" : "close"));
	if (spec->scope != NULL && spec->on_absent == ABSENT_KEEP)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("scope has no effect without on_absent"),
			errhint("Pass on_absent => '%s'.", is_fact ? "delete" : "close"));
	if (needs_key != NULL && plan->nkeys == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s needs a key to find rows of %s by", needs_key,
					   plan->label),
				errhint("Name its columns in key."));
	if (is_fact && (spec->deleted_when || spec->on_absent == ABSENT_DELETE))
		require_table_right(spec->target, ACL_DELETE);
}

/*
 * "newer" is written to the newest version whenever it grows.  Unless it is
 * named, it neither starts a version of its own nor changes the older ones.
 */
static void
settle_role_of_newer(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	int column = plan->feed.newer_column;
	ColumnRole *role = &plan->roles[column];

	if (*role == ROLE_FIXED)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s cannot be in newer",
				   describe_column(plan->target, plan->attributes[column])),
			errdetail("Keys never change."));
	if ((*role == ROLE_TRACK && lists_all(spec->track)) ||
		(*role == ROLE_OVERWRITE && lists_all(spec->overwrite)))
		*role = ROLE_OTHER;
}

/*
 * A looked-up column in scope means the member, so all rows on its versions
 * are in scope.  Only a key that is matched by member reads the business key
 * for that.
 */
static void
put_members_in_scope(LoadPlan *plan)
{
	Feed *feed = &plan->feed;

	foreach_ptr(const Lookup, lookup, plan->lookups)
	{
		if (lookup->validity == NULL ||
			lookup->request->identity == IDENTITY_VERSION ||
			!list_member_int(feed->scope_columns, lookup->fill_columns[0]))
			continue;
		if (!lookup->by_member)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("column \"%s\" in scope names a version of a member",
					   lookup->column_name),
				errdetail(
					"Rows on the member's other versions would be kept."),
				errhint(
					"Give scope as a condition, or \"identity\": \"version\" in the column's entry of lookups."));
		for (int i = 0; i < list_length(lookup->fills); i++)
			feed->scope_columns =
				list_delete_int(feed->scope_columns, lookup->fill_columns[i]);
		for (int i = 0; i < list_length(lookup->matches); i++)
			feed->scope_columns =
				lappend_int(feed->scope_columns, lookup->key_columns[i]);
	}
	if (list_length(feed->scope_columns) > INDEX_MAX_KEYS)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg("scope cannot have more than %d columns", INDEX_MAX_KEYS));
}

/* Does a row that deletes need what this lookup finds? */
static bool
lookup_serves_deletes(const LoadPlan *plan, const Lookup *lookup)
{
	for (int i = 0; i < list_length(lookup->fills) && !lookup->by_member; i++)
		if (plan->roles[lookup->fill_columns[i]] == ROLE_FIXED ||
			list_member_int(plan->feed.scope_columns, lookup->fill_columns[i]))
			return true;
	return lookup->by_member;
}

/* May a row go without a member, since the stored row is kept or deleted? */
bool
lookup_is_needless(const LoadPlan *plan, const Lookup *lookup,
				   const RowBatch *batch, int row)
{
	if (feed_row_deletes(&plan->feed, batch_values(batch, row),
						 batch_nulls(batch, row)))
		return !lookup_serves_deletes(plan, lookup);
	return !lookup->by_member &&
		   feed_sparse_column(&plan->feed, lookup->fill_columns[0]) &&
		   batch_key_is_null(batch, row, lookup->key_columns,
							 list_length(lookup->matches));
}

/* A row that deletes often has nulls or junk outside its key. */
static void
skip_values_of_deletes(LoadPlan *plan)
{
	Bitmapset *skipped = NULL;

	for (int i = 0; i < plan->nwritten; i++)
		if (plan->roles[i] != ROLE_FIXED && i != plan->feed.newer_column &&
			!list_member_int(plan->feed.scope_columns, i))
			skipped = bms_add_member(skipped, i);
	foreach_ptr(const Lookup, lookup, plan->lookups)
	{
		if (lookup_serves_deletes(plan, lookup))
			continue;
		for (int i = 0; i < list_length(lookup->matches); i++)
			skipped = bms_add_member(skipped, lookup->key_columns[i]);
		if (lookup->time_column != NO_COLUMN)
			skipped = bms_add_member(skipped, lookup->time_column);
	}
	foreach_ptr(const OrderKey, key, plan->order)
		skipped = bms_del_member(skipped, key->column);
	for (int i = 0; i < plan->nkeys; i++)
		skipped = bms_del_member(skipped, plan->key_columns[i]);
	converter_skip_when(plan->converter, plan->feed.deleted_column, skipped);
}

/* A null takes the value of the row before, so rows must come in order. */
bool
plan_sorts_by_newer(const LoadSpec *spec)
{
	return spec->newer != NULL && spec->ignore_nulls != NULL;
}

/* The steps that need the key and the columns' roles. */
void
plan_feed(LoadPlan *plan)
{
	Feed *feed = &plan->feed;

	check_arguments(plan);
	put_members_in_scope(plan);
	if (feed->newer_column != NO_COLUMN)
		settle_role_of_newer(plan);

	for (int i = list_length(feed->sparse) - 1; i >= 0; i--)
	{
		const SparseColumn *sparse = list_nth(feed->sparse, i);

		if (plan->roles[sparse->column] == ROLE_FIXED)
			feed->sparse = list_delete_nth_cell(feed->sparse, i);
	}

	if (plan_sorts_by_newer(plan->spec))
	{
		OrderKey *key = palloc0(sizeof(OrderKey));

		key->column = feed->newer_column;
		plan->order = lcons(key, plan->order);
	}
	if (feed->deleted_column != NO_COLUMN)
		skip_values_of_deletes(plan);
}
