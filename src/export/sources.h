/*
 * sources.h
 *	  What an export reads: one source or a list of tables, here or on a
 *	  server.
 */
#ifndef STARLOAD_EXPORT_SOURCES_H
#define STARLOAD_EXPORT_SOURCES_H

#include "connect/connection.h"
#include "schema/table.h"
#include "source/source.h"

typedef struct ExportSource
{
	RowSource *rows;
	List *types; /* C strings: each column's SQL type where it comes from */
} ExportSource;

/* remote is NULL for this database. */
extern List *export_tables(Connection *remote, const char *list);
extern char *export_table_text(const Table *table);
extern ExportSource export_source_open(Connection *remote, const char *text,
									   int jobs);

#endif /* STARLOAD_EXPORT_SOURCES_H */
