/*
 * file_workers.c
 *	  Having workers read files, and taking their rows in order.
 *
 * Each worker runs file_rows_read() with a sink that packs the rows into
 * messages.  The caller follows the turns from queue to queue, and replays the
 * messages into its own sink.  Full queues hold the workers back, which bounds
 * the memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"

#include "base/compat.h"
#include "base/settings.h"
#include "batch/heap_row.h"
#include "batch/packed_row.h"
#include "parallel/parallel_job.h"
#include "source/file_workers.h"

#define MESSAGE_BYTES (64 * 1024)
#define PREFETCH_BYTES 1024

/* Starting and ending a worker takes about as long as parsing this much. */
#define BYTES_PER_WORKER (8 * 1024 * 1024)

/*
 * What the readers and the inline parsers depend on, and a limit that a worker
 * would otherwise take from its role's defaults.
 */
static const char *const shared_settings[] = {"TimeZone",
											  "maintenance_work_mem",
											  "starload.bulk",
											  "temp_file_limit",
											  "temp_tablespaces",
											  "log_temp_files",
											  "transaction_timeout",
											  NULL};

typedef enum MessageEnd
{
	END_NOTHING,
	END_CHUNK,
	END_TURN,
	END_FILE
} MessageEnd;

/*
 * Packed rows follow.  A row's position is twice its line, plus is_parsed.  If
 * the plan asks for tuples, each parsed row is a TupleRow instead.
 */
typedef struct MessageHead
{
	int64 position;
	MessageEnd end;
} MessageHead;

#define HEAD_BYTES MAXALIGN(sizeof(MessageHead))

/* It begins as a PackedRow does, and the heap tuple follows. */
typedef struct TupleRow
{
	int64 position;
	uint32 size;
	uint32 tuple_size;
} TupleRow;

typedef struct Sender
{
	FileSink sink;
	RowLayout layouts[2]; /* by is_parsed */
	HeapRowShape *shape;  /* of its tuples; or NULL */
	StringInfoData message;
} Sender;

PGDLLEXPORT void starload_file_worker(Datum argument);

static void
append_part(StringInfo task, const void *data, Size size)
{
	appendBinaryStringInfo(task, (char *) &size, sizeof(size));
	appendBinaryStringInfo(task, data, (int) size);
	appendStringInfoSpaces(task, MAXALIGN(task->len) - task->len);
}

static void *
take_part(char **task)
{
	Size size = *(Size *) *task;
	char *data = *task + sizeof(size);

	*task += MAXALIGN(sizeof(size) + size);
	return data;
}

static void
append_names(StringInfo task, List *names)
{
	int count = list_length(names);

	append_part(task, &count, sizeof(count));
	foreach_ptr(const char, name, names)
		append_part(task, name, strlen(name) + 1);
}

static List *
take_names(char **task)
{
	List *names = NIL;

	for (int count = *(int *) take_part(task); count > 0; count--)
		names = lappend(names, take_part(task));
	return names;
}

static StringInfo
write_plan(const FilePlan *plan)
{
	StringInfo task = makeStringInfo();

	append_part(task, plan->set, file_set_size(plan->set->nfiles));
	append_part(task, plan->parse, sizeof(ParseOptions));
	append_names(task, plan->wanted);
	append_names(task, plan->columns);
	append_part(task, &plan->nvalues, sizeof(int));
	append_part(task, &plan->ntuple, sizeof(int));
	append_part(task, plan->values, sizeof(FileValuePlan) * plan->nvalues);
	return task;
}

static FilePlan
read_plan(char *task)
{
	FilePlan plan;

	plan.set = take_part(&task);
	plan.parse = take_part(&task);
	plan.wanted = take_names(&task);
	plan.columns = take_names(&task);
	plan.nvalues = *(int *) take_part(&task);
	plan.ntuple = *(int *) take_part(&task);
	plan.values = take_part(&task);
	return plan;
}

static void
send_rows(Sender *sender, MessageEnd end, int64 position)
{
	*(MessageHead *) sender->message.data = (MessageHead){position, end};
	feeder_send(sender->message.data, sender->message.len);
	sender->message.len = HEAD_BYTES;
}

static inline void *
make_room(StringInfo message, Size size)
{
	if (size >= (Size) (message->maxlen - message->len))
		enlargeStringInfo(message, (int) Min(size, MaxAllocSize));
	message->len += (int) size;
	return message->data + message->len - size;
}

static inline void
add_tuple(Sender *sender, const SourceRow *row, int64 position)
{
	HeapTuple tuple = heap_row_form(sender->shape, row->values, row->nulls);
	Size size = sizeof(TupleRow) + MAXALIGN(tuple->t_len);
	TupleRow *head = make_room(&sender->message, size);

	*head = (TupleRow){position, (uint32) size, tuple->t_len};
	memcpy(head + 1, tuple->t_data, tuple->t_len);
}

