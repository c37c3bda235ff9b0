/*
 * copy.h
 *	  copy_tables: a set of tables, with their definitions and rows.
 */
#ifndef STARLOAD_COPY_COPY_H
#define STARLOAD_COPY_COPY_H

#include "copy/plan.h"

extern const char *const copy_if_exists_words[];

/* The outcome for one table, or one partition or inheritance tree. */
typedef struct CopyResult
{
	int step;
	const char *source;
	const char *target;
	int64 rows;
	int64 pulled_in;
	int64 microseconds;
} CopyResult;

/* Returns a List of CopyResult, parents first. */
extern List *copy_tables(const CopySpec *spec);

#endif /* STARLOAD_COPY_COPY_H */
