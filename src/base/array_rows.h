/*
 * array_rows.h
 *	  Passing a statement's attached rows as array parameters.
 */
#ifndef STARLOAD_BASE_ARRAY_ROWS_H
#define STARLOAD_BASE_ARRAY_ROWS_H

#include "nodes/params.h"
#include "utils/queryenvironment.h"

extern char *array_rows_clause(EphemeralNamedRelation rows);
extern ParamListInfo array_rows_read(EphemeralNamedRelation rows,
									 Size max_bytes, bool *more);

#endif /* STARLOAD_BASE_ARRAY_ROWS_H */
