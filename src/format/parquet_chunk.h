/*
 * parquet_chunk.h
 *	  Writing one column of a row group as pages.
 */
#ifndef STARLOAD_FORMAT_PARQUET_CHUNK_H
#define STARLOAD_FORMAT_PARQUET_CHUNK_H

#include "format/parquet_codec.h"
#include "format/parquet_statistics.h"

typedef struct PageWriter
{
	ParquetCodec codec;
	CodecState *codec_state;
	StringInfoData page; /* without its header */
	StringInfoData compressed;
} PageWriter;

/* What the footer says about a chunk.  It holds no pointer. */
typedef struct ChunkSummary
{
	ParquetEncoding encoding;
	int entries;
	int dictionary_bytes; /* as stored, with the page's header */
	int stored_bytes;	  /* of all pages */
	int64 uncompressed_bytes;
	ChunkStatistics statistics;
} ChunkSummary;

extern void chunk_write(PageWriter *writer, const ColumnValues *from,
						ChunkSummary *summary, StringInfo out);

#endif /* STARLOAD_FORMAT_PARQUET_CHUNK_H */
