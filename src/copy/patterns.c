/*
 * patterns.c
 *	  The schemas that a copy takes whole.
 *
 * "schema.*" and "*.*" stand for more than tables: also for sequences,
 * materialized views and the rows that extensions keep for their users.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "copy/patterns.h"

static List *
parse_list(const char *list)
{
	return list ? parse_qualified_names(list, "tables") : NIL;
}

/* SQL for whether a value is among some C strings. */
static char *
is_among(const char *value, List *names)
{
	StringInfo list = makeStringInfo();

	foreach_ptr(const char, name, names)
		append_item(list, "%s", quote_literal_cstr(name));
	return names ? psprintf("%s IN (%s)", value, list->data) : "false";
}

/* SQL for whether a part of a name, which may be a star, fits a value. */
static const char *
part_matches(Node *part, const char *value)
{
	return IsA(part, A_Star) ? "true" :
							   is_among(value, list_make1(strVal(part)));
}

/* Does a list have "*.*"?  Otherwise *schemas are those of its patterns. */
static bool
read_patterns(const char *list, List **schemas)
{
	*schemas = NIL;
	foreach_ptr(List, name, parse_list(list))
	{
		if (!IsA(llast(name), A_Star) || list_length(name) < 2)
			continue;
		if (IsA(list_nth(name, list_length(name) - 2), A_Star))
			return true;
		*schemas =
			lappend(*schemas, strVal(list_nth(name, list_length(name) - 2)));
	}
	return false;
}

/*
 * The condition under which a pattern covers a relation, given SQL for the
 * names of its schema and itself.  NULL if the copy has no pattern.
 */
char *
patterns_cover(const CopyPlan *plan, const char *schema, const char *relation)
{
	StringInfo sql = makeStringInfo();
	List *schemas;

	if (read_patterns(plan->spec->tables, &schemas))
		appendStringInfo(sql, "%s !~ '^(pg_|information_schema$)'", schema);
	else if (schemas == NIL)
		return NULL;
	else
		appendStringInfoString(sql, is_among(schema, schemas));
	foreach_ptr(List, name, parse_list(plan->spec->exclude))
	{
		int parts = list_length(name);

		appendStringInfo(
			sql, " AND NOT (%s AND %s)", part_matches(llast(name), relation),
			parts > 1 ? part_matches(list_nth(name, parts - 2), schema) :
						is_among(schema, plan->source->search_path));
	}
	return sql->data;
}

/* Does a pattern stand for the tables of this schema? */
bool
patterns_cover_schema(const CopyPlan *plan, const char *schema)
{
	List *schemas;

	if (read_patterns(plan->spec->tables, &schemas))
		return true;
	foreach_ptr(const char, name, schemas)
		if (strcmp(name, schema) == 0)
			return true;
	return false;
}

/* Is the copy to hold all that its source's database does? */
bool
patterns_cover_database(const CopyPlan *plan)
{
	const CopySpec *spec = plan->spec;
	List *schemas;

	return read_patterns(spec->tables, &schemas) && spec->filter == NULL &&
		   spec->mask == NULL && spec->exclude == NULL;
}

/* The relation here that stands where a copy of the source's would, if any. */
Oid
patterns_counterpart(const CopyPlan *plan, const char *schema,
					 const char *name)
{
	const char *target = plan->spec->target_schema;

	/* Unlike get_namespace_oid(), this knows pg_temp. */
	return get_relname_relid(name,
							 LookupNamespaceNoError(target ? target : schema));
}
