/*
 * table_read.h
 *	  Reading the rows of a target or parent that have the wanted keys.
 */
#ifndef STARLOAD_JOIN_TABLE_READ_H
#define STARLOAD_JOIN_TABLE_READ_H

#include "base/statement.h"
#include "batch/batch.h"
#include "join/partition_filter.h"
#include "join/read_query.h"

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

	/* Set by table_read_run(): has it left no row of the table out? */
	bool gave_every_row;

	/* Private */
	MemoryContext context;
	bool keys_prune; /* does a key tell its partition? */
	Statement *whole;
	Tuplestorestate *wanted;
	TupleDesc wanted_desc;
	List *null_patterns;
} TableRead;

extern TableRead *table_read_create(const TableReadSpec *spec);
extern void table_read_want(TableRead *read, const Datum *values,
							const bool *nulls, const RowLayout *layout,
							const int *key_columns);
extern void table_read_want_between(TableRead *read, int64 least,
									int64 greatest);
extern void table_read_want_all(TableRead *read);
extern void table_read_run(TableRead *read, BatchCallback callback, void *arg);

#endif /* STARLOAD_JOIN_TABLE_READ_H */
