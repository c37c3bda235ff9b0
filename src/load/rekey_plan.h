/*
 * rekey_plan.h
 *	  Which columns of a fact table are rekeyed, and by what.
 */
#ifndef STARLOAD_LOAD_REKEY_PLAN_H
#define STARLOAD_LOAD_REKEY_PLAN_H

#include "load/lookup_request.h"
#include "load/validity.h"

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
