/*
 * large_objects.h
 *	  Bringing the large objects that copied rows refer to.
 */
#ifndef STARLOAD_COPY_LARGE_OBJECTS_H
#define STARLOAD_COPY_LARGE_OBJECTS_H

#include "copy/plan.h"

extern List *large_objects_in_use(const CopyPlan *plan, List *tables);
extern void large_objects_check(const CopyPlan *plan, List *existing);
extern List *large_objects_copy(const CopyPlan *plan, List *replaced);
extern void large_objects_remove_orphans(const CopyPlan *plan,
										 List *candidates);

#endif /* STARLOAD_COPY_LARGE_OBJECTS_H */
