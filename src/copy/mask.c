/*
 * mask.c
 *	  Expressions that the source sends in place of columns.
 *
 * A mask that quietly applied to nothing would let the real values out, so
 * every name in the argument must match exactly one table or column.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "copy/expression.h"
#include "copy/mask.h"
#include "copy/reading.h"

#define EVERY_TABLE "*"

static void
report_shape(const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("mask must map tables to columns to expressions"),
		errdetail_internal("%s", detail),
		errhint(
			"For example: {\"app.staff\": {\"password\": \"NULL\", \"email\": \"md5('salt' || email)\"}}."));
}

/* The table of an extension is not in the set, and goes by its full name. */
static Transfer *
masked_transfer(const CopyPlan *plan, const char *text)
{
	List *name = text_as_qualified_name(text);
	Table *found;

	foreach_ptr(Transfer, transfer, plan->extension_transfers)
		if (equal(name, text_as_qualified_name(transfer->table->qualified)))
			return transfer;

	found = tableset_named(plan->set, text, "mask");
	if (transfer_of(plan, found)->table != found)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot mask partition %s alone", found->qualified),
				errhint("Mask %s.", found->root->qualified));
	return transfer_of(plan, found);
}

/* The table's column that a key of the argument names; NULL if optional. */
static const Column *
masked_column(const Table *table, const char *text, bool optional)
{
	List *columns = table->definition->columns;
	TupleDesc names = columns_with_names(model_column_names(columns));
	List *parsed = text_as_qualified_name(text);
	const char *name =
		list_length(parsed) == 1 ? strVal(linitial(parsed)) : text;
	AttrNumber number;

	number = optional ? find_column(names, name, table->qualified) :
						require_column(names, name, table->qualified, "mask");
	return number == InvalidAttrNumber ? NULL : list_nth(columns, number - 1);
}

/* A JSON number, Boolean or null reads the same as SQL. */
static char *
expression_text(JsonMember *member)
{
	if (member->value.type == jbvString)
		return json_string(&member->value);
	if (!IsAJsonbScalar(&member->value))
		report_shape(
			psprintf("The value of \"%s\" is not a string.", member->name));
	return JsonbToCString(NULL, &JsonbValueToJsonb(&member->value)->root, 0);
}

static bool
is_own_name(const char *text, const Column *column)
{
	List *name = text_as_qualified_name(text);

	return !text_is_word(text, "null") &&
		   (strcmp(text, column->name) == 0 ||
			(list_length(name) == 1 &&
			 strcmp(strVal(linitial(name)), column->name) == 0));
}

static Mask *
make_mask(const CopyPlan *plan, const Table *table, const Column *column,
		  JsonMember *member)
{
	char *text = expression_text(member);
	Mask *mask = palloc0(sizeof(Mask));

	mask->column = column->name;
	if (is_own_name(text, column))
		return mask;
	if (column->generated)
		ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("cannot mask generated column \"%s\" of %s",
					   column->name, table->qualified),
				errhint("Mask the columns that it is computed from."));
	mask->expression = expression_enclose(
		plan->source, text, psprintf("the mask for \"%s\"", column->name));
	return mask;
}

static bool
same_expression(const Mask *a, const Mask *b)
{
	return a->expression && b->expression ?
			   strcmp(a->expression, b->expression) == 0 :
			   a->expression == b->expression;
}

/*
 * Give a mask to a table, and to its children, which have its columns.  A
 * fallback leaves alone the columns that have one already.
 */
static void
add_to_transfer(const CopyPlan *plan, Transfer *transfer, Mask *mask,
				bool fallback)
{
	const Table *table = transfer->table;
	const Mask *earlier = mask_of(transfer, mask->column);
	char *what = psprintf("mask for column \"%s\" of %s", mask->column,
						  table->qualified);

	check_stack_depth();
	if (earlier != NULL && (fallback || same_expression(earlier, mask)))
		return;
	if (earlier != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("%s is given more than once", what),
				errhint("A mask covers a table's inheritance children too."));

	if (mask->expression == NULL)
		transfer->unmasked = lappend(transfer->unmasked, mask);
	else
	{
		reading_try(plan, transfer, psprintf("%s IS NULL", mask->expression),
					what, NULL);
		transfer->masks = lappend(transfer->masks, mask);
	}
	foreach_ptr(Table, heir, table->heirs)
		mask_add(plan, heir, mask, fallback);
}

/* The same for a table of the set.  A partition has the masks of its root. */
void
mask_add(const CopyPlan *plan, const Table *table, Mask *mask, bool fallback)
{
	Transfer *transfer = transfer_of(plan, table);

	if (transfer->table == table)
		add_to_transfer(plan, transfer, mask, fallback);
}

static List *
column_members(JsonMember *table)
{
	if (!json_is_object(&table->value))
		report_shape(
			psprintf("The value of \"%s\" is not an object.", table->name));
	return json_members(table->value.val.binary.data);
}

static void
resolve_table(const CopyPlan *plan, JsonMember *entry)
{
	Transfer *transfer = masked_transfer(plan, entry->name);
	const Table *table = transfer->table;

	transfer->in_mask = true;
	foreach_ptr(JsonMember, member, column_members(entry))
		add_to_transfer(plan, transfer,
						make_mask(plan, table,
								  masked_column(table, member->name, false),
								  member),
						false);
}

/* A table's own entry comes first. */
static void
resolve_in_every_table(const CopyPlan *plan, JsonMember *member)
{
	bool found = false;

	foreach_ptr(Transfer, transfer, all_transfers(plan))
	{
		const Table *table = transfer->table;
		const Column *column = masked_column(table, member->name, true);

		found |= column != NULL;
		if (column != NULL && mask_of(transfer, column->name) == NULL)
			add_to_transfer(plan, transfer,
							make_mask(plan, table, column, member), true);
	}
	if (!found)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg(
				"column \"%s\", named in mask, is in none of the tables to copy",
				member->name),
			errhint("Name it as in the source."));
}

/* Check the mask argument, and give each transfer its masks. */
void
masks_resolve(CopyPlan *plan)
{
	Jsonb *argument = plan->spec->mask;
	List *everywhere = NIL;

	if (argument != NULL && !JB_ROOT_IS_OBJECT(argument))
		report_shape("It is not a JSON object.");
	foreach_ptr(JsonMember, entry,
				argument ? json_members(&argument->root) : NIL)
	{
		if (strcmp(entry->name, EVERY_TABLE) == 0)
			everywhere = column_members(entry);
		else
			resolve_table(plan, entry);
	}
	foreach_ptr(JsonMember, member, everywhere)
		resolve_in_every_table(plan, member);
}

/* What the argument says of a column, or NULL if it does not name it. */
Mask *
mask_of(const Transfer *transfer, const char *column)
{
	foreach_ptr(Mask, mask, transfer->masks)
		if (strcmp(mask->column, column) == 0)
			return mask;
	foreach_ptr(Mask, mask, transfer->unmasked)
		if (strcmp(mask->column, column) == 0)
			return mask;
	return NULL;
}

/* The expression, in parentheses, or NULL if the column goes as it is. */
const char *
mask_for(const Transfer *transfer, const char *column)
{
	const Mask *mask = mask_of(transfer, column);

	return mask ? mask->expression : NULL;
}
