/*
 * import.h
 *	  Loading files as they are, into a table or as a function's rows.
 */
#ifndef STARLOAD_LOAD_IMPORT_H
#define STARLOAD_LOAD_IMPORT_H

#include "utils/tuplestore.h"

#include "load/spec.h"

typedef enum ImportExisting
{
	IMPORT_ERROR,
	IMPORT_APPEND,
	IMPORT_RELOAD
} ImportExisting;

typedef struct ImportRequest
{
	const char *target;
	ImportExisting if_exists;
	int jobs;		/* 0 for the default */
	LoadSpec *load; /* of kind LOAD_IMPORT, with no target yet */
} ImportRequest;

/* Returns a List of FileTally. */
extern List *import_files(const ImportRequest *request);
extern void read_files(const char *path, Jsonb *parse, TupleDesc desc,
					   Tuplestorestate *rows);

#endif /* STARLOAD_LOAD_IMPORT_H */
