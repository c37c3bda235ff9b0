/*
 * large_objects.c
 *	  Bringing the large objects that copied rows refer to.
 *
 * Nothing records such a reference.  Like vacuumlo, we take any value of an
 * oid column for one, if an object has that OID.  The values are read from the
 * targets, so an object whose rows a filter or mask removed does not come.  An
 * object keeps its OID, and is read under the snapshot of the rows.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_largeobject.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "base/statement.h"
#include "copy/large_objects.h"
#include "copy/mask.h"
#include "copy/patterns.h"
#include "copy/reading.h"
#include "schema/catalog.h"
#include "source/remote_source.h"
#include "subset/row_set_read.h"

#define CHUNK_BYTES (4 * 1024 * 1024)

/* clang-format off */
#define OID_COLUMNS \
	"WITH RECURSIVE types (oid) AS (SELECT 'oid'::regtype::oid" \
	"  UNION SELECT t.oid FROM pg_type t, types WHERE typbasetype = types.oid)" \
	" SELECT attrelid, quote_ident(attname), atttypid NOT IN (TABLE types)," \
	" attname" \
	" FROM pg_attribute JOIN pg_class c ON c.oid = attrelid" \
	" WHERE attnum > 0 AND c.oid >= 16384 AND relpersistence <> 't'" \
	" AND atttypid IN (SELECT unnest(ARRAY[oid, typarray])" \
	"  FROM pg_type WHERE oid IN (TABLE types)) AND %s"

/* Grants, as OID, role, "for UPDATE?" and "grantable?"; then comments. */
#define PROPERTIES \
	"SELECT m.oid, CASE WHEN grantee <> 0 THEN pg_get_userbyid(grantee) END," \
	" privilege_type = 'UPDATE', is_grantable, NULL" \
	" FROM pg_largeobject_metadata m, aclexplode(lomacl)" \
	" WHERE m.oid = ANY ($1) AND grantee <> lomowner" \
	" UNION ALL SELECT objoid, NULL, NULL, NULL, description FROM pg_description" \
	" WHERE classoid = 'pg_largeobject'::regclass AND objoid = ANY ($1)"
/* clang-format on */

typedef struct Contents
{
	HTAB *foreign; /* objects here that are not ours to change */
	int64 offset;
	List *unfinished; /* OIDs of those that go on past this chunk */
} Contents;

/* A query for the OIDs in one column of the source. */
typedef struct ReferenceScan
{
	const CopyPlan *plan;
	const Transfer *transfer;
	const char *select; /* without a condition */
	HTAB *references;
} ReferenceScan;

static HTAB *
oid_set(List *oids)
{
	HTAB *set = oid_map_create(list_length(oids));

	foreach_oid(oid, oids)
		oid_map_put(set, oid, set);
	return set;
}

static void
add_reference(TupleTableSlot *row, void *references)
{
	bool isnull;
	Datum value = slot_getattr(row, 1, &isnull);

	if (!isnull)
		oid_map_put(references, DatumGetObjectId(value), references);
}

static List *
oid_columns(List *tables, const char *condition)
{
	int level = connection_begin_catalog();
	List *columns = catalog_query_of(connection_open(NULL), tables,
									 OID_COLUMNS, condition);

	connection_end_catalog(level);
	return columns;
}

/* The distinct values in some rows of OID_COLUMNS, sorted. */
static List *
references_in(List *columns)
{
	HTAB *references = oid_map_create(0);
	HASH_SEQ_STATUS scan;
	List *oids = NIL;
	const Oid *key;

	foreach_row(row, columns)
		reading_run_here(
			value_oid(row[0]),
			psprintf("SELECT %s(%s) FROM %s",
					 value_bool(row[2]) ? "pg_catalog.unnest" : "", row[1],
					 local_relation_alone(value_oid(row[0]))),
			add_reference, references);

	hash_seq_init(&scan, references);
	while ((key = hash_seq_search(&scan)) != NULL)
		oids = lappend_oid(oids, *key);
	hash_destroy(references);
	list_sort(oids, list_oid_cmp);
	return oids;
}

/*
 * The OIDs that some tables here refer to.  Within one database, copied rows
 * share the source's objects, so there are none to consider.
 */
List *
large_objects_in_use(const CopyPlan *plan, List *tables)
{
	if (plan->source->is_this_database || tables == NIL)
		return NIL;
	return references_in(oid_columns(tables, "c.oid = ANY ($1)"));
}

/*
 * The lock table has no room for a lock on each of many objects.  Readers and
 * writers take none, and other commands wait for the catalog row instead.
 */
static void
unlock_object(Oid object, LOCKMODE mode)
{
	UnlockDatabaseObject(LargeObjectRelationId, object, 0, mode);
}

static void
remove_object(Oid object)
{
	(void) DirectFunctionCall1(be_lo_unlink, ObjectIdGetDatum(object));
	unlock_object(object, AccessExclusiveLock);
}

