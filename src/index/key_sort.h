/*
 * key_sort.h
 *	  Sorting short text keys, each with the TID of its row.
 */
#ifndef STARLOAD_INDEX_KEY_SORT_H
#define STARLOAD_INDEX_KEY_SORT_H

#include "storage/itemptr.h"

#include "base/compat.h"

typedef struct KeySort KeySort;
typedef void (*KeyCallback)(Datum key, ItemPointer tid, void *arg);

extern Size key_sort_bytes(Datum key, const char *collation_key);
extern KeySort *key_sort_begin(Size memory, Size bytes_per_key);
extern void key_sort_add(KeySort *sort, Datum key, const char *collation_key,
						 ItemPointer tid);
extern void key_sort_end(KeySort *sort, KeyCallback receive, void *arg);

/* Is a text short enough to have a one-byte header? */
static inline bool
key_sort_accepts(Datum key)
{
	return VARATT_IS_1B(DatumGetPointer(key)) &&
		   !VARATT_IS_EXTERNAL(DatumGetPointer(key));
}

#endif /* STARLOAD_INDEX_KEY_SORT_H */
