/*
 * load_source.h
 *	  Opening a load's source, which is a table, a query or files.
 */
#ifndef STARLOAD_LOAD_LOAD_SOURCE_H
#define STARLOAD_LOAD_LOAD_SOURCE_H

#include "connect/connection.h"
#include "load/spec.h"
#include "source/file_source.h"

extern void load_request_columns(const LoadSpec *spec, FileRequest *request);
extern RowSource *load_source_open(const LoadSpec *spec, const char *text,
								   Connection *remote);

#endif /* STARLOAD_LOAD_LOAD_SOURCE_H */
