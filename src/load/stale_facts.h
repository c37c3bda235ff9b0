/*
 * stale_facts.h
 *	  Finding the facts whose time is outside the version that they reference.
 */
#ifndef STARLOAD_LOAD_STALE_FACTS_H
#define STARLOAD_LOAD_STALE_FACTS_H

#include "batch/spool.h"
#include "join/join.h"
#include "load/rekey_plan.h"

/* The columns of a fact; the locator may be several. */
enum
{
	FACT_SURROGATE,
	FACT_TIME,
	FACT_LOCATOR
};

typedef struct StaleFacts
{
	RowLayout layout; /* the member's business key, then the fact's columns */
	Spool *rows;

	/* A read of the dimension's versions: key, surrogate, start and end. */
	TableRead *members;
} StaleFacts;

extern StaleFacts *find_stale_facts(const RekeySpec *spec,
									const RekeyColumn *plan, List *locator,
									JoinMemory *memory, Progress *progress);

#endif /* STARLOAD_LOAD_STALE_FACTS_H */