/* It keeps its owner if the caller has that role's privileges. */
static void
create_object(Oid object, const char *owner_name)
{
	Caller caller = current_caller();
	Caller owner = caller;
	Oid namesake = get_role_oid(owner_name, true);

	if (OidIsValid(namesake) && has_privs_of_role(caller.user, namesake))
		owner.user = namesake;
	switch_role(owner);
	(void) DirectFunctionCall1(be_lo_create, ObjectIdGetDatum(object));
	switch_role(caller);
}

static void
require_same_chunk(Oid object, int64 offset, const bytea *chunk)
{
	Datum here =
		DirectFunctionCall3(be_lo_get_fragment, ObjectIdGetDatum(object),
							Int64GetDatum(offset), Int32GetDatum(CHUNK_BYTES));

	if (!DatumGetBool(
			DirectFunctionCall2(byteaeq, here, PointerGetDatum(chunk))))
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
			errmsg("large object %u already exists, with other contents",
				   object),
			errdetail("No row that this call replaces refers to it."),
			errhint(
				"Remove it with lo_unlink(%u), or mask the column that refers to the source's.",
				object));
	pfree(DatumGetPointer(here));
}

static void
store_chunk(TupleTableSlot *row, void *arg)
{
	Contents *contents = arg;
	Oid object = DatumGetObjectId(row->tts_values[0]);
	bytea *chunk = DatumGetByteaPP(row->tts_values[1]);

	if (oid_map_get(contents->foreign, object) != NULL)
		require_same_chunk(object, contents->offset, chunk);
	else
		(void) DirectFunctionCall3(be_lo_put, ObjectIdGetDatum(object),
								   Int64GetDatum(contents->offset),
								   PointerGetDatum(chunk));
	if (VARSIZE_ANY_EXHDR(chunk) == CHUNK_BYTES)
		contents->unfinished = lappend_oid(contents->unfinished, object);
}

/* Each round takes one chunk of every object that has more. */
static void
copy_contents(const CopyPlan *plan, List *objects, List *foreign)
{
	Contents contents = {oid_set(foreign), 0, objects};
	Snapshot snapshot = snapshot_take_latest();

	PushActiveSnapshot(snapshot);
	for (; contents.unfinished != NIL; contents.offset += CHUNK_BYTES)
	{
		RowSource *source = remote_source_select(
			plan->source,
			psprintf("SELECT o, pg_catalog.lo_get(o, %lld, %d)"
					 " FROM pg_catalog.unnest(%s) AS o",
					 (long long) contents.offset, CHUNK_BYTES,
					 oid_array(contents.unfinished)),
			"large objects");

		contents.unfinished = NIL;
		source->read(source, plan->snapshot, store_chunk, &contents);
	}
	PopActiveSnapshot();
	UnregisterSnapshot(snapshot);
}

/* A dump of the schema has no grants or comments for large objects. */
static void
copy_properties(const CopyPlan *plan, List *created)
{
	foreach_row(row, catalog_query_of(plan->source, created, PROPERTIES))
	{
		Oid object = value_oid(row[0]);

		if (row[4] != NULL)
		{
			run_command(psprintf("COMMENT ON LARGE OBJECT %u IS %s", object,
								 quote_literal_cstr(row[4])));
			unlock_object(object, ShareUpdateExclusiveLock);
		}
		else if (row[1] == NULL || OidIsValid(get_role_oid(row[1], true)))
		{
			run_command(
				psprintf("GRANT %s ON LARGE OBJECT %u TO %s%s",
						 value_bool(row[2]) ? "UPDATE" : "SELECT", object,
						 row[1] ? quote_identifier(row[1]) : "PUBLIC",
						 value_bool(row[3]) ? " WITH GRANT OPTION" : ""));
			if (COMPAT_GRANT_LOCKS_OBJECT)
				unlock_object(object, AccessShareLock);
		}
	}
}

/* Rows of OID and owner for the source's objects that the copy needs. */
static List *
find_in_source(const CopyPlan *plan)
{
	const char *select =
		"SELECT oid, pg_get_userbyid(lomowner) FROM pg_largeobject_metadata";
	List *targets = NIL;
	List *needed;

	if (patterns_cover_database(plan))
		return connection_query(plan->source, select);
	foreach_ptr(const Transfer, transfer, plan->transfers)
		targets = lappend_oid(targets, transfer->target);
	needed = large_objects_in_use(plan, targets);
	return needed ? catalog_query_of(plan->source, needed,
									 "%s WHERE oid = ANY ($1)", select) :
					NIL;
}

static void
scan_references(const char *condition, void *arg)
{
	ReferenceScan *scan = arg;

	reading_run(
		scan->plan, scan->transfer,
		psprintf("%s WHERE %s", scan->select, condition ? condition : "true"),
		add_reference, scan->references);
}

