/*
 * key_sort.h
 *	  Sorting short text keys by their bytes, each with the TID of its row.
 */
#ifndef STARLOAD_INDEX_KEY_SORT_H
#define STARLOAD_INDEX_KEY_SORT_H

#include "storage/itemptr.h"

typedef struct KeySort KeySort;
typedef void (*KeyCallback)(Datum key, ItemPointer tid, void *arg);

extern Size key_sort_bytes(Datum key);
extern KeySort *key_sort_begin(Size memory, Size bytes_per_key);
extern void key_sort_add(KeySort *sort, Datum key, ItemPointer tid);
extern void key_sort_end(KeySort *sort, KeyCallback receive, void *arg);

#endif /* STARLOAD_INDEX_KEY_SORT_H */
