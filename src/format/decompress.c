/*
 * decompress.c
 *	  The contents of a file, compressed or not, from start to end.
 *
 * A gzip file may have several members, and a zstd file several frames.
 */
#include "postgres.h"

#include <zlib.h>
#include <zstd.h>

#include "miscadmin.h"

#include "format/decompress.h"

#define INPUT_BYTES (128 * 1024)

/* zstd's window is memory that the file chooses.  Level 19 needs 8 MB. */
#define MAX_WINDOW_LOG 25

/* Past the first, a file may not grow by more than the second. */
#define FREE_EXPANSION_BYTES (INT64CONST(64) * 1024 * 1024)
#define MAX_EXPANSION 400

struct Decompressor
{
	const ReaderInput *file;
	int64 position; /* in the file */
	int64 produced;
	ZSTD_inBuffer input; /* for either library */
	char *buffer;
	bool in_frame; /* would the end of the file cut something short? */
	z_stream gzip;
	ZSTD_DCtx *zstd;
	MemoryContextCallback cleanup;
};

/* Both libraries use malloc(), and accept a state that was never set up. */
static void
free_library_state(void *arg)
{
	Decompressor *stream = arg;

	inflateEnd(&stream->gzip);
	ZSTD_freeDCtx(stream->zstd);
}

/* The result lives as long as the current memory context. */
Decompressor *
decompressor_create(const ReaderInput *file)
{
	Decompressor *stream = palloc0(sizeof(Decompressor));
	bool ready;

	stream->file = file;
	if (file->options.compression == COMPRESSION_NONE)
		return stream;

	stream->input.src = stream->buffer = palloc(INPUT_BYTES);
	stream->in_frame = true;
	stream->cleanup.func = free_library_state;
	stream->cleanup.arg = stream;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &stream->cleanup);
	if (file->options.compression == COMPRESSION_GZIP)
		ready = inflateInit2(&stream->gzip, MAX_WBITS + 16) == Z_OK;
	else
		ready = (stream->zstd = ZSTD_createDCtx()) != NULL &&
				!ZSTD_isError(ZSTD_DCtx_setParameter(
					stream->zstd, ZSTD_d_windowLogMax, MAX_WINDOW_LOG));
	if (!ready)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed to start decompression."));
	return stream;
}

static int
read_file_bytes(Decompressor *stream, char *out, int room)
{
	int count = (int) Min(room, stream->file->size - stream->position);

	reader_read_at(stream->file, out, count, stream->position);
	stream->position += count;
	return count;
}

/* These return NULL, or the library's word on the damage. */
static const char *
inflate_some(Decompressor *stream, ZSTD_outBuffer *out)
{
	z_stream *gzip = &stream->gzip;
	int status;

	if (!stream->in_frame)
		inflateReset(gzip);
	gzip->next_in = (Bytef *) stream->buffer + stream->input.pos;
	gzip->avail_in = stream->input.size - stream->input.pos;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;
	status = inflate(gzip, Z_NO_FLUSH);
	stream->input.pos = stream->input.size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	stream->in_frame = status != Z_STREAM_END;
	if (status == Z_OK || status == Z_STREAM_END || status == Z_BUF_ERROR)
		return NULL;
	return gzip->msg ? gzip->msg : zError(status);
}

static const char *
unzstd_some(Decompressor *stream, ZSTD_outBuffer *out)
{
	size_t status = ZSTD_decompressStream(stream->zstd, out, &stream->input);

	stream->in_frame = status != 0;
	return ZSTD_isError(status) ? ZSTD_getErrorName(status) : NULL;
}

/* A manifest gives the number of rows, which bounds its files. */
static void
check_expansion(const Decompressor *stream)
{
	if (!stream->file->options.exact &&
		stream->produced > FREE_EXPANSION_BYTES &&
		stream->produced / MAX_EXPANSION > decompressor_position(stream))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("file \"%s\" expands to more than %d times its size",
					   stream->file->path, MAX_EXPANSION),
				errhint("If that is right, decompress it first."));
}

/*
 * Put some more of the contents at out, and return their length.  0 means the
 * end, and *damage then says why if it comes too early.
 */
int
decompress_next(Decompressor *stream, char *out, int room, const char **damage)
{
	Compression method = stream->file->options.compression;
	ZSTD_outBuffer output = {out, room, 0};

	*damage = NULL;
	if (method == COMPRESSION_NONE)
		return read_file_bytes(stream, out, room);

	while (output.pos == 0)
	{
		CHECK_FOR_INTERRUPTS();
		if (stream->input.pos == stream->input.size)
		{
			stream->input.size =
				read_file_bytes(stream, stream->buffer, INPUT_BYTES);
			stream->input.pos = 0;
		}
		if (stream->input.size == 0 && !stream->in_frame)
			return 0;
		*damage = method == COMPRESSION_GZIP ? inflate_some(stream, &output) :
											   unzstd_some(stream, &output);
		if (*damage == NULL && stream->input.size == 0 && output.pos == 0 &&
			stream->in_frame)
			*damage = "the file is cut short";
		if (*damage != NULL)
			return 0;
	}
	stream->produced += (int64) output.pos;
	check_expansion(stream);
	return (int) output.pos;
}

/* How many of the file's own bytes are used up. */
int64
decompressor_position(const Decompressor *stream)
{
	return stream->position - (int64) (stream->input.size - stream->input.pos);
}
