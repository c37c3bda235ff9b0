/*
 * sink.c
 *	  Turning numbered chunks of rows into files, in any number of processes.
 *
 * The source is cut into chunks, numbered from 0 in its own order.  Whichever
 * process has a chunk
 *
 *	1. formats its rows into private memory,
 *	2. in turn, asks the splitter which files they go to,
 *	3. gathers each file's piece and has the format encode it,
 *	4. in turn, claims each piece's place in its file and extends the CRC,
 *	5. writes the pieces.
 *
 * Steps 2 and 4 are short and go in the order of the chunks, so the files are
 * the same however many processes there are; a serial export just never has
 * to wait.  A chunk that outgrows its memory goes through the steps in parts,
 * and keeps both turns until its last part.
 */
#include "postgres.h"

#include "port/pg_crc32c.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "export/file_index.h"
#include "export/sink.h"
#include "export/split.h"
#include "parallel/handover.h"

/* A chunk should stay in the processor's cache, */
#define CHUNK_BYTES (512 * 1024)
/* but also give each file enough to be worth opening it. */
#define PIECE_BYTES (128 * 1024)
#define MAX_PART_BYTES (64 * 1024 * 1024)

/* Row groups are worth this much, however small the memory budget is. */
#define GROUP_CHUNK_BYTES (8 * 1024 * 1024)

/* Reporting reads the clock, so only the first rows are each reported. */
#define PROGRESS_ROWS 1024
#define PROGRESS_STEP 256

typedef struct FileTally
{
	int64 rows;
	int64 bytes;
	pg_crc32c crc;
	ContentSum content;
	int entries; /* in its index */
	int64 last_entry;
} FileTally;

struct SinkState
{
	ExportOptions options;
	char index_path[MAXPGPATH]; /* empty if the format has no index */
	pg_atomic_uint64 rows_by_workers;
	pg_atomic_uint64 bytes;

	SharedCount splitting; /* chunks that are past step 2 */
	Splitter splitter;	   /* for the process that has the next one */
	SharedCount claiming;  /* chunks that are past step 4 */
	int64 entries;		   /* for the process that has the next one */
	FileTally files[FLEXIBLE_ARRAY_MEMBER]; /* likewise */
};

/* Bytes that go to one place in one file. */
typedef struct FilePiece
{
	int file;
	bool begins_file;
	int rows;
	FileBytes bytes;
	IndexLink link; /* only its offset, unless it has an index entry */
} FilePiece;

struct Sink
{
	SinkState *state;
	FormatWriter *writer;
	Destination *destination;
	Progress *progress; /* NULL in a worker */
	int64 own_rows;
	IndexStore index;
	Size chunk_bytes;
	Size part_bytes;
	MemoryContext part_context;

	uint64 chunk;
	int rows;
	StringInfoData text; /* the rows, formatted */
	uint32 *offsets;	 /* of each row in text, and of the end */
	int max_rows;		 /* that offsets has room for */
	StringInfoData gathered;
	StringInfoData encoded;
};

static void
report_progress(Sink *sink)
{
	int64 rows =
		sink->own_rows + pg_atomic_read_u64(&sink->state->rows_by_workers);

	sink->progress->bytes = pg_atomic_read_u64(&sink->state->bytes);
	progress_advance(sink->progress, rows - sink->progress->rows);
}

static List *
add_piece(List *pieces, FilePiece piece)
{
	return lappend(
		pieces, memcpy(palloc(sizeof(FilePiece)), &piece, sizeof(FilePiece)));
}

static List *
add_header(Sink *sink, List *pieces, int file)
{
	return add_piece(pieces, (FilePiece){file, true, 0,
										 sink->writer->begin(sink->writer,
															 &sink->encoded)});
}

static List *
add_rows(Sink *sink, List *pieces, const FileShare *share)
{
	FileBytes bytes = {.rows = share->rows};

	if (share->step == 1 || share->rows == 1)
	{
		bytes.buffer = &sink->text;
		bytes.start = sink->offsets[share->first];
		bytes.length = sink->offsets[share->first + share->rows] - bytes.start;
	}
	else
	{
		bytes.buffer = &sink->gathered;
		bytes.start = sink->gathered.len;
		for (int i = 0; i < share->rows; i++)
		{
			const uint32 *row =
				sink->offsets + share->first + (Size) i * share->step;

			appendBinaryStringInfoNT(&sink->gathered, sink->text.data + row[0],
									 row[1] - row[0]);
		}
		bytes.length = sink->gathered.len - bytes.start;
	}

	bytes = sink->writer->chunk(sink->writer, bytes, &sink->encoded);
	if (bytes.buffer == &sink->encoded)
		resetStringInfo(&sink->gathered);
	return add_piece(pieces,
					 (FilePiece){share->file, false, share->rows, bytes});
}

