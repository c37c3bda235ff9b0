/*
 * read_query.h
 *	  The queries that read a target or parent.
 */
#ifndef STARLOAD_JOIN_READ_QUERY_H
#define STARLOAD_JOIN_READ_QUERY_H

#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "batch/batch.h"
#include "join/version_span.h"

/* Column numbers from here on stand for the entries of "joined". */
#define FIRST_JOINED_COLUMN 10000

typedef struct JoinedColumn
{
	const char *sql;
	RowColumn type;
} JoinedColumn;

typedef struct TableReadSpec
{
	Oid relid;
	List *columns; /* attribute numbers, the key's first; system ones too */
	int nkeys;
	bool only;			   /* leave out inheritance children */
	const char *condition; /* SQL on the table "t", or NULL */
	const char *order_by;  /* the same */
	bool all_rows;		   /* read rows whose key nobody wants, too */
	bool as_owner;		   /* as a foreign key trigger reads */
	bool lock_rows;		   /* FOR KEY SHARE */
	Snapshot snapshot;	   /* NULL for the latest */
	const char *joins;	   /* SQL that joins at most one row to "t", or NULL */
	List *joined;		   /* JoinedColumn: what is read through it */
	VersionSpan span;	   /* of a history; may be set until the read runs */
} TableReadSpec;

extern RowLayout read_query_layout(const TableReadSpec *spec, Relation table);
extern char *read_query_member_rows(const TableReadSpec *spec,
									const RowLayout *layout);
extern char *read_query_whole(const TableReadSpec *spec);
extern char *read_query_wanted(const TableReadSpec *spec,
							   const RowLayout *layout, uint32 null_pattern,
							   const char *condition);
extern char *read_query_span(const TableReadSpec *spec,
							 const RowLayout *layout);
extern char *read_query_unmatched(const TableReadSpec *spec,
								  const RowLayout *layout,
								  const char *condition);

#endif /* STARLOAD_JOIN_READ_QUERY_H */
