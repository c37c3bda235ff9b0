/*
 * reload.h
 *	  Emptying the targets that are kept, ready for their new rows.
 */
#ifndef STARLOAD_COPY_RELOAD_H
#define STARLOAD_COPY_RELOAD_H

#include "copy/plan.h"

typedef struct Reload
{
	List *transfers; /* those whose targets are kept */
	List *tables;	 /* OIDs of the targets and their partitions */
	List *keys;		 /* OIDs of the suspended keys, as they were declared */
	List *suspended; /* Suspended */
	bool truncates;
	bool in_order; /* must each table be complete before the next begins? */
} Reload;

extern Reload *reload_plan(const CopyPlan *plan);
extern void reload_begin(const CopyPlan *plan, Reload *reload);
extern List *reload_keys_to_check(const Reload *reload);
extern void reload_end(const Reload *reload);

#endif /* STARLOAD_COPY_RELOAD_H */
