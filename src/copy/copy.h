/*
 * copy.h
 *	  copy_tables: a set of tables, with their definitions and rows.
 */
#ifndef STARLOAD_COPY_COPY_H
#define STARLOAD_COPY_COPY_H

#include "utils/jsonb.h"

#include "schema/table_set.h"

/* In the order of if_exists_words. */
typedef enum IfExists
{
	EXISTS_ERROR,
	EXISTS_REPLACE,
	EXISTS_RELOAD
} IfExists;

extern const char *const copy_if_exists_words[];

/* Pointers hold the SQL argument of the same name, or NULL. */
typedef struct CopySpec
{
	const char *tables;
	const char *target_schema; /* parsed */
	Follow follow;
	IfExists if_exists;
	const char *filter;
	const char *whole;
	Jsonb *mask;
	const char *server;
	int jobs; /* 0 to choose */
	bool dry_run;
} CopySpec;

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
