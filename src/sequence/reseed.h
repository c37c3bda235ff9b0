/*
 * reseed.h
 *	  Making sequences continue right after the last key in use.
 */
#ifndef STARLOAD_SEQUENCE_RESEED_H
#define STARLOAD_SEQUENCE_RESEED_H

#include "utils/hsearch.h"
#include "utils/snapshot.h"

#include "base/locks.h"
#include "sequence/key_columns.h"

/* The value that nextval() gives next. */
typedef struct NextKey
{
	bool exists; /* false when the keys have run out */
	int64 value;
} NextKey;

typedef struct Reseeded
{
	Oid relid;
	const KeyColumn *key; /* NULL if the table has no sequence */
	NextKey old_next;
	NextKey new_next;
} Reseeded;

/* The tables from which a call deletes a period. */
typedef struct Deletion
{
	HTAB *members;	 /* an OID map of them and their descendants */
	Snapshot before; /* shows the deleted rows */
} Deletion;

extern NextKey sequence_next_key(Oid sequence);

/* keys is a List of KeyColumn. */
extern void reseed_require_ownership(List *keys);
extern void reseed_add_locks(List *keys, LockSet *locks);
extern bool sequences_are_in_place(List *keys);
extern void reseed_after_delete(List *keys, const Deletion *deletion,
								bool must_rewind);

/* Returns a List of Reseeded. */
extern List *reseed_tables(List *relids, bool dry_run);

#endif /* STARLOAD_SEQUENCE_RESEED_H */
