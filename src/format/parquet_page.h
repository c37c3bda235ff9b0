/*
 * parquet_page.h
 *	  Stepping through the pages of a Parquet column chunk.
 */
#ifndef STARLOAD_FORMAT_PARQUET_PAGE_H
#define STARLOAD_FORMAT_PARQUET_PAGE_H

#include "format/parquet_codec.h"
#include "format/parquet_decode.h"
#include "format/parquet_footer.h"

/* What the columns of a file share. */
typedef struct PageSource
{
	const ReaderInput *input;
	int64 end; /* of the pages */
	BufferPool *pool;
	CodecState *codecs;
	PageBuffer compressed;
} PageSource;

/* Set source and field, and zero the rest. */
typedef struct PageCursor
{
	PageSource *source;
	const SchemaField *field;

	ParquetCodec codec;
	int64 position;		 /* of the next page */
	int64 chunk_entries; /* those that are left, this page's included */
	int page_entries;
	PageBuffer page;
	PageBuffer dictionary;
	RunDecoder repetitions;
	RunDecoder definitions;
	ValueDecoder values;
} PageCursor;

extern void column_damaged(const PageCursor *cursor, const char *problem)
	__attribute__((noreturn));
extern void pages_start(PageCursor *cursor, const ChunkLocation *chunk);
extern int pages_read_levels(PageCursor *cursor, uint32 *repetitions,
							 uint32 *definitions, int most);
extern void pages_read_values(PageCursor *cursor, StoredValue *out, int count);

#endif /* STARLOAD_FORMAT_PARQUET_PAGE_H */
