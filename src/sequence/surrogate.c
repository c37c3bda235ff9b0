/*
 * surrogate.c
 *	  A table's surrogate key column, and blocks of new keys for it.
 *
 * New keys start at the greatest of 1, the table's maximum plus one, and the
 * sequence's next value.  Without a sequence, the caller's lock on the table
 * is what keeps two loads from choosing the same.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "base/types.h"
#include "fkey/foreign_key.h"
#include "sequence/maximum.h"
#include "sequence/reservation.h"
#include "sequence/sequence_block.h"
#include "sequence/surrogate.h"

bool
type_can_be_surrogate(Oid type)
{
	return type_is_integer(type) || getBaseType(type) == NUMERICOID;
}

/* A key as bigint.  Smaller integers are sign-extended in their Datum. */
int64
surrogate_to_int64(Oid base_type, Datum key)
{
	if (base_type == NUMERICOID)
		return DatumGetInt64(DirectFunctionCall1(numeric_int8, key));
	return datum_word(key, base_type == INT2OID ? 2 :
						   base_type == INT4OID ? 4 :
												  8);
}

static int64
column_limit(Form_pg_attribute column)
{
	int32 typmod = column->atttypmod;
	Oid type = getBaseTypeAndTypmod(column->atttypid, &typmod);
	int64 limit = 1;
	int digits;

	if (type == INT2OID)
		return PG_INT16_MAX;
	if (type == INT4OID)
		return PG_INT32_MAX;
	if (type == INT8OID || typmod < VARHDRSZ)
		return PG_INT64_MAX;

	/* numeric(precision, scale) */
	digits = ((typmod - VARHDRSZ) >> 16) - ((typmod - VARHDRSZ) & 0x7ff);
	if (digits > 18)
		return PG_INT64_MAX;
	while (digits-- > 0)
		limit *= 10;
	return limit - 1;
}

Surrogate *
surrogate_of_column(Relation table, AttrNumber column)
{
	Form_pg_attribute attribute =
		TupleDescAttr(RelationGetDescr(table), column - 1);
	Surrogate *surrogate = palloc0(sizeof(Surrogate));

	if (!type_can_be_surrogate(attribute->atttypid) || attribute->attgenerated)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("column \"%s\" of %s cannot be a surrogate key",
				   NameStr(attribute->attname),
				   relation_name(RelationGetRelid(table))),
			errdetail(
				"A surrogate is an integer or numeric column that is not generated, or a primary key that its default fills."));

	surrogate->relid = RelationGetRelid(table);
	surrogate->column = column;
	surrogate->scope = surrogate->relid;
	surrogate->sequence = column_sequence(table, column);
	surrogate->identity = attribute->attidentity != '\0';
	surrogate->limit = column_limit(attribute);

	/* A partition's keys must differ from its siblings' too. */
	if (table->rd_rel->relispartition && !OidIsValid(surrogate->sequence))
	{
		Oid root = llast_oid(get_partition_ancestors(surrogate->relid));
		Relation whole = table_open(root, AccessShareLock);
		AttrNumber same = get_attnum(root, NameStr(attribute->attname));

		surrogate->scope = root;
		surrogate->sequence = column_sequence(whole, same);
		surrogate->identity =
			TupleDescAttr(RelationGetDescr(whole), same - 1)->attidentity;
		table_close(whole, NoLock);
	}
	return surrogate;
}

static char *
surrogate_name(const Surrogate *surrogate)
{
	return get_attname(surrogate->relid, surrogate->column, false);
}

/* Before PostgreSQL 17, a partition does not share its root's identity. */
static Surrogate *
surrogate_of_root(Relation partition)
{
	Relation root = table_open(
		llast_oid(get_partition_ancestors(RelationGetRelid(partition))),
		AccessShareLock);
	const Surrogate *whole = surrogate_find(root, NULL);

	table_close(root, NoLock);
	if (whole == NULL)
		return NULL;
	return surrogate_of_column(
		partition,
		get_attnum(RelationGetRelid(partition), surrogate_name(whole)));
}

