/*
 * read_query.c
 *	  The queries that read a target or parent.
 *
 * The table is called "t".  The keys are attached as the rows "wanted", whose
 * columns c0, c1, ... stand for the first of the layout's.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/sql.h"
#include "base/types.h"
#include "join/read_query.h"

static const JoinedColumn *
joined_column(const TableReadSpec *spec, int column)
{
	return column < FIRST_JOINED_COLUMN ?
			   NULL :
			   list_nth(spec->joined, column - FIRST_JOINED_COLUMN);
}

static const char *
column_sql(const TableReadSpec *spec, int column)
{
	const JoinedColumn *joined = joined_column(spec, column);

	return joined ? joined->sql :
					column_reference(spec->relid, (AttrNumber) column);
}

/* The columns of every query's result. */
RowLayout
read_query_layout(const TableReadSpec *spec, Relation table)
{
	RowLayout layout = {0};

	foreach_int(column, spec->columns)
	{
		const JoinedColumn *joined = joined_column(spec, column);

		if (joined != NULL)
			(void) layout_add(&layout, joined->type.type, joined->type.typmod,
							  joined->type.collation);
		else if (column > 0)
			(void) layout_add_attribute(
				&layout, TupleDescAttr(RelationGetDescr(table), column - 1));
		else
			(void) layout_add(
				&layout,
				SystemAttributeDefinition((AttrNumber) column)->atttypid, -1,
				InvalidOid);
	}
	return layout;
}

static char *
select_list(const TableReadSpec *spec, List *columns)
{
	StringInfo list = makeStringInfo();

	foreach_int(column, columns)
		append_item(list, "%s", column_sql(spec, column));
	return list->data;
}

/* FROM and WHERE for the rows that may be read, with this join added. */
static char *
rows_clause(const TableReadSpec *spec, const char *join)
{
	return psprintf("FROM %s t%s%s WHERE (%s)",
					spec->only ? local_relation_alone(spec->relid) :
								 relation_name(spec->relid),
					spec->joins ? spec->joins : "", join,
					spec->condition ? spec->condition : "true");
}

static char *
select_from(const TableReadSpec *spec, const char *rows)
{
	return psprintf("SELECT %s %s%s%s%s", select_list(spec, spec->columns),
					rows, spec->order_by ? " ORDER BY " : "",
					spec->order_by ? spec->order_by : "",
					spec->lock_rows ? " FOR KEY SHARE OF t" : "");
}

/* A domain is cast to its base type, since anyenum takes no domain. */
static void
append_equality(StringInfo sql, const char *column, const char *wanted,
				Oid type)
{
	Oid base = getBaseType(type);

	if (type != base)
		column = psprintf("%s::%s", column,
						  format_type_extended(base, -1,
											   FORMAT_TYPE_TYPEMOD_GIVEN |
												   FORMAT_TYPE_FORCE_QUALIFY));
	if (type_is_integer(base))
		appendStringInfo(sql, "%s OPERATOR(pg_catalog.=) %s", column, wanted);
	else
		generate_operator_clause(
			sql, column, base,
			lookup_type_cache(base, TYPECACHE_EQ_OPR)->eq_opr, wanted, base);
}

/* Is this a text column whose equal values have the same bytes? */
static bool
is_equal_by_bytes(const RowColumn *column)
{
	return type_is_text(column->type) &&
		   get_collation_isdeterministic(column->collation);
}

/* IS NOT DISTINCT FROM uses no index, so nulls are asked for by pattern. */
static void
append_match(StringInfo sql, const TableReadSpec *spec,
			 const RowLayout *layout, int part, bool is_null)
{
	const RowColumn *type = &layout->columns[part];
	const char *column = column_sql(spec, list_nth_int(spec->columns, part));
	char *wanted = psprintf("w.c%d", part);

	if (is_null)
		appendStringInfo(
			sql,
			"%s IS NOT DISTINCT FROM NULL AND %s IS NOT DISTINCT FROM NULL",
			column, wanted);
	else
		append_equality(sql, column, wanted, type->type);
}

/* SQL that pairs a row "t" with a wanted key "w". */
static char *
match_condition(const TableReadSpec *spec, const RowLayout *layout,
				uint32 null_pattern)
{
	StringInfo matches = makeStringInfo();

	for (int i = 0; i < spec->nkeys; i++)
	{
		appendStringInfoString(matches, i > 0 ? " AND " : "");
		append_match(matches, spec, layout, i, null_pattern >> i & 1);
	}
	return matches->data;
}

/*
 * DISTINCT sorts the keys, so that index probes that follow each other share
 * pages.  Text is sorted by its bytes, which is quick and close enough.
 */
static char *
distinct_keys(const TableReadSpec *spec, const RowLayout *layout)
{
	StringInfo keys = makeStringInfo();

	for (int i = 0; i < spec->nkeys; i++)
		append_item(keys, "c%d%s", i,
					is_equal_by_bytes(&layout->columns[i]) ?
						" COLLATE pg_catalog.\"C\"" :
						"");
	return psprintf("(SELECT DISTINCT ON (%s) * FROM wanted)", keys->data);
}

/* FROM and WHERE for the rows of a key "w" that has no null part. */
char *
read_query_member_rows(const TableReadSpec *spec, const RowLayout *layout)
{
	return psprintf("%s AND %s", rows_clause(spec, ""),
					match_condition(spec, layout, 0));
}

char *
read_query_whole(const TableReadSpec *spec)
{
	return select_from(spec, rows_clause(spec, ""));
}

/*
 * The rows that meet a condition and have a wanted key.  null_pattern has a
 * bit for each part that is null in those keys.
 */
char *
read_query_wanted(const TableReadSpec *spec, const RowLayout *layout,
				  uint32 null_pattern, const char *condition)
{
	char *join =
		psprintf(" JOIN %s w ON %s AND %s", distinct_keys(spec, layout),
				 match_condition(spec, layout, null_pattern), condition);

	return select_from(spec, rows_clause(spec, join));
}

/* The versions of the wanted keys that matter in the span. */
char *
read_query_span(const TableReadSpec *spec, const RowLayout *layout)
{
	char *versions = version_span_join(
		spec->relid, &spec->span, distinct_keys(spec, layout),
		select_list(spec, list_concat_unique_int(NIL, spec->columns)),
		read_query_member_rows(spec, layout));

	return select_from(spec, psprintf("FROM %s", versions));
}

/* This gives a row if some wanted key has none that meets the condition. */
char *
read_query_unmatched(const TableReadSpec *spec, const RowLayout *layout,
					 const char *condition)
{
	return psprintf(
		"SELECT FROM wanted w WHERE NOT EXISTS (SELECT %s AND %s) LIMIT 1",
		read_query_member_rows(spec, layout), condition);
}
