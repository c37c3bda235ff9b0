/*
 * remote_source.h
 *	  The rows of a table, view or query on another server, read once.
 *
 * A column has its own type if that is built in and travels in binary, and
 * is text otherwise, for the target column's type to parse.  The snapshot
 * given to read() is ignored: the connection has its own.  A connection reads
 * one source at a time.
 */
#ifndef STARLOAD_SOURCE_REMOTE_SOURCE_H
#define STARLOAD_SOURCE_REMOTE_SOURCE_H

#include "connect/connection.h"
#include "source/source.h"

/* A name or one read-only query, as the user wrote it. */
extern RowSource *remote_source_open(Connection *connection, const char *text);

/* A generated SELECT.  Its number of rows is not estimated. */
extern RowSource *remote_source_select(Connection *connection, const char *sql,
									   const char *label);

/* The ResultColumns of such a source, with the types that they have there. */
extern List *remote_source_columns(const RowSource *source);

#endif /* STARLOAD_SOURCE_REMOTE_SOURCE_H */