/* The attribute numbers of the primary key; NULL if there is none. */
Bitmapset *
primary_key_columns(Relation table)
{
	Oid constraint;
	Bitmapset *offset =
		get_primary_key_attnos(RelationGetRelid(table), true, &constraint);
	Bitmapset *columns = NULL;
	int member = -1;

	while ((member = bms_next_member(offset, member)) >= 0)
		columns = bms_add_member(columns,
								 member + FirstLowInvalidHeapAttributeNumber);
	return columns;
}

/*
 * A primary key to which a volatile default gives new values, such as a uuid;
 * InvalidAttrNumber if there is none.  It is a surrogate too, but its keys
 * come in no blocks, so it has no Surrogate.
 */
AttrNumber
default_filled_key(Relation table)
{
	int column;

	if (!bms_get_singleton_member(primary_key_columns(table), &column) ||
		!contain_volatile_functions(build_column_default(table, column)) ||
		(type_can_be_surrogate(
			 TupleDescAttr(RelationGetDescr(table), column - 1)->atttypid) &&
		 OidIsValid(column_sequence(table, (AttrNumber) column))))
		return InvalidAttrNumber;
	return (AttrNumber) column;
}

Surrogate *
surrogate_find(Relation table, const char *name)
{
	TupleDesc desc = RelationGetDescr(table);
	char *label = relation_name(RelationGetRelid(table));
	AttrNumber found = InvalidAttrNumber;

	if (name != NULL && parse_names(name, "surrogate") == NIL)
		return NULL;
	if (name != NULL)
	{
		found = require_column(desc, parse_name(name, "surrogate"), label,
							   "surrogate");
		if (!type_can_be_surrogate(TupleDescAttr(desc, found - 1)->atttypid) &&
			found == default_filled_key(table))
			return NULL;
		return surrogate_of_column(table, found);
	}

	for (AttrNumber column = 1; column <= desc->natts; column++)
	{
		if (!OidIsValid(column_sequence(table, column)) ||
			!type_can_be_surrogate(
				TupleDescAttr(desc, column - 1)->atttypid) ||
			column_is_in_foreign_key(RelationGetRelid(table), column))
			continue;
		if (found != InvalidAttrNumber)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("cannot tell which column of %s is the surrogate key",
					   label),
				errdetail("Both \"%s\" and \"%s\" draw from a sequence.",
						  NameStr(TupleDescAttr(desc, found - 1)->attname),
						  NameStr(TupleDescAttr(desc, column - 1)->attname)),
				errhint("Name it in surrogate."));
		found = column;
	}
	if (found != InvalidAttrNumber)
		return surrogate_of_column(table, found);
	return table->rd_rel->relispartition ? surrogate_of_root(table) : NULL;
}

