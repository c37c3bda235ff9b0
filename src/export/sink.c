/*
 * sink.c
 *	  Turning numbered chunks of rows into files, in any number of processes.
 *
 * The source is cut into chunks, numbered from 0 in its own order.  Whichever
 * process has a chunk
 *
 *	1. formats its rows into private memory,
 *	2. in turn, asks the splitter which files they go to,
 *	3. gathers and compresses each file's piece,
 *	4. in turn, claims each piece's place in its file and extends the CRC,
 *	5. writes the pieces.
 *
 * Steps 2 and 4 are short and go in the order of the chunks, so the files are
 * the same however many processes there are; a serial export just never has
 * to wait.  A chunk that outgrows its memory goes through the steps in parts,
 * and keeps both turns until its last part.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "port/atomics.h"
#include "port/pg_crc32c.h"
#include "storage/condition_variable.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "export/file.h"
#include "export/sink.h"
#include "export/split.h"
#include "export/stage.h"
#include "format/compress.h"
#include "format/format.h"

/* A chunk should stay in the processor's cache, */
#define CHUNK_BYTES (512 * 1024)
/* but also give each file enough to be worth opening it. */
#define PIECE_BYTES (128 * 1024)
#define MAX_PART_BYTES (64 * 1024 * 1024)

/* Progress reads the clock: for each early row, which may be slow to come. */
#define PROGRESS_ROWS 1024
#define PROGRESS_STEP 256

typedef struct Turn
{
	pg_atomic_uint64 chunk; /* whose turn it is */
	ConditionVariable passed;
} Turn;

typedef struct FileTally
{
	int64 rows;
	int64 bytes;
	pg_crc32c crc;
	ContentSum content;
} FileTally;

struct SinkState
{
	ExportOptions options;
	char directory[MAXPGPATH];
	pg_atomic_uint64 rows_by_workers;
	pg_atomic_uint64 bytes;

	Turn splitting;
	Splitter splitter; /* for the holder of that turn */
	Turn claiming;
	FileTally files[FLEXIBLE_ARRAY_MEMBER]; /* likewise */
};

/* Bytes that go to one place in one file. */
typedef struct Piece
{
	int file;
	bool begins_file;
	int rows;
	StringInfo buffer; /* which can move as it grows */
	int start;
	int length;
	ContentSum content;
	int64 offset; /* in the file */
} Piece;

struct Sink
{
	SinkState *state;
	Formatter *formatter;
	Compressor *compressor; /* NULL for none */
	Progress *progress;		/* NULL in a worker */
	int64 own_rows;
	Size part_bytes;
	MemoryContext part_context;
	StringInfoData header;

	uint64 chunk;
	int rows;
	StringInfoData text; /* the rows, formatted */
	uint32 *offsets;	 /* of each row in text, and of the end */
	int max_rows;		 /* that offsets has room for */
	StringInfoData gathered;
	StringInfoData compressed;
};

static void
turn_init(Turn *turn)
{
	pg_atomic_init_u64(&turn->chunk, 0);
	ConditionVariableInit(&turn->passed);
}

