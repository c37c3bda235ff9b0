/*
 * rekey.h
 *	  Pointing loaded facts at the versions that held at their times.
 */
#ifndef STARLOAD_LOAD_REKEY_H
#define STARLOAD_LOAD_REKEY_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

typedef struct RekeySpec
{
	Oid target;
	const char *event_time;
	Jsonb *lookups; /* may be NULL */
	List *requests; /* LookupRequests, in place of those two; or NIL */
	bool dry_run;

	/*
	 * If set, only the columns that reference this dimension, and at least the
	 * members that have a version with a surrogate in this range.  A load's
	 * first_key and last_key so give the members to which it added versions.
	 */
	Oid dimension;
	int64 first_key;
	int64 last_key;
} RekeySpec;

typedef struct RekeyResult
{
	char *column_name;
	int64 updated;
} RekeyResult;

/* Each returns a RekeyResult for each column.  The second takes no locks. */
extern List *rekey_table(const RekeySpec *spec);
extern List *rekey_run(const RekeySpec *spec);

#endif /* STARLOAD_LOAD_REKEY_H */
