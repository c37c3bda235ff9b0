/*
 * key_bitmap.h
 *	  A quick proof that a whole table meets its integer foreign keys.
 */
#ifndef STARLOAD_FKEY_KEY_BITMAP_H
#define STARLOAD_FKEY_KEY_BITMAP_H

#include "nodes/pg_list.h"

/* Of a List of ForeignKey with one child, those that this cannot prove. */
extern List *keys_not_proven_by_bitmap(List *keys);

#endif /* STARLOAD_FKEY_KEY_BITMAP_H */
