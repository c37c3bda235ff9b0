/*
 * column_match.c
 *	  Matching a source's columns with a table's, by name.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/names.h"
#include "source/column_match.h"

char *
describe_column(Relation table, AttrNumber column)
{
	return psprintf(
		"column \"%s\" of %s",
		NameStr(TupleDescAttr(RelationGetDescr(table), column - 1)->attname),
		relation_name(RelationGetRelid(table)));
}

/*
 * For each column of table, the source's column of that name, if any; the
 * array is indexed by attribute number.  Generated columns get none.
 */
AttrNumber *
match_columns(const RowSource *source, Relation table,
			  const Bitmapset *left_out)
{
	TupleDesc desc = RelationGetDescr(table);
	AttrNumber *matches = palloc0(sizeof(AttrNumber) * (desc->natts + 1));
	char *label = relation_name(RelationGetRelid(table));

	for (AttrNumber i = 1; i <= desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i - 1);
		AttrNumber from;

		if (column->attisdropped || column->attgenerated ||
			bms_is_member(i, left_out))
			continue;
		from = source_find_column(source, NameStr(column->attname));

		/* The table may have two columns that differ only in case. */
		if (from != InvalidAttrNumber &&
			find_column(
				desc, NameStr(TupleDescAttr(source->desc, from - 1)->attname),
				label) == i)
			matches[i] = from;
	}
	return matches;
}

/* An unused column and an unfilled one with nearly one name are a mistake. */
void
refuse_near_misses(const RowSource *source, const Bitmapset *used,
				   Relation table, const Bitmapset *filled)
{
	TupleDesc desc = RelationGetDescr(table);

	for (AttrNumber to = 1; to <= desc->natts; to++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, to - 1);

		if (column->attisdropped || column->attgenerated ||
			bms_is_member(to, filled))
			continue;
		for (AttrNumber from = 1; from <= source->desc->natts; from++)
		{
			char *name =
				NameStr(TupleDescAttr(source->desc, from - 1)->attname);

			if (!bms_is_member(from, used) &&
				names_nearly_equal(name, NameStr(column->attname)))
				ereport(
					ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of %s nearly matches %s", name,
						   source->label, describe_column(table, to)),
					errdetail(
						"The first would be ignored, and the second would take its default."),
					errhint(
						"In a source query, select %s AS %s, or leave it out.",
						quote_identifier(name),
						quote_identifier(NameStr(column->attname))));
		}
	}
}
