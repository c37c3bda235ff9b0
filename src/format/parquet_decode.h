/*
 * parquet_decode.h
 *	  Decoding the levels and values in a Parquet page.
 *
 * All functions return false if the bytes are not valid.  The bytes must be
 * in a PageBuffer, since a few past their end may be loaded.
 */
#ifndef STARLOAD_FORMAT_PARQUET_DECODE_H
#define STARLOAD_FORMAT_PARQUET_DECODE_H

#include "port/pg_bswap.h"

#include "format/parquet.h"
#include "format/parquet_buffer.h"

/* The most that one call decodes. */
#define DECODE_BATCH 256

typedef struct ByteRange
{
	const char *next;
	const char *end;
} ByteRange;

/* A value as it is stored.  A float is given as its bits. */
typedef struct StoredValue
{
	union
	{
		int64 integer;
		const char *data; /* of a byte array or an INT96 */
	};
	int length;
} StoredValue;

/* Small integers, in runs that are repeats of one or are packed in bits. */
typedef struct RunDecoder
{
	ByteRange bytes;
	int width;
	uint64 left; /* in this run */
	uint32 repeated;
	const char *packed; /* NULL in a run of repeats */
	uint64 bit;
} RunDecoder;

/* Integers as packed differences, in blocks that are cut into miniblocks. */
typedef struct DeltaDecoder
{
	ByteRange bytes;
	uint64 miniblocks; /* in a block */
	uint64 miniblock_values;
	uint64 unopened; /* values in the miniblocks to come */
	uint64 last;
	uint64 least_delta;
	ByteRange widths; /* of this block's miniblocks to come */
	int width;
	uint64 left; /* in this miniblock */
	const char *packed;
	uint64 bit;
} DeltaDecoder;

/* Set type and pool, and zero the rest.  It then serves page after page. */
typedef struct ValueDecoder
{
	const ParquetType *type;
	BufferPool *pool;

	const char *dictionary; /* NULL if the column chunk has none */
	uint32 dictionary_count;
	PageBuffer offsets; /* of the dictionary's byte arrays */

	ParquetEncoding encoding;
	ByteRange bytes;
	uint64 bit; /* the next plain boolean */
	RunDecoder runs;
	DeltaDecoder deltas; /* values, or the lengths of byte arrays */
	DeltaDecoder prefixes;
	int previous_length;
	PageBuffer work; /* the previous value, or the streams joined again */
} ValueDecoder;

extern bool take_bytes(ByteRange *bytes, uint64 length, ByteRange *taken);
extern bool take_counted_bytes(ByteRange *bytes, ByteRange *taken);

extern void runs_start(RunDecoder *runs, ByteRange bytes, int width);
extern bool runs_decode(RunDecoder *runs, uint32 *out, int count);

extern bool decoder_knows(const ParquetType *type, ParquetEncoding encoding);
extern bool decoder_set_dictionary(ValueDecoder *decoder, ByteRange bytes,
								   int count);
extern bool decoder_start(ValueDecoder *decoder, ParquetEncoding encoding,
						  ByteRange bytes);
extern bool decoder_decode(ValueDecoder *decoder, StoredValue *out, int count);

/* Parquet's numbers are little-endian, and not aligned. */
static inline uint32
load_uint32(const char *bytes)
{
	uint32 word;

	memcpy(&word, bytes, sizeof(word));
	return pg_bswap32(pg_ntoh32(word));
}

static inline uint64
load_uint64(const char *bytes)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return pg_bswap64(pg_ntoh64(word));
}

#endif /* STARLOAD_FORMAT_PARQUET_DECODE_H */
