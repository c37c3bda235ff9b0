/*
 * target_rows.h
 *	  Naming some rows of a table, by a condition or by their TIDs.
 */
#ifndef STARLOAD_WRITE_TARGET_ROWS_H
#define STARLOAD_WRITE_TARGET_ROWS_H

#include "base/command.h"

/*
 * Rows of a table and its descendants.  The condition must hold for every
 * listed row, and then serves only to skip partitions.
 */
typedef struct TargetRows
{
	Oid relid;
	const char *condition; /* SQL that calls the table t; "true" for all */
	const TidList *tids;   /* only these, each listed once; or NULL */
} TargetRows;

extern void plan_fetching_rows(Statement *statement, Oid relid,
							   const TidList *tids);
extern Statement *target_rows_statement(const TargetRows *rows,
										const char *head);
extern int64 target_rows_count(const TargetRows *rows, bool latest);

#endif /* STARLOAD_WRITE_TARGET_ROWS_H */
