/*
 * subset_spec.h
 *	  The tables of a subset, and the rows that each keeps.
 */
#ifndef STARLOAD_SUBSET_SUBSET_SPEC_H
#define STARLOAD_SUBSET_SUBSET_SPEC_H

#include "utils/snapshot.h"

#include "schema/table_set.h"
#include "subset/row_set.h"

/* A table without its inheritance children, or a whole partitioned table. */
typedef struct SubsetTable
{
	int number; /* its index in SubsetSpec.tables */
	Table *table;
	List *members;		/* Table: itself, and its partitions */
	const char *from;	/* the FROM item that conditions are written for */
	const char *filter; /* one expression, in parentheses, or NULL */

	/* The result.  With neither rows nor a condition, all rows are kept. */
	RowSet *rows;
	const char *condition;
	int64 pulled_in; /* rows that are kept only because they are referenced */
	List *parts;	 /* SubsetPart, if some of the rows lose a cut key */
} SubsetTable;

/* Those of a table's rows in which the same columns become NULL. */
typedef struct SubsetPart
{
	RowSet *rows;
	List *nulled; /* Column */
} SubsetPart;

typedef struct SubsetSpec
{
	Connection *source;
	Snapshot snapshot;	 /* for a local source */
	const TableSet *set; /* with each "where" of its edits in parentheses */
	List *tables;		 /* SubsetTable, parents first */
	Follow follow;
} SubsetSpec;

/* Does the table keep all of its rows? */
static inline bool
subset_is_whole(const SubsetTable *subset)
{
	return subset->table->root->extra;
}

/* Does the walk start from the rows that pass the table's filter? */
static inline bool
subset_is_start(const SubsetTable *subset)
{
	return subset->filter != NULL &&
		   subset->table->root->reason == REASON_NAMED;
}

#endif /* STARLOAD_SUBSET_SUBSET_SPEC_H */
