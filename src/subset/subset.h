/*
 * subset.h
 *	  The rows that a filter keeps, with those that foreign keys add.
 */
#ifndef STARLOAD_SUBSET_SUBSET_H
#define STARLOAD_SUBSET_SUBSET_H

#include "utils/snapshot.h"

#include "schema/table_set.h"
#include "subset/row_set.h"

/* A table without its inheritance children, or a whole partitioned table. */
typedef struct SubsetTable
{
	Table *table;
	List *members;		/* Table: itself, and its partitions */
	List *foreign_keys; /* TableConstraint: those of all members */
	const char *from;	/* the FROM item that the filter is written for */

	/* The result.  With neither rows nor a condition, all rows are kept. */
	RowSet *rows;
	const char *condition;
	int64 pulled_in; /* rows that are kept only because they are referenced */
} SubsetTable;

typedef struct SubsetSpec
{
	Connection *source;
	Snapshot snapshot;	/* for a local source */
	List *tables;		/* SubsetTable, parents first */
	const char *filter; /* one expression, in parentheses */
	Follow follow;
} SubsetSpec;

extern bool subset_filters_table(const Table *table);
extern void subset_choose(const SubsetSpec *spec);

#endif /* STARLOAD_SUBSET_SUBSET_H */
