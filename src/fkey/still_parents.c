/*
 * still_parents.c
 *	  Knowing that a parent has lost no key since some earlier moment.
 *
 * A table lock keeps other sessions out, but not this one: between a lookup
 * and the insert of its row, a trigger or a function in the source may delete
 * the member.  The heap counts each row that this session updates or deletes,
 * so equal counts before and after rule that out.
 */
#include "postgres.h"

#include "access/table.h"
#include "pgstat.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "base/locks.h"
#include "base/plain_heap.h"
#include "fkey/foreign_key.h"
#include "fkey/still_parents.h"

typedef struct WatchedParent
{
	Oid relid;
	int64 changes;
} WatchedParent;

static int64
own_changes(Oid relid)
{
	Datum table = ObjectIdGetDatum(relid);

	return DatumGetInt64(
			   OidFunctionCall1(F_PG_STAT_GET_XACT_TUPLES_UPDATED, table)) +
		   DatumGetInt64(
			   OidFunctionCall1(F_PG_STAT_GET_XACT_TUPLES_DELETED, table));
}

/*
 * Only a plain table can be.  A partitioned one has no counts of its own, and
 * also loses keys when a partition is detached.
 */
static bool
can_be_watched(Oid relid)
{
	Relation table;
	bool result;

	if (!pgstat_track_counts || !table_is_held_still(relid))
		return false;
	table = table_open(relid, NoLock);
	result = table_is_plain_heap(table);
	table_close(table, NoLock);
	return result;
}

List *
watch_still_parents(List *keys)
{
	List *watched = NIL;

	foreach_ptr(const ForeignKey, key, keys)
	{
		WatchedParent *parent;

		if (!can_be_watched(key->parent))
			continue;
		parent = palloc(sizeof(WatchedParent));
		*parent = (WatchedParent){key->parent, own_changes(key->parent)};
		watched = lappend(watched, parent);
	}
	return watched;
}

bool
parent_stood_still(List *watched, Oid parent)
{
	foreach_ptr(const WatchedParent, candidate, watched)
		if (candidate->relid == parent)
			return candidate->changes == own_changes(parent);
	return false;
}
