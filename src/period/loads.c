/*
 * loads.c
 *	  The loads and allow_empty arguments of a refresh.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "nodes/parsenodes.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "load/options.h"
#include "period/loads.h"

static void
report_malformed(const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid value for loads"), errdetail_internal("%s", detail),
		errhint(
			"Write it like {\"rpt.customer\": \"app.customer\", \"rpt.sale\": {\"source\": \"app.sale\", \"key\": \"sale_id\"}}."));
}

/* A blank key is none, and neither is the period's number alone. */
static bool
tells_rows_apart(const PeriodTable *table, const char *key)
{
	Relation relation = relation_open(table->relid, AccessShareLock);
	bool apart = false;

	foreach_ptr(char, name, parse_names(key, "key"))
		apart |= require_column(RelationGetDescr(relation), name, table->name,
								"key") != table->column ||
				 period_is_calendar(&table->range);
	relation_close(relation, AccessShareLock);
	return apart;
}

/* Add a table to the plan for each member of loads. */
void
loads_parse(PeriodPlan *plan, Jsonb *loads)
{
	if (!JB_ROOT_IS_OBJECT(loads))
		report_malformed("It is not a JSON object.");
	if (JB_ROOT_COUNT(loads) == 0)
		report_malformed("It names no table.");

	foreach_ptr(JsonMember, member, json_members(&loads->root))
	{
		List *name = parse_qualified_name(member->name, "loads");
		Oid relid =
			RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, false);
		PeriodTable *table = period_plan_add_table(plan, relid);

		table->load = load_spec_create(LOAD_PERIOD, relid);
		load_options_from_json(table->load, &member->value,
							   psprintf("%s in loads", table->name));
		if (table->load->key && !tells_rows_apart(table, table->load->key))
			table->load->key = NULL;
		table->source_text = table->load->source_text;
		if (table->source_text == NULL)
			report_malformed(
				psprintf("There is no \"source\" for %s.", table->name));
	}
}

/* A snapshot's table also goes by its source's name. */
static bool
name_matches(List *name, const PeriodTable *table)
{
	Oid schema = get_rel_namespace(table->reported);

	if (list_length(name) > 2 ||
		!name_part_matches(llast(name), get_rel_name(table->reported)))
		return false;
	if (list_length(name) == 2)
		return name_part_matches(linitial(name),
								 get_namespace_name_or_temp(schema)) ||
			   name_part_matches(linitial(name), table->source_schema);
	return IsA(linitial(name), A_Star) || table->source_schema != NULL ||
		   RelationIsVisible(table->relid);
}

/* Mark the tables of the plan that a list, which may be NULL, names. */
void
loads_allow_empty(PeriodPlan *plan, const char *tables)
{
	foreach_ptr(List, name,
				parse_qualified_names(tables ? tables : "", "allow_empty"))
	{
		bool found = false;

		foreach_ptr(PeriodTable, table, plan->tables)
			if (name_matches(name, table))
				found = table->allow_empty = true;
		if (!found)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg(
					"allow_empty names \"%s\", which is not a target of this call",
					NameListToString(name)),
				errhint(
					"List target tables with their schemas, or pass '*'."));
	}
}