/* As for INSERT, an identity column needs no right on its sequence. */
void
surrogate_require_rights(const Surrogate *surrogate)
{
	require_column_right(
		surrogate->scope,
		get_attnum(surrogate->scope, surrogate_name(surrogate)), ACL_SELECT);
	require_column_right(surrogate->relid, surrogate->column, ACL_INSERT);

	if (OidIsValid(surrogate->sequence) && !surrogate->identity &&
		pg_class_aclcheck(surrogate->sequence, GetUserId(),
						  ACL_USAGE | ACL_UPDATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE,
					   get_rel_name(surrogate->sequence));
}

void
surrogate_add_locks(const Surrogate *surrogate, LockSet *locks)
{
	if (OidIsValid(surrogate->sequence))
		lockset_add(locks, surrogate->sequence, RowExclusiveLock);
	else if (surrogate->scope != surrogate->relid)
		lockset_add(locks, surrogate->scope, WriterLock);
}

static void
report_out_of_keys(const Surrogate *surrogate, int64 count, int64 first,
				   int64 limit)
{
	ereport(
		ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
		errmsg("column \"%s\" of %s would run out of keys",
			   surrogate_name(surrogate), relation_name(surrogate->relid)),
		errdetail(
			"%lld keys are needed, starting at %lld, and the limit is %lld.",
			(long long) count, (long long) first, (long long) limit),
		limit < surrogate->limit ?
			errhint("Raise the MAXVALUE of sequence %s.",
					relation_name(surrogate->sequence)) :
			errhint("Change the column to a wider type, such as bigint."));
}

/*
 * Each Citus worker numbers rows from a range of its own, told by the bits
 * above these.  To continue after such a key would repeat that worker's next.
 */
#define NODE_KEY_BITS 48

static void
require_own_range(const Surrogate *surrogate, int64 highest)
{
	if (highest >> NODE_KEY_BITS > 0 &&
		highest >> NODE_KEY_BITS >
			sequence_peek(surrogate->sequence).last_value >> NODE_KEY_BITS &&
		table_is_taken_over(surrogate->scope))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot number new rows of %s",
				   relation_name(surrogate->relid)),
			errdetail(
				"Key %lld is far beyond its sequence, in a range that another node may draw from.",
				(long long) highest),
			errhint(
				"Insert rows through the coordinator only. If there are no other nodes, advance the sequence with setval()."));
}

int64
surrogate_reserve(const Surrogate *surrogate, int64 count, int64 above,
				  bool peek)
{
	BlockRequest request = {count, 0, surrogate->limit, peek};
	int64 highest;
	FormData_pg_sequence options;
	int64 first;

	(void) column_maximum(surrogate->scope, surrogate_name(surrogate),
						  &highest);
	highest = Max(highest, Max(above, 0));
	if (highest == PG_INT64_MAX)
		report_out_of_keys(surrogate, count, highest, request.limit);
	request.floor = highest + 1;

	if (!OidIsValid(surrogate->sequence))
	{
		if (!block_fits(request.floor, count, request.limit))
			report_out_of_keys(surrogate, count, request.floor, request.limit);
		return request.floor;
	}

	require_own_range(surrogate, highest);
	options = sequence_catalog_row(surrogate->sequence);
	if (options.seqincrement < 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("sequence %s counts down",
				   relation_name(surrogate->sequence)),
			errdetail(
				"New keys for column \"%s\" of %s are consecutive and ascending.",
				surrogate_name(surrogate), relation_name(surrogate->relid)),
			errhint(
				"Pass surrogate => '' to leave the column to its default."));
	request.limit = Min(request.limit, options.seqmax);
	if (!sequence_take_block(surrogate->sequence, &request, &first))
		report_out_of_keys(surrogate, count, first, request.limit);
	return first;
}

void
surrogate_pass(const Surrogate *surrogate, int64 key)
{
	if (OidIsValid(surrogate->sequence) &&
		sequence_catalog_row(surrogate->sequence).seqincrement > 0)
		sequence_advance_to(surrogate->sequence, key);
}

/* reserve_keys(): a block for the caller to use as it likes. */
int64
reserve_keys(Oid relid, const char *name, int64 count)
{
	Relation table;
	Surrogate *surrogate;
	int64 first;

	if (count < 1)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("count must be at least 1, not %lld", (long long) count));
	PreventCommandIfReadOnly("reserve_keys()");
	require_any_column_right(relid, ACL_INSERT);

	table = table_open(relid, AccessShareLock);
	surrogate = surrogate_find(table, name);
	table_close(table, NoLock);
	if (surrogate == NULL || !OidIsValid(surrogate->sequence))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s has no surrogate key with a sequence",
				   relation_name(relid)),
			errdetail(
				"Only a sequence can remember a block that is not used yet."),
			errhint("Make the surrogate an identity column."));

	surrogate_require_rights(surrogate);
	reservation_announce(surrogate->sequence);
	first = surrogate_reserve(surrogate, count, 0, false);
	reservation_record(surrogate->sequence, first + (count - 1));
	return first;
}
