/*
 * decompress.c
 *	  The contents of a file, compressed or not, from start to end.
 *
 * A gzip file may have several members, and a zstd file several frames.  gzip
 * is read with ISA-L, which takes under half of zlib's time.
 */
#include "postgres.h"

#include <isa-l/igzip_lib.h>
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
	struct inflate_state *gzip;
	struct isal_gzip_header header;
	bool has_header; /* is the current member's header behind us? */
	ZSTD_DCtx *zstd;
	MemoryContextCallback cleanup;
};

/* zstd uses malloc(). */
static void
free_library_state(void *arg)
{
	ZSTD_freeDCtx(arg);
}

static void
begin_member(Decompressor *stream)
{
	isal_inflate_init(stream->gzip);
	isal_gzip_header_init(&stream->header);
	stream->has_header = false;
}

/* The result lives as long as the current memory context. */
Decompressor *
decompressor_create(const ReaderInput *file)
{
	Decompressor *stream = palloc0(sizeof(Decompressor));

	stream->file = file;
	if (file->options.compression == COMPRESSION_NONE)
		return stream;

	stream->input.src = stream->buffer = palloc(INPUT_BYTES);
	stream->in_frame = true;
	if (file->options.compression == COMPRESSION_GZIP)
	{
		stream->gzip = palloc0(sizeof(struct inflate_state));
		begin_member(stream);
		return stream;
	}

	stream->zstd = ZSTD_createDCtx();
	stream->cleanup =
		(MemoryContextCallback){free_library_state, stream->zstd};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &stream->cleanup);
	if (stream->zstd == NULL ||
		ZSTD_isError(ZSTD_DCtx_setParameter(stream->zstd, ZSTD_d_windowLogMax,
											MAX_WINDOW_LOG)))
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

/* These return NULL, or a word on the damage. */
static const char *
inflate_some(Decompressor *stream, ZSTD_outBuffer *out)
{
	struct inflate_state *gzip = stream->gzip;
	int status = ISAL_DECOMP_OK;

	if (!stream->in_frame)
		begin_member(stream);
	gzip->next_in = (uint8 *) stream->buffer + stream->input.pos;
	gzip->avail_in = stream->input.size - stream->input.pos;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;

	/* isal_inflate() would forget a header that spans two reads. */
	if (!stream->has_header)
	{
		status = isal_read_gzip_header(gzip, &stream->header);
		stream->has_header = status == ISAL_DECOMP_OK;
		gzip->crc_flag = ISAL_GZIP_NO_HDR_VER;
	}
	if (stream->has_header)
		status = isal_inflate(gzip);

	stream->input.pos = stream->input.size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	stream->in_frame = gzip->block_state != ISAL_BLOCK_FINISH;
	if (status == ISAL_DECOMP_OK || status == ISAL_END_INPUT)
		return NULL;
	return !stream->has_header ? "a gzip header is missing or damaged" :
		   status == ISAL_INCORRECT_CHECKSUM ?
								 "the data does not match its checksum" :
								 "the data is damaged";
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
