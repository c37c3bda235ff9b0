/*
 * version_span.h
 *	  SQL for the versions of a member that matter in a span of time.
 */
#ifndef STARLOAD_JOIN_VERSION_SPAN_H
#define STARLOAD_JOIN_VERSION_SPAN_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

/* Times are of "type", as int64; the extremes stand for the infinities. */
typedef struct VersionSpan
{
	AttrNumber from; /* InvalidAttrNumber if every row matters */
	AttrNumber to;
	Oid type;
	int64 open_from; /* any end from here on counts as open */
	int64 since;
	int64 until;
	bool needs_ended;	   /* would the open version alone not do? */
	bool ignores_overlaps; /* may an older one that still holds be missed? */
} VersionSpan;

/* What a table's indexes offer to find a member's versions by. */
typedef struct VersionIndexes
{
	bool has_all;	 /* does one lead with a part of the key, for all rows? */
	bool by_start;	 /* does one have the key and then the start? */
	char *predicate; /* SQL on "t" of a partial unique index on the key */
} VersionIndexes;

extern VersionIndexes version_indexes(Oid relid, List *key,
									  const VersionSpan *span);
extern char *version_span_join(Oid relid, const VersionSpan *span,
							   const char *keys, const char *columns,
							   const char *member_rows);
extern char *version_span_is_covered(Oid relid, const VersionSpan *span);

#endif /* STARLOAD_JOIN_VERSION_SPAN_H */
