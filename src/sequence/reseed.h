/*
 * reseed.h
 *	  Making sequences continue right after the last key in use.
 */
#ifndef STARLOAD_SEQUENCE_RESEED_H
#define STARLOAD_SEQUENCE_RESEED_H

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
	const KeyColumn *key;
	NextKey old_next;
	NextKey new_next;
} Reseeded;

extern NextKey sequence_next_key(Oid sequence);

/* keys is a List of KeyColumn; the results are Lists of Reseeded. */
extern void reseed_require_ownership(List *keys);
extern void reseed_add_locks(List *keys, LockSet *locks);
extern List *reseed_columns(List *keys, bool dry_run);
extern void reseed_for_load(List *keys, bool must_rewind);
extern List *reseed_tables(List *relids, bool dry_run);

#endif /* STARLOAD_SEQUENCE_RESEED_H */
