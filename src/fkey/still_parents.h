/*
 * still_parents.h
 *	  Knowing that a parent has lost no key since some earlier moment.
 */
#ifndef STARLOAD_FKEY_STILL_PARENTS_H
#define STARLOAD_FKEY_STILL_PARENTS_H

#include "nodes/pg_list.h"

/* keys is a List of ForeignKey.  The result is for parent_stood_still(). */
extern List *watch_still_parents(List *keys);
extern bool parent_stood_still(List *watched, Oid parent);

#endif /* STARLOAD_FKEY_STILL_PARENTS_H */
