/*
 * key_columns.c
 *	  The columns to read for the values that a sequence has given out.
 *
 * A query on a table reads its partitions and inheritance children too, so a
 * column that an ancestor covers is left out.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/types.h"
#include "sequence/key_columns.h"
#include "sequence/maximum.h"
#include "sequence/surrogate.h"

/* Text holds keys only if its default puts them there as they are drawn. */
static bool
can_hold_keys(Relation table, AttrNumber column)
{
	Oid type = getBaseType(get_atttype(RelationGetRelid(table), column));

	return type_can_be_surrogate(type) || type == FLOAT8OID ||
		   (type_is_text(type) &&
			OidIsValid(column_drawn_sequence(table, column)));
}

static bool
descends_from(Oid relid, Oid ancestor)
{
	if (get_rel_relispartition(relid))
		return list_member_oid(get_partition_ancestors(relid), ancestor);
	return typeInheritsFrom(get_rel_type_id(relid), get_rel_type_id(ancestor));
}

/* Is this column in keys, or does one of them cover it? */
static bool
is_covered(List *keys, Oid relid, const char *name, Oid sequence)
{
	foreach_ptr(const KeyColumn, key, keys)
		if (key->sequence == sequence && key->readable &&
			get_attnum(key->relid, name) == key->column &&
			(key->relid == relid || descends_from(relid, key->relid)))
			return true;
	return false;
}

static KeyColumn *
make_key(Oid relid, AttrNumber column, Oid sequence, bool readable)
{
	KeyColumn *key = palloc(sizeof(KeyColumn));

	key->relid = relid;
	key->column = column;
	key->sequence = sequence;
	key->readable = readable;
	return key;
}

/* The sequence that a column owns, whether or not its default calls it. */
static Oid
owned_sequence(List *owners, Oid relid, AttrNumber column)
{
	foreach_ptr(const SequenceUse, use, owners)
		if (use->relid == relid && use->column == column)
			return use->sequence;
	return InvalidOid;
}

static List *
add_columns_of(List *keys, Relation table, List *owners)
{
	Oid relid = RelationGetRelid(table);

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		Oid sequence;

		if (column->attisdropped || !can_hold_keys(table, column->attnum))
			continue;
		sequence = column_drawn_sequence(table, column->attnum);
		if (!OidIsValid(sequence) && !column->atthasdef)
			sequence = owned_sequence(owners, relid, column->attnum);
		if (OidIsValid(sequence) &&
			!is_covered(keys, relid, NameStr(column->attname), sequence))
			keys =
				lappend(keys, make_key(relid, column->attnum, sequence, true));
	}
	return keys;
}

/* The columns of a table and its descendants that hold a sequence's values. */
List *
key_columns_of_table(Oid relid)
{
	List *members = find_all_inheritors(relid, NoLock, NULL);
	List *owners = NIL;
	List *keys = NIL;

	foreach_ptr(SequenceUse, use, sequence_uses_of_tables(members))
		if (use->kind == USE_OWNER)
			owners = lappend(owners, use);
	foreach_oid(member, members)
	{
		Relation table = try_relation_open(member, AccessShareLock);

		if (table == NULL)
			continue;
		keys = add_columns_of(keys, table, owners);
		relation_close(table, AccessShareLock);
	}
	return keys;
}

/* Does the column hold the values as drawn, rather than computed from them? */
static bool
holds_drawn_values(Relation table, const SequenceUse *use)
{
	Oid drawn = column_drawn_sequence(table, use->column);

	if (!can_hold_keys(table, use->column))
		return false;
	if (use->kind != USE_OWNER)
		return drawn == use->sequence;
	return OidIsValid(drawn) ||
		   !TupleDescAttr(RelationGetDescr(table), use->column - 1)->atthasdef;
}

static List *
add_use(List *keys, const SequenceUse *use)
{
	char *name = get_attname(use->relid, use->column, true);
	Relation table;

	if (name == NULL || is_covered(keys, use->relid, name, use->sequence))
		return keys;
	if (isOtherTempNamespace(get_rel_namespace(use->relid)))
		return lappend(
			keys, make_key(use->relid, use->column, use->sequence, false));

	table = try_relation_open(use->relid, AccessShareLock);
	if (table == NULL)
		return keys;
	if (table->rd_rel->relkind == RELKIND_RELATION ||
		table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ||
		table->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
		keys = lappend(keys, make_key(use->relid, use->column, use->sequence,
									  holds_drawn_values(table, use)));

	/* A view's own default fills some table, with rows that it need not show.
	 */
	if (table->rd_rel->relkind == RELKIND_VIEW &&
		TupleDescAttr(RelationGetDescr(table), use->column - 1)->atthasdef)
		keys = lappend(
			keys, make_key(use->relid, use->column, use->sequence, false));
	relation_close(table, AccessShareLock);
	return keys;
}

/* Every column, in any table, that draws from a sequence. */
List *
key_columns_of_sequence(Oid sequence)
{
	List *keys = NIL;

	foreach_ptr(const SequenceUse, use, sequence_uses_of(sequence))
		keys = add_use(keys, use);
	return keys;
}

/* A query for a readable column's greatest or least key within a range. */
char *
key_column_query(const KeyColumn *key, bool greatest, int64 from, int64 to)
{
	const char *value =
		quote_identifier(get_attname(key->relid, key->column, false));

	if (type_is_text(get_atttype(key->relid, key->column)))
		value = psprintf("CASE WHEN %1$s COLLATE pg_catalog.\"C\""
						 " OPERATOR(pg_catalog.~) '^ *[-+]?[0-9]{1,99} *$'"
						 " THEN %1$s::pg_catalog.numeric END",
						 value);
	return psprintf("SELECT pg_catalog.%1$s(%2$s)::pg_catalog.int8 FROM %3$s"
					" WHERE %2$s OPERATOR(pg_catalog.>=) (%4$lld)"
					" AND %2$s OPERATOR(pg_catalog.<=) (%5$lld)",
					greatest ? "max" : "min", value, relation_name(key->relid),
					(long long) from, (long long) to);
}

/* A readable column's last key, going up or down, that is not beyond end. */
bool
key_column_last(const KeyColumn *key, bool rising, int64 end, int64 *last)
{
	if (!rising)
		return query_integer(key_column_query(key, false, end, PG_INT64_MAX),
							 last);

	/* The plain maximum is much quicker to find, and nearly always will do. */
	if (!type_is_text(get_atttype(key->relid, key->column)))
	{
		if (!column_maximum(key->relid,
							get_attname(key->relid, key->column, false), last))
			return false;
		if (*last <= end)
			return true;
	}
	return query_integer(key_column_query(key, true, PG_INT64_MIN, end), last);
}