static void
claim_places(SinkState *state, List *pieces)
{
	foreach_ptr(FilePiece, piece, pieces)
	{
		FileTally *file = &state->files[piece->file - 1];

		if (piece->begins_file)
		{
			*file = (FileTally){0};
			INIT_CRC32C(file->crc);
		}
		piece->link.offset = file->bytes;
		if (piece->bytes.index_entry != NULL)
		{
			piece->link.previous = file->last_entry;
			piece->link.number = file->last_entry = state->entries++;
			file->entries++;
		}
		file->rows += piece->rows;
		file->bytes += piece->bytes.length;
		content_sum_add(&file->content, piece->bytes.content);
		if (state->options.checksum == EXPORT_CRC32C)
			COMP_CRC32C(file->crc,
						piece->bytes.buffer->data + piece->bytes.start,
						piece->bytes.length);
	}
}

static void
write_pieces(Sink *sink, List *pieces)
{
	foreach_ptr(FilePiece, piece, pieces)
	{
		sink->destination->write(
			sink->destination, piece->file, piece->link.offset,
			piece->bytes.buffer->data + piece->bytes.start,
			piece->bytes.length);
		pg_atomic_fetch_add_u64(&sink->state->bytes, piece->bytes.length);
		if (piece->bytes.index_entry != NULL)
		{
			index_store_put(sink->index, piece->link,
							piece->bytes.index_entry);
			pfree(piece->bytes.index_entry);
		}
	}
	resetStringInfo(&sink->gathered);
	resetStringInfo(&sink->encoded);
}

/* Take the rows in memory through steps 2 to 5. */
static void
write_part(Sink *sink, bool last)
{
	SinkState *state = sink->state;
	MemoryContext previous = MemoryContextSwitchTo(sink->part_context);
	List *shares;
	List *pieces = NIL;
	int full_file = 0;

	shared_count_await(&state->splitting, sink->chunk);
	shares = split_rows(&state->splitter, &state->options, sink->offsets,
						sink->rows);
	if (last)
		shared_count_advance(&state->splitting);

	foreach_ptr(FileShare, share, shares)
	{
		if (share->begins_file && full_file == 0)
			full_file = share->file - 1;
		if (share->begins_file)
			pieces = add_header(sink, pieces, share->file);
		pieces = add_rows(sink, pieces, share);

		/* Many small pieces can take far more memory than their rows. */
		if (sink->encoded.len +
				(Size) list_length(pieces) * sink->writer->entry_size >
			sink->part_bytes)
		{
			shared_count_await(&state->claiming, sink->chunk);
			claim_places(state, pieces);
			write_pieces(sink, pieces);
			pieces = NIL;
		}
	}

	shared_count_await(&state->claiming, sink->chunk);
	claim_places(state, pieces);
	if (last)
		shared_count_advance(&state->claiming);

	write_pieces(sink, pieces);

	/* Flush the file that this part completes, while other work overlaps. */
	if (full_file > 0)
		sink->destination->flush(sink->destination, full_file);
	if (sink->progress != NULL)
		report_progress(sink);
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
	return sink->chunk_bytes;
}

/* How many chunks of the usual size so many of this sink's are worth. */
double
sink_usual_chunks(const Sink *sink, double chunks)
{
	return sink->writer->group_bytes > 0 ?
			   chunks * sink->chunk_bytes / CHUNK_BYTES :
			   chunks;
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
	return sink->writer->columns;
}

