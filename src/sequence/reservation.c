/*
 * reservation.c
 *	  Blocks from reserve_keys(), which no table may show yet.
 *
 * A session that has reserved keys holds a lock until it ends, which nobody
 * waits for.  It is an advisory lock, since a rollback releases all others.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "sequence/reservation.h"

/* The pg_advisory_lock() functions use 1 and 2 in this place. */
#define RESERVATION_LOCK 0x534b

typedef struct Reservation
{
	Oid sequence;
	int64 last_key;
} Reservation;

static List *reservations = NIL; /* this session's */

static LOCKTAG
tag_of(Oid sequence)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RelationRelationId, sequence,
						 RESERVATION_LOCK);
	return tag;
}

static Reservation *
find_reservation(Oid sequence)
{
	foreach_ptr(Reservation, reservation, reservations)
		if (reservation->sequence == sequence)
			return reservation;
	return NULL;
}

void
reservation_announce(Oid sequence)
{
	LOCKTAG tag = tag_of(sequence);

	(void) LockAcquire(&tag, RowExclusiveLock, true, false);
}

void
reservation_record(Oid sequence, int64 last_key)
{
	Reservation *reservation = find_reservation(sequence);

	if (reservation == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);

		reservation = palloc(sizeof(Reservation));
		reservations = lappend(reservations, reservation);
		MemoryContextSwitchTo(previous);
	}
	*reservation = (Reservation){sequence, last_key};
}

/* ShareLock conflicts with a reservation, but not with another such test. */
bool
reserved_by_others(Oid sequence)
{
	LOCKTAG tag = tag_of(sequence);

	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	(void) LockRelease(&tag, ShareLock, false);
	return false;
}

/* The end of the latest block that this session has reserved, if any. */
bool
reserved_here(Oid sequence, int64 *last_key)
{
	const Reservation *reservation = find_reservation(sequence);

	if (reservation != NULL)
		*last_key = reservation->last_key;
	return reservation != NULL;
}