/* If an earlier chunk's process fails, the interrupt ends this wait. */
static void
turn_await(Turn *turn, uint64 chunk)
{
	while (pg_atomic_read_u64(&turn->chunk) != chunk)
		ConditionVariableSleep(&turn->passed, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
	pg_memory_barrier();
}

static void
turn_pass(Turn *turn)
{
	pg_atomic_fetch_add_u64(&turn->chunk, 1);
	ConditionVariableBroadcast(&turn->passed);
}

static void
report_progress(Sink *sink, Progress *progress)
{
	int64 rows =
		sink->own_rows + pg_atomic_read_u64(&sink->state->rows_by_workers);

	progress->bytes = pg_atomic_read_u64(&sink->state->bytes);
	progress_advance(progress, rows - progress->rows);
}

/* Complete a piece whose plain bytes are given, and add it to pieces. */
static List *
add_piece(Sink *sink, List *pieces, Piece plain)
{
	Piece *piece = palloc(sizeof(Piece));

	*piece = plain;
	if (sink->compressor != NULL)
	{
		piece->buffer = &sink->compressed;
		piece->start = sink->compressed.len;
		piece->content =
			compress_piece(sink->compressor, plain.buffer->data + plain.start,
						   plain.length, plain.begins_file, &sink->compressed);
		piece->length = sink->compressed.len - piece->start;
		resetStringInfo(&sink->gathered);
	}
	return lappend(pieces, piece);
}

static List *
add_header(Sink *sink, List *pieces, int file)
{
	return add_piece(sink, pieces,
					 (Piece){.file = file,
							 .begins_file = true,
							 .buffer = &sink->header,
							 .length = sink->header.len});
}

static void
gather_rows(Sink *sink, const Share *share)
{
	const uint32 *offset = sink->offsets + share->first;

	for (int i = 0; i < share->rows; i++)
	{
		const uint32 *row = offset + (Size) i * share->step;

		appendBinaryStringInfoNT(&sink->gathered, sink->text.data + row[0],
								 row[1] - row[0]);
	}
}

static List *
add_rows(Sink *sink, List *pieces, const Share *share)
{
	Piece piece = {.file = share->file, .rows = share->rows};

	if (share->step == 1 || share->rows == 1)
	{
		piece.buffer = &sink->text;
		piece.start = sink->offsets[share->first];
		piece.length = sink->offsets[share->first + share->rows] - piece.start;
	}
	else
	{
		piece.buffer = &sink->gathered;
		piece.start = sink->gathered.len;
		gather_rows(sink, share);
		piece.length = sink->gathered.len - piece.start;
	}
	return add_piece(sink, pieces, piece);
}

static void
claim_places(SinkState *state, List *pieces)
{
	ListCell *cell;

	foreach(cell, pieces)
	{
		Piece *piece = lfirst(cell);
		FileTally *file = &state->files[piece->file - 1];

		if (piece->begins_file)
		{
			*file = (FileTally){0};
			INIT_CRC32C(file->crc);
		}
		piece->offset = file->bytes;
		file->rows += piece->rows;
		file->bytes += piece->length;
		content_sum_add(&file->content, piece->content);
		if (state->options.checksum == EXPORT_CRC32C)
			COMP_CRC32C(file->crc, piece->buffer->data + piece->start,
						piece->length);
	}
}

static void
write_pieces(Sink *sink, List *pieces)
{
	char path[MAXPGPATH];
	ListCell *cell;

	foreach(cell, pieces)
	{
		Piece *piece = lfirst(cell);

		file_write(stage_member(sink->state->directory, piece->file, path),
				   piece->offset, piece->buffer->data + piece->start,
				   piece->length);
		pg_atomic_fetch_add_u64(&sink->state->bytes, piece->length);
	}
	resetStringInfo(&sink->gathered);
	resetStringInfo(&sink->compressed);
}

/* Leave no tail of a large file for the end, when nothing overlaps it. */
static void
send_off_full_files(const SinkState *state, List *shares)
{
	char path[MAXPGPATH];
	ListCell *cell;

	foreach(cell, shares)
	{
		Share *share = lfirst(cell);

		if (share->begins_file)
		{
			file_start_sync(
				stage_member(state->directory, share->file - 1, path));
			return;
		}
	}
}

/* Take the rows in memory through steps 2 to 5. */
static void
write_part(Sink *sink, bool last)
{
	SinkState *state = sink->state;
	MemoryContext previous = MemoryContextSwitchTo(sink->part_context);
	List *shares;
	List *pieces = NIL;
	ListCell *cell;

	turn_await(&state->splitting, sink->chunk);
	shares = split_rows(&state->splitter, &state->options, sink->offsets,
						sink->rows);
	if (last)
		turn_pass(&state->splitting);

	foreach(cell, shares)
	{
		Share *share = lfirst(cell);

		if (share->begins_file)
			pieces = add_header(sink, pieces, share->file);
		pieces = add_rows(sink, pieces, share);
	}

	turn_await(&state->claiming, sink->chunk);
	claim_places(state, pieces);
	if (last)
		turn_pass(&state->claiming);

	write_pieces(sink, pieces);
	send_off_full_files(state, shares);
	if (sink->progress != NULL)
		report_progress(sink, sink->progress);
	else
		pg_atomic_fetch_add_u64(&state->rows_by_workers, sink->rows);

	sink->rows = 0;
	resetStringInfo(&sink->text);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(sink->part_context);
}

/* About how many bytes of rows a chunk should have. */
Size
sink_chunk_bytes(const Sink *sink)
{
	Size wanted = (Size) sink->state->options.files * PIECE_BYTES;

	return Max(CHUNK_BYTES, Min(wanted, sink->part_bytes / 2));
}

/* Every number must be used once, and by each process in ascending order. */
void
sink_begin_chunk(Sink *sink, uint64 number)
{
	sink->chunk = number;
}

/* The number of columns. */
int
sink_width(const Sink *sink)
{
	return formatter_width(sink->formatter);
}

void
sink_add_values(Sink *sink, const Datum *values, const bool *nulls)
{
	format_row(sink->formatter, values, nulls, &sink->text);

	if (unlikely(sink->rows == sink->max_rows))
	{
		sink->max_rows *= 2;
		sink->offsets =
			repalloc(sink->offsets, (sink->max_rows + 1) * sizeof(uint32));
	}
	sink->offsets[++sink->rows] = sink->text.len;

	if ((++sink->own_rows % PROGRESS_STEP == 0 ||
		 sink->own_rows < PROGRESS_ROWS) &&
		sink->progress != NULL)
		report_progress(sink, sink->progress);

	if (unlikely(sink->text.len + sink->rows * sizeof(uint32) >=
				 sink->part_bytes))
		write_part(sink, false);
}

/* The row may have junk columns after the real ones. */
void
sink_add_row(Sink *sink, TupleTableSlot *row)
{
	slot_getsomeattrs(row, sink_width(sink));
	sink_add_values(sink, row->tts_values, row->tts_isnull);
}

void
sink_end_chunk(Sink *sink)
{
	write_part(sink, true);
}

/* Join in the work of the sink that created state. */
Sink *
sink_attach(SinkState *state, TupleDesc desc)
{
	Sink *sink = palloc0(sizeof(Sink));

	sink->state = state;
	sink->formatter = formatter_create(&state->options, desc);
	if (state->options.compression != EXPORT_UNCOMPRESSED)
		sink->compressor = compressor_create(state->options.compression);

	/* A part can be in memory three times: formatted, gathered, compressed. */
	sink->part_bytes =
		Max(2 * CHUNK_BYTES, Min(memory_budget() / 4, MAX_PART_BYTES));
	sink->part_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload export part", ALLOCSET_DEFAULT_SIZES);
	sink->max_rows = 1024;
	sink->offsets = palloc0((sink->max_rows + 1) * sizeof(uint32));
	initStringInfo(&sink->text);
	initStringInfo(&sink->gathered);
	initStringInfo(&sink->compressed);
	initStringInfo(&sink->header);
	format_header(sink->formatter, &sink->header);
	return sink;
}

static Size
state_size(int files)
{
	return offsetof(SinkState, files) + files * sizeof(FileTally);
}

/* Start the files in directory, which is a stage's. */
Sink *
sink_create(const ExportOptions *options, TupleDesc desc,
			const char *directory, Progress *progress)
{
	SinkState *state = palloc(state_size(split_file_limit(options)));
	Sink *sink;

	state->options = *options;
	strlcpy(state->directory, directory, MAXPGPATH);
	pg_atomic_init_u64(&state->rows_by_workers, 0);
	pg_atomic_init_u64(&state->bytes, 0);
	turn_init(&state->splitting);
	turn_init(&state->claiming);

	sink = sink_attach(state, desc);
	sink->progress = progress;
	splitter_init(&state->splitter, options, sink->header.len);

	for (int file = 1; file <= state->splitter.files; file++)
	{
		List *pieces = add_header(sink, NIL, file);

		report_progress(sink, progress);
		claim_places(state, pieces);
		write_pieces(sink, pieces);
		list_free_deep(pieces);
	}
	return sink;
}

Size
sink_state_size(const Sink *sink)
{
	return state_size(split_file_limit(&sink->state->options));
}

/* Move the state into or out of shared memory, while no worker is running. */
void
sink_move_state(Sink *sink, SinkState *place)
{
	memcpy(place, sink->state, state_size(sink->state->splitter.files));
	sink->state = place;
}

static void
write_trailer(Sink *sink, int file)
{
	Piece piece = {.file = file, .buffer = &sink->compressed};
	List *pieces = list_make1(&piece);

	compress_trailer(sink->compressor, sink->state->files[file - 1].content,
					 &sink->compressed);
	piece.length = sink->compressed.len;
	claim_places(sink->state, pieces);
	write_pieces(sink, pieces);
	list_free(pieces);
}

static ExportedFile *
finish_file(Sink *sink, int number)
{
	SinkState *state = sink->state;
	FileTally *tally = &state->files[number - 1];
	ExportedFile *file = palloc0(sizeof(ExportedFile));
	char path[MAXPGPATH];

	stage_member(state->directory, number, path);
	file->number = number;
	file->rows = tally->rows;
	file->bytes = tally->bytes;
	if (state->options.checksum == EXPORT_SHA256)
		file->digest = file_sha256(path);
	else if (state->options.checksum == EXPORT_CRC32C)
	{
		FIN_CRC32C(tally->crc);
		file->digest = palloc(sizeof("12345678"));
		sprintf(file->digest, "%08x", tally->crc);
	}
	progress_advance(sink->progress, 0);
	return file;
}

/* After the last chunk, complete the files.  Returns ExportedFiles. */
List *
sink_finish(Sink *sink)
{
	int count = sink->state->splitter.files;
	char path[MAXPGPATH];
	List *files = NIL;

	report_progress(sink, sink->progress);
	for (int number = 1; number <= count; number++)
	{
		if (sink->compressor != NULL)
			write_trailer(sink, number);
		file_start_sync(stage_member(sink->state->directory, number, path));
	}
	for (int number = 1; number <= count; number++)
		files = lappend(files, finish_file(sink, number));
	return files;
}
