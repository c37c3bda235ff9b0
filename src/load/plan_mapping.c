/*
 * plan_mapping.c
 *	  Which column of the source, if any, is meant for a column of the target.
 *
 * The "columns" argument says so, or else the names do.
 */
#include "postgres.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "load/plan.h"

/* The members of an argument that must be an object, or be left out. */
List *
argument_members(Jsonb *object, const char *argument, const char *example)
{
	if (object == NULL)
		return NIL;
	if (!JB_ROOT_IS_OBJECT(object))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a JSON object", argument),
				errhint("For example: %s.", example));
	return json_members(&object->root);
}

/* Take the target's column of this name out of the matching by name. */
AttrNumber
plan_claim_column(LoadPlan *plan, const char *name, const char *argument)
{
	ColumnMapping *mapping = &plan->mapping;
	AttrNumber column = require_column_in_json(RelationGetDescr(plan->target),
											   name, plan->label, argument);

	if (bms_is_member(column, mapping->claimed))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("%s has two entries in columns and stamp",
					   describe_column(plan->target, column)),
				errhint("Keep one."));
	if (mapping->claimed == NULL)
		mapping->unclaimed = CreateTupleDescCopy(mapping->unclaimed);
	TupleDescAttr(mapping->unclaimed, column - 1)->attisdropped = true;
	mapping->claimed = bms_add_member(mapping->claimed, column);
	return column;
}

static void
map_column(LoadPlan *plan, const JsonMember *entry)
{
	const RowSource *source = plan->spec->source;
	ColumnMapping *mapping = &plan->mapping;
	bool is_rest = text_is_word(entry->name, "*");
	AttrNumber column;

	if (entry->value.type != jbvNull &&
		(is_rest || entry->value.type != jbvString))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" in columns must be %s", entry->name,
					   is_rest ? "null" : "a column of the source, or null"));
	if (is_rest)
	{
		mapping->rest_may_be_null = true;
		return;
	}

	column = plan_claim_column(plan, entry->name, "columns");
	if (entry->value.type == jbvNull)
		return;
	mapping->inputs[column] = require_column_in_json(
		source->desc, json_string(&entry->value), source->label, "columns");
	mapping->taken = bms_add_member(mapping->taken, mapping->inputs[column]);
}

void
plan_mapping(LoadPlan *plan)
{
	TupleDesc desc = RelationGetDescr(plan->target);

	plan->mapping.unclaimed = desc;
	plan->mapping.inputs = palloc0(sizeof(AttrNumber) * (desc->natts + 1));
	foreach_ptr(
		const JsonMember, entry,
		argument_members(plan->spec->columns, "columns",
						 "{\"amount\": \"Net Amount\", \"note\": null}"))
		map_column(plan, entry);
}

/* The source's column for one of the target's; InvalidAttrNumber if none. */
AttrNumber
plan_source_column(const LoadPlan *plan, AttrNumber column)
{
	const RowSource *source = plan->spec->source;
	const ColumnMapping *mapping = &plan->mapping;
	const char *name = NameStr(column_of(plan->target, column)->attname);
	const char *staged_name;
	AttrNumber from;

	if (bms_is_member(column, mapping->claimed))
		return mapping->inputs[column];
	from = source_find_column(source, name);
	if (from == InvalidAttrNumber)
		return InvalidAttrNumber;

	/* It may be meant for another column, whose name is like this one's. */
	staged_name = NameStr(TupleDescAttr(source->desc, from - 1)->attname);
	if (strcmp(staged_name, name) == 0)
		return from;
	if (bms_is_member(from, mapping->taken) &&
		pg_strcasecmp(staged_name, name) != 0)
		return InvalidAttrNumber;
	if (find_column(mapping->unclaimed, staged_name, plan->label) != column)
		return InvalidAttrNumber;
	return from;
}

bool
plan_source_has(const LoadPlan *plan, AttrNumber column)
{
	return plan_source_column(plan, column) != InvalidAttrNumber;
}
