/*
 * key_columns.c
 *	  Which columns draw from which sequences.
 *
 * A column draws from a sequence that it owns, or that its default or its
 * domain's default calls.  A query on a table reads its partitions and
 * inheritance children too, so a column that an ancestor covers is left out.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/partition.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "sequence/key_columns.h"
#include "sequence/surrogate.h"

/* Copies of the pg_depend rows that have an object on one side. */
static List *
dependencies(Oid class, Oid object, bool as_referenced)
{
	Relation catalog = table_open(DependRelationId, AccessShareLock);
	List *rows = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&keys[0],
				as_referenced ? Anum_pg_depend_refclassid :
								Anum_pg_depend_classid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(class));
	ScanKeyInit(&keys[1],
				as_referenced ? Anum_pg_depend_refobjid : Anum_pg_depend_objid,
				BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(object));
	scan = systable_beginscan(catalog,
							  as_referenced ? DependReferenceIndexId :
											  DependDependerIndexId,
							  true, NULL, lengthof(keys), keys);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
		rows = lappend(rows, GETSTRUCT(heap_copytuple(row)));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return rows;
}

static bool
is_number_column(Oid relid, AttrNumber column)
{
	Oid type = getBaseType(get_atttype(relid, column));

	return type_can_be_surrogate(type) || type == FLOAT8OID;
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
	ListCell *cell;

	foreach(cell, keys)
	{
		const KeyColumn *key = lfirst(cell);

		if (key->sequence == sequence && key->readable &&
			get_attnum(key->relid, name) == key->column &&
			(key->relid == relid || descends_from(relid, key->relid)))
			return true;
	}
	return false;
}

static KeyColumn *
make_key(Oid relid, AttrNumber column, Oid sequence, bool readable)
{
	KeyColumn *key = palloc(sizeof(KeyColumn));

	key->relid = relid;
	key->column = column;
	key->sequence = sequence;
	key->readable = readable && is_number_column(relid, column);
	return key;
}

/* The sequence that a column owns, whether or not its default calls it. */
static Oid
owned_sequence(List *dependents, AttrNumber column)
{
	ListCell *cell;

	foreach(cell, dependents)
	{
		Form_pg_depend row = lfirst(cell);

		if (row->classid == RelationRelationId && row->refobjsubid == column &&
			get_rel_relkind(row->objid) == RELKIND_SEQUENCE)
			return row->objid;
	}
	return InvalidOid;
}

static List *
add_columns_of(List *keys, Relation table)
{
	Oid relid = RelationGetRelid(table);
	List *dependents = dependencies(RelationRelationId, relid, true);

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		Oid sequence;

		if (column->attisdropped || !is_number_column(relid, column->attnum))
			continue;
		sequence = column_sequence(table, column->attnum);
		if (!OidIsValid(sequence) && !column->atthasdef)
			sequence = owned_sequence(dependents, column->attnum);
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
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, find_all_inheritors(relid, NoLock, NULL))
	{
		Relation table = try_relation_open(lfirst_oid(cell), AccessShareLock);

		if (table == NULL)
			continue;
		keys = add_columns_of(keys, table);
		relation_close(table, AccessShareLock);
	}
	return keys;
}

/* How a column is tied to a sequence. */
typedef enum Tie
{
	TIE_DEFAULT,
	TIE_OWNER,
	TIE_DOMAIN
} Tie;

static List *
add_user(List *users, Oid relid, AttrNumber column, Oid sequence, Tie tie)
{
	char *name = get_attname(relid, column, true);
	Relation table;
	bool direct;
	bool has_default;

	if (name == NULL || is_covered(users, relid, name, sequence))
		return users;
	if (isOtherTempNamespace(get_rel_namespace(relid)))
		return lappend(users, make_key(relid, column, sequence, false));

	table = try_relation_open(relid, AccessShareLock);
	if (table == NULL)
		return users;
	direct = column_sequence(table, column) == sequence;
	has_default =
		TupleDescAttr(RelationGetDescr(table), column - 1)->atthasdef;

	/*
	 * The owner holds the values as drawn, unless its default computes with
	 * them.
	 */
	if (tie == TIE_OWNER &&
		(!has_default || OidIsValid(column_sequence(table, column))))
		direct = true;

	/* A column's own default overrides its domain's. */
	if ((table->rd_rel->relkind == RELKIND_RELATION ||
		 table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ||
		 table->rd_rel->relkind == RELKIND_FOREIGN_TABLE) &&
		!(tie == TIE_DOMAIN && has_default))
		users = lappend(users, make_key(relid, column, sequence, direct));
	relation_close(table, AccessShareLock);
	return users;
}

static List *
add_columns_of_domain(List *users, Oid domain, Oid sequence)
{
	ListCell *cell;

	foreach(cell, dependencies(TypeRelationId, domain, true))
	{
		Form_pg_depend row = lfirst(cell);

		if (row->classid == RelationRelationId && row->objsubid > 0)
			users = add_user(users, row->objid, (AttrNumber) row->objsubid,
							 sequence, TIE_DOMAIN);
	}
	return users;
}

/* Every column, in any table, that draws from a sequence. */
List *
key_columns_of_sequence(Oid sequence)
{
	List *users = NIL;
	ListCell *cell;

	foreach(cell, dependencies(RelationRelationId, sequence, false))
	{
		Form_pg_depend row = lfirst(cell);

		if (row->refclassid == RelationRelationId && row->refobjsubid > 0)
			users =
				add_user(users, row->refobjid, (AttrNumber) row->refobjsubid,
						 sequence, TIE_OWNER);
	}
	foreach(cell, dependencies(RelationRelationId, sequence, true))
	{
		Form_pg_depend row = lfirst(cell);

		if (row->classid == AttrDefaultRelationId)
		{
			ObjectAddress column = GetAttrDefaultColumnAddress(row->objid);

			users = add_user(users, column.objectId,
							 (AttrNumber) column.objectSubId, sequence,
							 TIE_DEFAULT);
		}
		else if (row->classid == TypeRelationId)
			users = add_columns_of_domain(users, row->objid, sequence);
	}
	return users;
}
