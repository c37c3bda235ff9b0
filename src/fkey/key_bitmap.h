/*
 * key_bitmap.h
 *	  Proving foreign keys on integers with a bitmap of each parent's keys.
 */
#ifndef STARLOAD_FKEY_KEY_BITMAP_H
#define STARLOAD_FKEY_KEY_BITMAP_H

#include "nodes/pg_list.h"

/*
 * Returns those of the keys that are still to be checked.  The keys and the
 * locks are as for key_check_table().
 */
extern List *key_bitmaps_prove(List *keys);

#endif /* STARLOAD_FKEY_KEY_BITMAP_H */