void
sink_add_values(Sink *sink, const Datum *values, const bool *nulls)
{
	sink->writer->add_row(sink->writer, values, nulls, &sink->text);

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
		report_progress(sink);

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

/* A part can be in memory three times: formatted, gathered, encoded. */
static void
choose_sizes(Sink *sink)
{
	Size files = sink->state->options.files;
	Size group_bytes = sink->writer->group_bytes;
	Size share = Min(memory_budget() / 4, MAX_PART_BYTES);

	if (group_bytes == 0)
	{
		sink->part_bytes = Max(2 * CHUNK_BYTES, share);
		sink->chunk_bytes =
			Max(CHUNK_BYTES, Min(files * PIECE_BYTES, sink->part_bytes / 2));
	}
	else
	{
		/* Rows may grow somewhat without leaving a small row group behind. */
		sink->chunk_bytes =
			Max(GROUP_CHUNK_BYTES, Min(Max(files, 1) * group_bytes, share));
		sink->part_bytes = sink->chunk_bytes / 4 * 7;
	}
}

/* Join in the work of the sink that created state. */
Sink *
sink_attach(SinkState *state, TupleDesc desc, Destination *destination)
{
	Sink *sink = palloc0(sizeof(Sink));

	sink->state = state;
	sink->destination = destination;
	sink->writer = formats[state->options.format.kind].create_writer(
		&state->options.format, desc);
	if (state->index_path[0] != '\0')
		sink->index =
			index_store_attach(sink->writer->entry_size, state->index_path);
	choose_sizes(sink);
	sink->part_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload export part", ALLOCSET_DEFAULT_SIZES);
	sink->max_rows = 1024;
	sink->offsets = palloc0((sink->max_rows + 1) * sizeof(uint32));
	initStringInfo(&sink->text);
	initStringInfo(&sink->gathered);
	initStringInfo(&sink->encoded);
	return sink;
}

static Size
state_size(int files)
{
	return offsetof(SinkState, files) + files * sizeof(FileTally);
}

/* Begin the files that exist even if there are no rows. */
Sink *
sink_create(const ExportOptions *options, TupleDesc desc,
			Destination *destination, Progress *progress)
{
	SinkState *state = palloc(state_size(split_file_limit(options)));
	Sink *sink;

	state->options = *options;
	state->index_path[0] = '\0';
	state->entries = 0;
	pg_atomic_init_u64(&state->rows_by_workers, 0);
	pg_atomic_init_u64(&state->bytes, 0);
	shared_count_init(&state->splitting);
	shared_count_init(&state->claiming);

	sink = sink_attach(state, desc, destination);
	sink->progress = progress;
	splitter_init(&state->splitter, options, sink->writer);
	if (sink->writer->entry_size > 0)
		sink->index =
			index_store_create(sink->writer->entry_size, state->index_path);

	for (int file = 1; file <= state->splitter.files; file++)
	{
		List *pieces = add_header(sink, NIL, file);

		report_progress(sink);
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
append_to_file(Sink *sink, int file, FileBytes bytes)
{
	FilePiece piece = {file, false, 0, bytes};
	List *pieces;

	if (piece.bytes.length == 0)
		return;
	pieces = list_make1(&piece);
	claim_places(sink->state, pieces);
	write_pieces(sink, pieces);
	list_free(pieces);
}

static void
write_index(Sink *sink, int file)
{
	FormatWriter *writer = sink->writer;
	StringInfo out = &sink->encoded;
	FileTally tally = sink->state->files[file - 1];
	IndexLink *links =
		index_store_links(sink->index, tally.last_entry, tally.entries);
	void *entry = palloc(writer->entry_size);

	writer->begin_index(writer, tally.rows, tally.entries, out);
	for (int i = 0; i < tally.entries; i++)
	{
		index_store_get(sink->index, links[i].number, entry);
		writer->add_to_index(writer, entry, links[i].offset, out);
		if (out->len >= CHUNK_BYTES)
			append_to_file(sink, file, (FileBytes){out, 0, out->len});
	}
	append_to_file(sink, file, (FileBytes){out, 0, out->len});
}

static void
write_trailer(Sink *sink, int file)
{
	MemoryContext previous = MemoryContextSwitchTo(sink->part_context);

	if (sink->writer->entry_size > 0)
		write_index(sink, file);
	append_to_file(sink, file,
				   sink->writer->end(sink->writer,
									 sink->state->files[file - 1].content,
									 &sink->encoded));
	MemoryContextSwitchTo(previous);
	MemoryContextReset(sink->part_context);
}

static ExportedFile *
finish_file(Sink *sink, int number)
{
	SinkState *state = sink->state;
	FileTally *tally = &state->files[number - 1];
	ExportedFile *file = palloc0(sizeof(ExportedFile));

	file->number = number;
	file->rows = tally->rows;
	file->bytes = tally->bytes;
	if (state->options.checksum == EXPORT_SHA256)
		file->digest = sink->destination->sha256(sink->destination, number);
	else if (state->options.checksum == EXPORT_CRC32C)
	{
		FIN_CRC32C(tally->crc);
		file->digest = psprintf("%08x", tally->crc);
	}
	progress_advance(sink->progress, 0);
	return file;
}

/* After the last chunk, complete the files.  Returns ExportedFiles. */
List *
sink_finish(Sink *sink)
{
	int count = sink->state->splitter.files;
	List *files = NIL;

	report_progress(sink);
	for (int number = 1; number <= count; number++)
	{
		write_trailer(sink, number);
		sink->destination->flush(sink->destination, number);
	}
	if (sink->writer->entry_size > 0)
		FileClose(sink->index.file);
	for (int number = 1; number <= count; number++)
		files = lappend(files, finish_file(sink, number));
	return files;
}
