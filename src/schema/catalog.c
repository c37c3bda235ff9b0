/*
 * catalog.c
 *	  Helpers for set-based catalog queries.
 *
 * The queries run between connection_begin_catalog() and its end, so they
 * need not qualify names.  Each reads one catalog, by a list of OIDs, and the
 * rows are joined here: that leaves the planner no way to go wrong on the
 * stale statistics that catalogs have after a burst of DDL.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "utils/builtins.h"

#include "schema/catalog.h"

typedef struct OidMapEntry
{
	Oid oid;
	void *value;
} OidMapEntry;

List *
catalog_query(Connection *connection, const char *format, ...)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (;;)
	{
		va_list args;
		int needed;

		va_start(args, format);
		needed = appendStringInfoVA(&sql, format, args);
		va_end(args);
		if (needed == 0)
			return connection_query(connection, sql.data);
		enlargeStringInfo(&sql, needed);
	}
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
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "'{");
	foreach(cell, oids)
	{
		char digits[MAXINT8LEN];

		if (foreach_current_index(cell) > 0)
			appendStringInfoChar(&sql, ',');
		appendBinaryStringInfo(&sql, digits,
							   pg_ultoa_n(lfirst_oid(cell), digits));
	}
	appendStringInfoString(&sql, "}'::oid[]");
	return sql.data;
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
