/*
 * rekey_plan.h
 *	  Which columns of a fact table are rekeyed, and by what.
 */
#ifndef STARLOAD_LOAD_REKEY_PLAN_H
#define STARLOAD_LOAD_REKEY_PLAN_H

#include "load/lookup_request.h"
#include "load/validity.h"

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

typedef struct RekeyColumn
{
	const LookupRequest *request;
	AttrNumber column; /* the fact's */
	AttrNumber time;   /* the fact's too: a time, or a key of the calendar */

	AttrNumber surrogate; /* the dimension's, */
	List *key;			  /* and its business key */
	char *key_names;
	const char *members; /* SQL for the rows that have that key, or NULL */
	Validity *validity;

	Oid calendar;			/* InvalidOid if the fact holds the time itself */
	List *calendar_columns; /* its key, and the time */
} RekeyColumn;

extern List *rekey_plan(Relation target, List *requests, Oid only_dimension);

#endif /* STARLOAD_LOAD_REKEY_PLAN_H */
