/*
 * triggers.h
 *	  Switching off triggers and rules for the length of a reload.
 */
#ifndef STARLOAD_COPY_TRIGGERS_H
#define STARLOAD_COPY_TRIGGERS_H

#include "copy/plan.h"

/* A trigger or a rule. */
typedef struct Suspended
{
	Oid table;
	Oid trigger; /* InvalidOid for a rule */
	const char *name;
	char enabled; /* how it was */
} Suspended;

extern List *triggers_to_skip(const CopyPlan *plan, bool truncates,
							  bool *any_fires);
extern void triggers_switch(List *suspended, bool on);

#endif /* STARLOAD_COPY_TRIGGERS_H */
