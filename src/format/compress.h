/*
 * compress.h
 *	  Compressing the pieces of a file independently of each other.
 */
#ifndef STARLOAD_FORMAT_COMPRESS_H
#define STARLOAD_FORMAT_COMPRESS_H

#include "lib/stringinfo.h"

typedef enum Compression
{
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
	COMPRESSION_SNAPPY, /* this and the next only for Parquet's pages */
	COMPRESSION_LZ4
} Compression;

/* The words for those values, ending with NULL. */
extern const char *const compression_names[];

typedef struct Compressor Compressor;

/* What a gzip file's trailer says about its contents. */
typedef struct ContentSum
{
	uint32 crc;
	uint32 length; /* modulo 2^32 */
} ContentSum;

extern Compressor *compressor_create(Compression method);
extern ContentSum compress_piece(Compressor *compressor, const char *data,
								 int length, bool begins_file, StringInfo out);
extern void content_sum_add(ContentSum *sum, ContentSum piece);
extern void gzip_trailer(ContentSum sum, StringInfo out);

#endif /* STARLOAD_FORMAT_COMPRESS_H */
