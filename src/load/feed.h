/*
 * feed.h
 *	  What a plan says about deletes, absent rows, older rows and nulls.
 */
#ifndef STARLOAD_LOAD_FEED_H
#define STARLOAD_LOAD_FEED_H

#include "access/attnum.h"
#include "nodes/pg_list.h"
#include "utils/sortsupport.h"

#define NO_COLUMN (-1)

/* A column of ignore_nulls. */
typedef struct SparseColumn
{
	int column;

	/*
	 * Not null if the value was taken over from an earlier row of the key.  It
	 * is then that row's value of "newer", if the load has one.
	 */
	int origin_column;
} SparseColumn;

/* Columns are those of the staged row. */
typedef struct Feed
{
	int deleted_column; /* deleted_when, or NO_COLUMN */
	int newer_column;	/* or NO_COLUMN */
	SortSupport newer_order;
	List *sparse; /* SparseColumn */

	/* At most one of these is set. */
	const char *scope_condition; /* SQL on the table "t" */
	List *scope_columns;
} Feed;

/* Does deleted_when hold for this staged row? */
static inline bool
feed_row_deletes(const Feed *feed, const Datum *values, const bool *nulls)
{
	int column = feed->deleted_column;

	return column != NO_COLUMN && !nulls[column] &&
		   DatumGetBool(values[column]);
}

/* NULL unless ignore_nulls lists the column. */
static inline const SparseColumn *
feed_sparse_column(const Feed *feed, int column)
{
	for (int i = 0; i < list_length(feed->sparse); i++)
		if (((SparseColumn *) list_nth(feed->sparse, i))->column == column)
			return list_nth(feed->sparse, i);
	return NULL;
}

#endif /* STARLOAD_LOAD_FEED_H */