static void
pack_one_row(FileSink *sink, SourceRow *row, int64 line)
{
	Sender *sender = (Sender *) sink;
	int64 position = line * 2 + row->is_parsed;

	if (row->is_parsed && sender->shape != NULL)
		add_tuple(sender, row, position);
	else
	{
		const RowLayout *layout = &sender->layouts[row->is_parsed];
		Size size = packed_size(layout, row->values, row->nulls);

		pack_row(layout, row->values, row->nulls, position,
				 make_room(&sender->message, size), size);
	}
	if (sender->message.len >= MESSAGE_BYTES)
		send_rows(sender, END_NOTHING, 0);
}

static void
send_chunk_end(FileSink *sink, int64 position, bool ends_turn)
{
	send_rows((Sender *) sink, ends_turn ? END_TURN : END_CHUNK, position);
}

static void
send_file_end(FileSink *sink)
{
	send_rows((Sender *) sink, END_FILE, 0);
}

static void
read_and_send(char *task, int number, int count)
{
	FilePlan plan = read_plan(task);
	Sender sender = {
		{pack_one_row, send_chunk_end, send_file_end},
		{file_row_layout(&plan, false), file_row_layout(&plan, true)}};

	if (plan.ntuple > 0)
		sender.shape = heap_row_shape(layout_to_desc(
			&(RowLayout){plan.ntuple, sender.layouts[true].columns}));
	initStringInfo(&sender.message);
	sender.message.len = HEAD_BYTES;
	file_rows_read(&plan, number, count, &sender.sink);
}

void
starload_file_worker(Datum argument)
{
	feeder_run(argument, read_and_send);
}

static void
receive_rows(const FilePlan *plan, Feeders *feeders, int count, FileSink *sink)
{
	RowLayout layouts[] = {file_row_layout(plan, false),
						   file_row_layout(plan, true)};
	SourceRow row = {palloc(sizeof(Datum) * (plan->nvalues + 1)),
					 palloc(sizeof(bool) * (plan->nvalues + 1))};
	HeapTupleData tuple = {0};

	for (int file = 0, worker = 0; file < plan->set->nfiles;)
	{
		Size size;
		char *message = feeders_receive(feeders, worker, &size);
		MessageHead head = *(MessageHead *) message;

		CHECK_FOR_INTERRUPTS();
		for (Size at = HEAD_BYTES; at < size;)
		{
			const PackedRow *packed = (PackedRow *) (message + at);

			row.is_parsed = packed->position % 2;
			row.tuple = row.is_parsed && plan->ntuple > 0 ? &tuple : NULL;
			if (row.tuple != NULL)
			{
				tuple.t_len = ((TupleRow *) packed)->tuple_size;
				tuple.t_data = (HeapTupleHeader) ((TupleRow *) packed + 1);
			}
			else
				unpack_row(&layouts[row.is_parsed], packed, row.values,
						   row.nulls);

			/* The rows are in another processor's cache. */
			__builtin_prefetch(message + at + PREFETCH_BYTES);
			__builtin_prefetch(message + at + PREFETCH_BYTES + 64);
			sink->put_row(sink, &row, packed->position / 2);
			at += packed->size;
		}
		if (head.end == END_FILE)
		{
			sink->end_file(sink);
			worker = ++file % count;
		}
		else if (head.end != END_NOTHING)
			sink->end_chunk(sink, head.position, head.end == END_TURN);
		if (head.end == END_TURN)
			worker = (worker + 1) % count;
	}
}

static int
workers_for(const FilePlan *plan, int jobs)
{
	const InputFiles *set = plan->set;
	bool is_compressed =
		file_set_options(set, 0).compression != COMPRESSION_NONE;
	int64 wanted = set->bytes * (is_compressed ? 4 : 1) / BYTES_PER_WORKER;

	for (int i = 0; i < plan->nvalues; i++)
		if (plan->values[i].json == JSON_AS_CONTAINER)
			return 0;
	return parallel_team_size(jobs > 0 ? MAX_FEEDERS : wanted, jobs,
							  max_parallel_workers_per_gather);
}

/*
 * The memory in which a worker may keep rows beyond its queue.  It makes rows
 * of other files as fast as a load takes them, so there the memory would only
 * cost time.
 */
static Size
backlog_for(const FilePlan *plan)
{
	ReadOptions options = file_set_options(plan->set, 0);

	return options.compression != COMPRESSION_NONE ||
				   options.format == READ_JSONL ?
			   memory_budget() / 2 :
			   0;
}

/* NULL if no worker is to be had.  With reads_ahead, the rows are for later.
 */
Feeders *
file_workers_start(const FilePlan *plan, int jobs, bool reads_ahead)
{
	int count = workers_for(plan, jobs);
	StringInfo task;
	Feeders *feeders;

	if (count == 0)
		return NULL;
	task = write_plan(plan);
	feeders =
		feeders_launch("starload_file_worker", count, task, shared_settings,
					   reads_ahead ? backlog_for(plan) : 0);
	pfree(task->data);
	return feeders;
}

/* Pass all rows to the sink, and let the workers go. */
void
file_workers_read(const FilePlan *plan, Feeders *feeders, FileSink *sink)
{
	int count = feeders_count(feeders);

	elog(DEBUG1, "reading files with %d workers%s", count,
		 plan->ntuple > 0 ? ", which form the tuples" : "");
	receive_rows(plan, feeders, count, sink);
	feeders_end(feeders);
}