/* Add the values that a transfer would write to a column of OID_COLUMNS. */
static void
add_source_references(const CopyPlan *plan, const Transfer *transfer,
					  char **column, HTAB *references)
{
	const char *mask = mask_for(transfer, column[3]);
	const char *value = mask ? mask : column[1];
	ReferenceScan scan = {plan, transfer, NULL, references};

	scan.select =
		psprintf(value_bool(column[2]) ?
					 "SELECT pg_catalog.unnest(%s::pg_catalog.oid[]) FROM %s" :
					 "SELECT %s::pg_catalog.oid FROM %s",
				 value, reading_from(transfer));
	if (transfer->subset != NULL)
		row_set_as_conditions(transfer->subset, transfer->table,
							  quote_identifier(transfer->table->root->name),
							  scan_references, &scan);
	else
		scan_references(transfer->condition, &scan);
}

/* The OIDs that the copied rows would refer to, as the source tells them. */
static HTAB *
references_in_source(const CopyPlan *plan)
{
	HTAB *references = oid_map_create(0);
	List *tables = NIL;
	List *columns;
	int level = connection_begin_catalog();

	foreach_ptr(const Transfer, transfer, plan->transfers)
		tables = lappend_oid(tables, transfer->table->oid);
	columns = catalog_query_of(plan->source, tables, OID_COLUMNS,
							   "c.oid = ANY ($1)");
	connection_end_catalog(level);

	foreach_row(row, columns)
		add_source_references(
			plan,
			transfer_of(plan, tableset_find(plan->set, value_oid(row[0]))),
			row, references);
	return references;
}

/* For a dry run: refuse the objects whose OIDs are taken, as the copy would.
 */
void
large_objects_check(const CopyPlan *plan, List *existing)
{
	HTAB *was_ours;
	HTAB *needed;
	List *foreign = NIL;
	int level;

	if (plan->source->is_this_database ||
		!query_finds_row("SELECT FROM pg_catalog.pg_largeobject_metadata"))
		return;
	was_ours = oid_set(large_objects_in_use(plan, existing));
	needed = patterns_cover_database(plan) ? NULL : references_in_source(plan);

	level = connection_begin_catalog();
	foreach_row(row,
				connection_query(plan->source,
								 "SELECT oid FROM pg_largeobject_metadata"))
	{
		Oid object = value_oid(row[0]);

		if ((needed == NULL || oid_map_get(needed, object) != NULL) &&
			oid_map_get(was_ours, object) == NULL && LargeObjectExists(object))
			foreign = lappend_oid(foreign, object);
	}
	copy_contents(plan, foreign, foreign);
	connection_end_catalog(level);
}

/*
 * replaced is what large_objects_in_use() gave before the old rows went.
 * Returns those of them that the new rows do not need.
 */
List *
large_objects_copy(const CopyPlan *plan, List *replaced)
{
	HTAB *was_ours = oid_set(replaced);
	HTAB *is_copied;
	List *objects = NIL;
	List *created = NIL;
	List *foreign = NIL;
	List *left = NIL;
	int level;

	if (plan->source->is_this_database)
		return NIL;
	level = connection_begin_catalog();
	foreach_row(row, find_in_source(plan))
	{
		Oid object = value_oid(row[0]);

		objects = lappend_oid(objects, object);

		/* New contents must not be open to those who could read the old. */
		if (oid_map_get(was_ours, object) != NULL && LargeObjectExists(object))
			remove_object(object);
		if (!LargeObjectExists(object))
		{
			create_object(object, row[1]);
			created = lappend_oid(created, object);
		}
		else
			foreign = lappend_oid(foreign, object);
	}
	copy_contents(plan, objects, foreign);
	if (created != NIL)
		copy_properties(plan, created);

	is_copied = oid_set(objects);
	foreach_oid(object, replaced)
		if (oid_map_get(is_copied, object) == NULL &&
			LargeObjectExists(object))
			left = lappend_oid(left, object);
	connection_end_catalog(level);
	return left;
}

/* Where a mask or a filter drops an object, to leave it would be a leak. */
static void
report_unreadable(const CopyPlan *plan, Oid table, Oid object)
{
	ereport(
		plan->spec->mask != NULL || plan->spec->filter != NULL ? ERROR :
																 WARNING,
		errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("cannot remove the large objects of replaced rows, such as %u",
			   object),
		errdetail(
			"Rows of %s may refer to them, and you cannot read all of those.",
			relation_name(table)),
		errhint(
			"Make the copy as a role that can, or remove the objects with lo_unlink() first."));
}

/* Remove those of some objects that no column of this database refers to. */
void
large_objects_remove_orphans(const CopyPlan *plan, List *candidates)
{
	List *columns;
	HTAB *in_use;

	if (candidates == NIL)
		return;
	columns = oid_columns(
		NIL, "(relkind = 'r' OR relkind = 'm' AND relispopulated)");
	foreach_row(row, columns)
	{
		Oid table = value_oid(row[0]);

		if (pg_class_aclcheck(table, GetUserId(), ACL_SELECT) != ACLCHECK_OK ||
			check_enable_rls(table, InvalidOid, true) == RLS_ENABLED)
		{
			report_unreadable(plan, table, linitial_oid(candidates));
			return;
		}
	}
	in_use = oid_set(references_in(columns));
	foreach_oid(object, candidates)
		if (oid_map_get(in_use, object) == NULL)
			remove_object(object);
}
