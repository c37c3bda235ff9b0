/*
 * key_sort.h
 *	  Sorting short text keys by their bytes, each with the address of its row.
 */
#ifndef STARLOAD_INDEX_KEY_SORT_H
#define STARLOAD_INDEX_KEY_SORT_H

#include "storage/itemptr.h"

typedef struct KeySort KeySort;
typedef void (*SortedKey)(Datum key, ItemPointer address, void *arg);

extern Size key_sort_bytes(Datum key);
extern KeySort *key_sort_begin(Size memory, Size bytes_per_key);
extern void key_sort_add(KeySort *sort, Datum key, ItemPointer address);
extern void key_sort_end(KeySort *sort, SortedKey receive, void *arg);

#endif /* STARLOAD_INDEX_KEY_SORT_H */
