/*
 * catalog.c
 *	  Helpers for set-based catalog queries.
 *
 * The queries run between connection_begin_catalog() and its end, so they
 * need not qualify names.  Each reads a catalog by a list of OIDs, and the
 * rows are joined in C: that leaves the planner little room to go wrong on
 * the stale statistics that catalogs have after a burst of DDL.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/catalog.h"

typedef struct OidMapEntry
{
	Oid oid;
	void *value;
} OidMapEntry;

List *
catalog_query(Connection *connection, const char *format, ...)
{
	char *sql;

	FORMAT_ARGUMENTS(sql, format);
	return connection_query(connection, sql);
}

static char *
oid_array_text(List *oids)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfoChar(&text, '{');
	foreach_oid(oid, oids)
	{
		char digits[MAXINT8LEN];

		if (foreach_current_index(oid) > 0)
			appendStringInfoChar(&text, ',');
		appendBinaryStringInfo(&text, digits, pg_ultoa_n(oid, digits));
	}
	appendStringInfoChar(&text, '}');
	return text.data;
}

/* A query whose $1 is an array of OIDs, and whose text has no other value. */
TextQuery *
query_of_oids(const char *sql, List *oids)
{
	TextQuery *query = palloc(sizeof(TextQuery));

	*query = (TextQuery){sql,
						 1,
						 {OIDARRAYOID},
						 {oid_array_text(oids)},
						 list_length(oids) <= MANY_TABLES};
	return query;
}

/* Run such a query. */
List *
catalog_query_of(Connection *connection, List *oids, const char *format, ...)
{
	char *sql;

	FORMAT_ARGUMENTS(sql, format);
	return connection_run(connection, query_of_oids(sql, oids));
}

/*
 * End a query with the condition that column is among the OIDs, and run it.
 * If they are many, one range is much quicker to read, so other rows can come.
 */
List *
catalog_query_covering(Connection *connection, List *oids, const char *column,
					   const char *start)
{
	Oid least = PG_UINT32_MAX;
	Oid greatest = InvalidOid;

	if (list_length(oids) <= MANY_TABLES)
		return catalog_query_of(connection, oids, "%s %s = ANY ($1)", start,
								column);
	foreach_oid(oid, oids)
	{
		least = Min(least, oid);
		greatest = Max(greatest, oid);
	}
	return catalog_query(connection, "%s %s BETWEEN '%u' AND '%u'", start,
						 column, least, greatest);
}

/* Choose SQL by the source's version, for a catalog column that is newer. */
const char *
catalog_since(const Connection *connection, int major, const char *sql,
			  const char *before)
{
	return connection->version >= major * 10000 ? sql : before;
}

/* The OIDs as an SQL array. */
char *
oid_array(List *oids)
{
	return psprintf("'%s'::oid[]", oid_array_text(oids));
}

/* Map to their comments the objects whose OIDs are the rows' first values. */
HTAB *
catalog_comments(Connection *connection, const char *catalog, List *rows)
{
	HTAB *comments = oid_map_create(0);
	List *oids = NIL;

	if (rows == NIL)
		return comments;
	foreach_row(row, rows)
		oids = lappend_oid(oids, value_oid(row[0]));
	foreach_row(
		row,
		catalog_query_covering(
			connection, oids, "objoid",
			psprintf("SELECT objoid, description FROM pg_description"
					 " WHERE classoid = '%s'::regclass AND objsubid = 0 AND",
					 catalog)))
		oid_map_put(comments, value_oid(row[0]), row[1]);
	return comments;
}

/* Catalogs are read without locks, so two queries can disagree. */
void
report_catalog_changed(void)
{
	ereport(
		ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
		errmsg(
			"a table was changed or dropped while its definition was being read"),
		errhint("Run the call again."));
}

/* The table here whose column owns a sequence, or InvalidOid. */
Oid
sequence_owning_table(Oid sequence)
{
	Oid table;
	int32 column;

	if (sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column) ||
		sequenceIsOwned(sequence, DEPENDENCY_INTERNAL, &table, &column))
		return table;
	return InvalidOid;
}

static uint32
hash_oid(const void *key, Size size)
{
	return murmurhash32(*(const Oid *) key);
}

/* A map from OIDs to pointers, in the current memory context. */
HTAB *
oid_map_create(int expected)
{
	HASHCTL control = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(OidMapEntry),
					   .hash = hash_oid,
					   .hcxt = CurrentMemoryContext};

	return hash_create("pg_starload OID map", Max(expected, 16), &control,
					   HASH_ELEM | HASH_FUNCTION | HASH_CONTEXT);
}

void
oid_map_put(HTAB *map, Oid oid, void *value)
{
	OidMapEntry *entry = hash_search(map, &oid, HASH_ENTER, NULL);

	entry->value = value;
}

void *
oid_map_get(HTAB *map, Oid oid)
{
	OidMapEntry *entry = hash_search(map, &oid, HASH_FIND, NULL);

	return entry ? entry->value : NULL;
}
