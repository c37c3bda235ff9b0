/*
 * parquet_arrow.h
 *	  The durations in a Parquet file that Arrow wrote.
 */
#ifndef STARLOAD_FORMAT_PARQUET_ARROW_H
#define STARLOAD_FORMAT_PARQUET_ARROW_H

#include "format/parquet_schema.h"

#define ARROW_SCHEMA_KEY "ARROW:schema"

extern void arrow_find_durations(FileSchema *schema, const char *base64);

#endif /* STARLOAD_FORMAT_PARQUET_ARROW_H */
