/*
 * compress.c
 *	  Compressing the pieces of a file independently of each other.
 *
 * Any process can compress any piece, and the results are laid end to end.  A
 * zstd file is a series of frames.  A gzip file is a single member, since
 * some readers stop after the first: each piece is a run of deflate blocks
 * that ends on a byte boundary, and the trailer adds the final block.
 *
 * Both use their fastest level, so that they keep up with the scan and the
 * disk.
 */
#include "postgres.h"

#include <zlib.h>
#include <zstd.h>

#include "miscadmin.h"

#include "format/compress.h"

#define LEVEL 1

/* The most that is compressed between checks for a cancel. */
#define STEP (2 * 1024 * 1024)

/* deflateBound() does not count the empty block of a Z_SYNC_FLUSH. */
#define FLUSH_BYTES 16

const char *const compression_names[] = {"none",   "gzip", "zstd",
										 "snappy", "lz4",  NULL};

struct Compressor
{
	Compression method;
	z_stream gzip;
	ZSTD_CCtx *zstd;
	MemoryContextCallback cleanup;
};

/* Both libraries use malloc(), and accept a state that was never set up. */
static void
free_library_state(void *arg)
{
	Compressor *compressor = arg;

	deflateEnd(&compressor->gzip);
	ZSTD_freeCCtx(compressor->zstd);
}

/* The result lives as long as the current memory context. */
Compressor *
compressor_create(Compression method)
{
	Compressor *compressor = palloc0(sizeof(Compressor));
	bool ready;

	compressor->method = method;
	compressor->cleanup.func = free_library_state;
	compressor->cleanup.arg = compressor;
	MemoryContextRegisterResetCallback(CurrentMemoryContext,
									   &compressor->cleanup);

	if (method == COMPRESSION_GZIP)
		ready = deflateInit2(&compressor->gzip, LEVEL, Z_DEFLATED, -MAX_WBITS,
							 8, Z_DEFAULT_STRATEGY) == Z_OK;
	else
		ready = (compressor->zstd = ZSTD_createCCtx()) != NULL;
	if (!ready)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed to start compression."));
	return compressor;
}

static void
append_deflate_blocks(z_stream *stream, const char *data, int length,
					  StringInfo out)
{
	int room;

	deflateReset(stream);
	room = (int) deflateBound(stream, length) + FLUSH_BYTES;
	enlargeStringInfo(out, room);
	stream->next_in = (Bytef *) data;
	stream->avail_in = length;
	stream->next_out = (Bytef *) out->data + out->len;
	stream->avail_out = room;
	if (deflate(stream, Z_SYNC_FLUSH) != Z_OK || stream->avail_out == 0)
		elog(ERROR, "could not compress with gzip");
	out->len += room - stream->avail_out;
}

static void
append_zstd_frame(ZSTD_CCtx *context, const char *data, int length,
				  StringInfo out)
{
	size_t size = ZSTD_compressBound(length);

	enlargeStringInfo(out, (int) size);
	size = ZSTD_compressCCtx(context, out->data + out->len, size, data, length,
							 LEVEL);
	if (ZSTD_isError(size))
		elog(ERROR, "could not compress with zstd: %s",
			 ZSTD_getErrorName(size));
	out->len += (int) size;
}

/* Append a piece to out.  Add the result to its file's sum, in order. */
ContentSum
compress_piece(Compressor *compressor, const char *data, int length,
			   bool begins_file, StringInfo out)
{
	/* RFC 1952: deflate, no name or time, fastest level, made on Unix */
	static const char gzip_header[] = "\x1f\x8b\x08\0\0\0\0\0\x04\x03";
	ContentSum sum = {0};

	if (compressor->method == COMPRESSION_GZIP && begins_file)
		appendBinaryStringInfo(out, gzip_header, sizeof(gzip_header) - 1);

	/* Even an empty zstd file needs one frame. */
	do
	{
		int step = Min(length, STEP);

		CHECK_FOR_INTERRUPTS();
		if (compressor->method == COMPRESSION_GZIP)
		{
			append_deflate_blocks(&compressor->gzip, data, step, out);
			sum.crc = crc32(sum.crc, (const Bytef *) data, step);
			sum.length += step;
		}
		else
			append_zstd_frame(compressor->zstd, data, step, out);
		data += step;
		length -= step;
	} while (length > 0);
	return sum;
}

void
content_sum_add(ContentSum *sum, ContentSum piece)
{
	if (piece.length == 0)
		return;
	sum->crc = crc32_combine(sum->crc, piece.crc, piece.length);
	sum->length += piece.length;
}

static void
append_little_endian(StringInfo out, uint32 value)
{
	for (int shift = 0; shift < 32; shift += 8)
		appendStringInfoChar(out, (char) (value >> shift));
}

/* Append what ends a gzip file.  A zstd file needs nothing. */
void
gzip_trailer(ContentSum sum, StringInfo out)
{
	static const char final_empty_block[] = {0x03, 0x00};

	appendBinaryStringInfo(out, final_empty_block, sizeof(final_empty_block));
	append_little_endian(out, sum.crc);
	append_little_endian(out, sum.length);
}
