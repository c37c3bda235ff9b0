/*
 * parquet_footer.h
 *	  Reading a Parquet file's footer, one row group at a time.
 */
#ifndef STARLOAD_FORMAT_PARQUET_FOOTER_H
#define STARLOAD_FORMAT_PARQUET_FOOTER_H

#include "format/parquet_schema.h"

/* Where one field's data is in one row group. */
typedef struct ChunkLocation
{
	bool is_elsewhere; /* encrypted, or in another file */
	ParquetPhysical physical;
	ParquetCodec codec;
	int64 entries;
	int64 start;
} ChunkLocation;

typedef struct FileFooter
{
	FileSchema schema;
	char *types; /* the value of PARQUET_TYPES_KEY, or NULL */
	char *arrow; /* and that of ARROW_SCHEMA_KEY */
	int64 rows;
	int64 start; /* the pages end here */

	ThriftReader groups; /* at the next row group */
	int64 groups_left;

	/* The current row group. */
	int64 group_rows;
	ChunkLocation *chunks; /* one for each field */
} FileFooter;

extern void parquet_open_footer(FileFooter *footer, const ReaderInput *input);
extern bool parquet_next_row_group(FileFooter *footer);

#endif /* STARLOAD_FORMAT_PARQUET_FOOTER_H */
