/*
 * plain_heap.h
 *	  Telling plain heap tables from those that an extension has taken over.
 *
 * The caller holds a lock on the table.  No rights on it are needed.
 */
#ifndef STARLOAD_BASE_PLAIN_HEAP_H
#define STARLOAD_BASE_PLAIN_HEAP_H

#include "utils/relcache.h"

extern bool table_is_taken_over(Oid relid);
extern bool table_is_plain_heap(Relation table);

#endif /* STARLOAD_BASE_PLAIN_HEAP_H */
