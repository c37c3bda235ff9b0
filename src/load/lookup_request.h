/*
 * lookup_request.h
 *	  The "lookups" argument, parsed.
 */
#ifndef STARLOAD_LOAD_LOOKUP_REQUEST_H
#define STARLOAD_LOAD_LOOKUP_REQUEST_H

#include "fkey/foreign_key.h"
#include "load/spec.h"

/* What a column with a version's surrogate stands for in a business key. */
typedef enum Identity
{
	IDENTITY_UNSAID,
	IDENTITY_MEMBER,
	IDENTITY_VERSION
} Identity;

/* How one column is to be filled.  Text is as the user gave it, or NULL. */
typedef struct LookupRequest
{
	AttrNumber column;
	bool off;				/* leave it to its default */
	Oid dimension;			/* as given, or else the foreign key's parent */
	const ForeignKey *key;	/* the column's, if it references the dimension */
	const char *surrogate;	/* the dimension's column to copy */
	const char *sources;	/* the short form */
	List *match_columns;	/* the long form: the dimension's columns, */
	List *match_sources;	/* and the source's */
	const char *member_key; /* the "key" of the dimension's own load */
	const char *validity;
	bool own_validity; /* is that the entry's? */
	Jsonb *history;
	Identity identity;
	bool takes_last; /* does a closed member give its last version? */
	const char *event_time;
	bool time_is_whole; /* for a rekey: has the fact lost nothing of it? */
	OnMissing on_missing;
	bool own_policy; /* is on_missing the entry's, and not the call's? */
	int64 unknown_key;
} LookupRequest;

extern List *lookup_requests_parse(const LoadSpec *spec, Relation target,
								   List *foreign_keys);
extern List *lookup_requests_all(const LoadSpec *spec, Relation target);
extern LookupRequest *lookup_request_default(const LoadSpec *spec,
											 const ForeignKey *key);

#endif /* STARLOAD_LOAD_LOOKUP_REQUEST_H */
