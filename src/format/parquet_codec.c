/*
 * parquet_codec.c
 *	  Compressing and decompressing Parquet's pages.
 *
 * A page is compressed whole, and its header gives both of its sizes.
 */
#include "postgres.h"

#include <lz4.h>
#include <snappy-c.h>
#include <zlib.h>
#include <zstd.h>

#include "format/parquet_codec.h"

/* The fastest, so that compression keeps up with the scan and the disk. */
#define LEVEL 1

/* How zlib is asked for gzip's framing, and for that or its own. */
#define GZIP_WINDOW (MAX_WBITS + 16)
#define GZIP_OR_ZLIB_WINDOW (MAX_WBITS + 32)
#define GZIP_MEMORY_LEVEL 8

/* The most bytes that one compressed byte can stand for. */
#define SNAPPY_MAX_RATIO 22
#define LZ4_MAX_RATIO 255
#define GZIP_MAX_RATIO 1032
#define ZSTD_MAX_RATIO 32768

/* Each part is set up when first needed. */
struct CodecState
{
	z_stream deflater;
	z_stream inflater;
	ZSTD_CCtx *zstd_compressor;
	ZSTD_DCtx *zstd_decompressor;
	MemoryContextCallback cleanup;
};

/* Both libraries use malloc(), and accept a state that was never set up. */
static void
free_codec_state(void *arg)
{
	CodecState *state = arg;

	deflateEnd(&state->deflater);
	inflateEnd(&state->inflater);
	ZSTD_freeCCtx(state->zstd_compressor);
	ZSTD_freeDCtx(state->zstd_decompressor);
}

/* The result lives as long as the current memory context. */
CodecState *
codec_state_create(void)
{
	CodecState *state = palloc0(sizeof(CodecState));

	state->cleanup.func = free_codec_state;
	state->cleanup.arg = state;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &state->cleanup);
	return state;
}

/* With valid arguments, the libraries fail for no other reason. */
static void
require_memory(bool succeeded)
{
	if (!succeeded)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed in a compression library."));
}

static char *
make_room(StringInfo out, Size room)
{
	enlargeStringInfo(out, (int) Min(room, PG_INT32_MAX));
	return out->data + out->len;
}

static Size
compress_gzip(z_stream *stream, const char *data, int length, StringInfo out)
{
	require_memory((stream->state ?
						deflateReset(stream) :
						deflateInit2(stream, LEVEL, Z_DEFLATED, GZIP_WINDOW,
									 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY)) ==
				   Z_OK);
	stream->next_in = (Bytef *) data;
	stream->avail_in = length;
	stream->avail_out = deflateBound(stream, length);
	stream->next_out = (Bytef *) make_room(out, stream->avail_out);
	require_memory(deflate(stream, Z_FINISH) == Z_STREAM_END);
	return stream->total_out;
}

/* Append a page's compressed bytes to out. */
void
codec_compress(CodecState *state, ParquetCodec codec, const char *data,
			   int length, StringInfo out)
{
	size_t size;

	switch (codec)
	{
		case CODEC_UNCOMPRESSED:
			appendBinaryStringInfo(out, data, length);
			return;
		case CODEC_SNAPPY:
			size = snappy_max_compressed_length(length);
			require_memory(snappy_compress(data, length, make_room(out, size),
										   &size) == SNAPPY_OK);
			break;
		case CODEC_GZIP:
			size = compress_gzip(&state->deflater, data, length, out);
			break;
		case CODEC_ZSTD:
			if (state->zstd_compressor == NULL)
				state->zstd_compressor = ZSTD_createCCtx();
			require_memory(state->zstd_compressor != NULL);
			size = ZSTD_compressBound(length);
			size =
				ZSTD_compressCCtx(state->zstd_compressor, make_room(out, size),
								  size, data, length, LEVEL);
			require_memory(!ZSTD_isError(size));
			break;
		case CODEC_LZ4_RAW:
			size = LZ4_compressBound(length);
			size = LZ4_compress_default(data, make_room(out, size), length,
										(int) size);
			require_memory(size > 0);
			break;
		default:
			elog(ERROR, "unexpected codec %d", codec);
	}
	out->len += (int) size;
	out->data[out->len] = '\0';
}

bool
codec_is_supported(ParquetCodec codec)
{
	return codec == CODEC_UNCOMPRESSED || codec == CODEC_SNAPPY ||
		   codec == CODEC_GZIP || codec == CODEC_ZSTD ||
		   codec == CODEC_LZ4_RAW;
}

/*
 * Could these bytes decompress to out_length?  This costs nothing, and saves
 * making room for a size that is only damage.
 */
bool
codec_can_yield(ParquetCodec codec, const char *data, int length,
				int out_length)
{
	size_t stated;

	switch (codec)
	{
		case CODEC_SNAPPY:
			return out_length / SNAPPY_MAX_RATIO <= length &&
				   snappy_uncompressed_length(data, length, &stated) ==
					   SNAPPY_OK &&
				   stated == out_length;
		case CODEC_GZIP:
			return out_length / GZIP_MAX_RATIO <= length;
		case CODEC_ZSTD:
			stated = ZSTD_getFrameContentSize(data, length);
			return out_length / ZSTD_MAX_RATIO <= length &&
				   (stated == out_length ||
					stated == ZSTD_CONTENTSIZE_UNKNOWN ||
					ZSTD_findFrameCompressedSize(data, length) < length);
		case CODEC_LZ4_RAW:
			return out_length / LZ4_MAX_RATIO <= length;
		default:
			return out_length == length;
	}
}

/* A page may hold several gzip members, end to end. */
static bool
decompress_gzip(z_stream *stream, const char *data, int length, char *out,
				int out_length)
{
	if (stream->state == NULL)
		require_memory(inflateInit2(stream, GZIP_OR_ZLIB_WINDOW) == Z_OK);
	stream->next_in = (Bytef *) data;
	stream->avail_in = length;
	stream->next_out = (Bytef *) out;
	stream->avail_out = out_length;
	while (stream->avail_in > 0)
		if (inflateReset(stream) != Z_OK ||
			inflate(stream, Z_FINISH) != Z_STREAM_END)
			return false;
	return stream->avail_out == 0;
}

/* Returns false unless the bytes are valid, and fill out exactly. */
bool
codec_decompress(CodecState *state, ParquetCodec codec, const char *data,
				 int length, char *out, int out_length)
{
	size_t size = out_length;

	switch (codec)
	{
		case CODEC_SNAPPY:
			return snappy_uncompress(data, length, out, &size) == SNAPPY_OK &&
				   size == out_length;
		case CODEC_GZIP:
			return decompress_gzip(&state->inflater, data, length, out,
								   out_length);
		case CODEC_ZSTD:
			if (state->zstd_decompressor == NULL)
				state->zstd_decompressor = ZSTD_createDCtx();
			require_memory(state->zstd_decompressor != NULL);
			return ZSTD_decompressDCtx(state->zstd_decompressor, out,
									   out_length, data, length) == size;
		case CODEC_LZ4_RAW:
			return LZ4_decompress_safe(data, out, length, out_length) ==
				   out_length;
		default:
			elog(ERROR, "unexpected codec %d", codec);
	}
}
