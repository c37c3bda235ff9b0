/*
 * table_read.h
 *	  Reading the rows of a target or parent that have the wanted keys.
 */
#ifndef STARLOAD_JOIN_TABLE_READ_H
#define STARLOAD_JOIN_TABLE_READ_H

#include "base/statement.h"
#include "batch/batch.h"
#include "join/partition_filter.h"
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

typedef struct TableRead
{
	TableReadSpec spec;
	RowLayout layout;
	int *key_columns;
	int64 table_rows; /* an estimate; 0 while there is a filter */

	/* Set while the wanted keys lie in few of the table's partitions. */
	PartitionFilter *filter;

	/* Are the wanted keys so few that it pays to ask for just those? */
	bool selective;
	int64 nwanted;

	/* Does the reader pass over an unwanted row at little cost? */
	bool skims;

	/* Private */
	MemoryContext context;
	Statement *whole;
	Tuplestorestate *wanted;
	TupleDesc wanted_desc;
	List *null_patterns;
} TableRead;

extern TableRead *table_read_create(const TableReadSpec *spec);
extern void table_read_want(TableRead *read, const Datum *values,
							const bool *nulls, const RowLayout *layout,
							const int *key_columns);
extern void table_read_want_all(TableRead *read);
extern void table_read_run(TableRead *read, BatchCallback callback, void *arg);
extern char *column_reference(Oid relid, AttrNumber column);

#endif /* STARLOAD_JOIN_TABLE_READ_H */
