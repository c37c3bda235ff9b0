/*
 * mask.c
 *	  Expressions that the source sends in place of columns.
 *
 * A mask that quietly applied to nothing would let the real values out, so
 * every name in the argument must match exactly one table or column.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "copy/expression.h"
#include "copy/mask.h"
#include "copy/reading.h"

typedef struct Mask
{
	const char *column;
	const char *expression;
} Mask;

static void
report_shape(const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("mask must map tables to columns to expressions"),
		errdetail_internal("%s", detail),
		errhint(
			"For example: {\"app.staff\": {\"password\": \"NULL\", \"email\": \"md5(email)\"}}."));
}

static bool
table_is_named(const Table *table, List *name)
{
	return list_length(name) <= 2 &&
		   strcmp(strVal(llast(name)), table->name) == 0 &&
		   (list_length(name) == 1 ||
			strcmp(strVal(linitial(name)), table->schema) == 0);
}

static Table *
masked_table(const CopyPlan *plan, const char *text)
{
	List *name = parse_qualified_name(text, "mask");
	Table *found = NULL;

	foreach_ptr(Table, table, plan->set->tables)
	{
		if (!table_is_named(table, name))
			continue;
		if (found != NULL)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
					errmsg("table \"%s\" in mask is ambiguous", text),
					errdetail("It could be %s or %s.", found->qualified,
							  table->qualified),
					errhint("Add its schema."));
		found = table;
	}

	if (found == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table \"%s\" in mask is not among the tables to copy",
				   text),
			errhint(
				"Name it as in the source.  load_order lists the tables."));
	if (transfer_of(plan, found)->table != found)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot mask partition %s alone", found->qualified),
				errhint("Mask %s.", found->root->qualified));
	return found;
}

static const Column *
masked_column(const Table *table, const char *text)
{
	List *columns = table->definition->columns;
	TupleDesc names = CreateTemplateTupleDesc(list_length(columns));
	const Column *column;

	for (int i = 0; i < list_length(columns); i++)
		TupleDescInitEntry(names, i + 1,
						   ((Column *) list_nth(columns, i))->name, TEXTOID,
						   -1, 0);
	column = list_nth(columns, require_column(names, parse_name(text, "mask"),
											  table->qualified, "mask") -
								   1);
	if (column->generated)
		ereport(ERROR, errcode(ERRCODE_GENERATED_ALWAYS),
				errmsg("cannot mask generated column \"%s\" of %s",
					   column->name, table->qualified),
				errhint("Mask the columns that it is computed from."));
	return column;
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

/* Give a mask to a table, and to its children, which have its columns. */
static void
apply_mask(CopyPlan *plan, const Table *table, Mask *mask)
{
	Transfer *transfer = transfer_of(plan, table);
	const char *earlier = mask_for(transfer, mask->column);
	char *what = psprintf("mask for column \"%s\" of %s", mask->column,
						  table->qualified);

	check_stack_depth();
	if (transfer->table != table ||
		(earlier != NULL && strcmp(earlier, mask->expression) == 0))
		return;
	if (earlier != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("%s is given more than once", what),
				errhint("A mask covers a table's inheritance children too."));

	reading_try(plan, transfer, psprintf("%s IS NULL", mask->expression), what,
				NULL);
	transfer->masks = lappend(transfer->masks, mask);
	foreach_ptr(Table, heir, table->heirs)
		apply_mask(plan, heir, mask);
}

static void
resolve_table(CopyPlan *plan, JsonMember *member)
{
	const Table *table = masked_table(plan, member->name);

	if (!json_is_object(&member->value))
		report_shape(
			psprintf("The value of \"%s\" is not an object.", member->name));

	foreach_ptr(JsonMember, column,
				json_members(member->value.val.binary.data))
	{
		Mask *mask = palloc(sizeof(Mask));

		mask->column = masked_column(table, column->name)->name;
		mask->expression =
			expression_enclose(plan->source, expression_text(column),
							   psprintf("the mask for \"%s\"", mask->column));
		apply_mask(plan, table, mask);
	}
}

/* Check the mask argument, and give each transfer its masks. */
void
masks_resolve(CopyPlan *plan)
{
	Jsonb *argument = plan->spec->mask;

	if (argument == NULL)
		return;
	if (!JB_ROOT_IS_OBJECT(argument))
		report_shape("It is not a JSON object.");
	foreach_ptr(JsonMember, member, json_members(&argument->root))
		resolve_table(plan, member);
}

/* The expression, in parentheses, or NULL if the column goes as it is. */
const char *
mask_for(const Transfer *transfer, const char *column)
{
	foreach_ptr(const Mask, mask, transfer->masks)
		if (strcmp(mask->column, column) == 0)
			return mask->expression;
	return NULL;
}
