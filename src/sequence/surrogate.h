/*
 * surrogate.h
 *	  A table's surrogate key column, and blocks of new keys for it.
 */
#ifndef STARLOAD_SEQUENCE_SURROGATE_H
#define STARLOAD_SEQUENCE_SURROGATE_H

#include "utils/relcache.h"

#include "base/locks.h"
#include "schema/sequence_use.h"

typedef struct Surrogate
{
	Oid relid;
	AttrNumber column;
	Oid scope;	  /* the table that keys are unique in: relid or its root */
	Oid sequence; /* InvalidOid if it has none */
	bool identity;
	int64 limit; /* the largest key that the column can hold */
} Surrogate;

/*
 * The column that name gives, or for a NULL name the identity or serial
 * column.  NULL if there is none, or name is blank or gives a
 * default_filled_key() that is no number.
 */
extern Surrogate *surrogate_find(Relation table, const char *name);
extern Surrogate *surrogate_of_column(Relation table, AttrNumber column);
extern AttrNumber default_filled_key(Relation table);
extern Bitmapset *primary_key_columns(Relation table);

/*
 * The first of count consecutive unused keys, all greater than "above".
 * Unless peek, the sequence moves past them, and does not roll back.
 */
extern int64 surrogate_reserve(const Surrogate *surrogate, int64 count,
							   int64 above, bool peek);

/* Keep the sequence from ever giving a key that was supplied. */
extern void surrogate_pass(const Surrogate *surrogate, int64 key);

extern void surrogate_require_rights(const Surrogate *surrogate);
extern void surrogate_add_locks(const Surrogate *surrogate, LockSet *locks);
extern bool type_can_be_surrogate(Oid type);
extern int64 surrogate_to_int64(Oid base_type, Datum key);
extern int64 reserve_keys(Oid relid, const char *name, int64 count);

#endif /* STARLOAD_SEQUENCE_SURROGATE_H */
