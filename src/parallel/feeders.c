/*
 * feeders.c
 *	  Background workers that send messages to the process that started them.
 *
 * Unlike parallel workers, feeders do not share the caller's transaction.  The
 * caller therefore stays out of parallel mode, and may write, fire triggers
 * and start subtransactions while they run.  In return, a feeder may use only
 * built-in types and functions, and the settings that it is given.
 *
 * A feeder's error travels in its queue, so the caller meets it at its place
 * among the messages, as if it had done the work itself.
 *
 * Feeders may be started well before the caller wants their messages.  Until
 * it does, each keeps a backlog of them in its own memory.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "storage/shm_mq.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "parallel/feeders.h"

#define QUEUE_BYTES ((Size) 4 * 1024 * 1024)

/* Each message begins with 0 or an error's code, padded to keep alignment. */
typedef int64 MessageCode;

/* The queues follow this, then the settings, then the task. */
typedef struct SharedStart
{
	Oid database;
	Oid user;
	PGPROC *leader;
	int leader_pid;
	int nqueues;
	int count; /* of the feeders that got a slot */
	pg_atomic_uint32 is_counted;
	Size settings_size;
	Size backlog; /* the bytes that each feeder may keep */
	pg_atomic_uint32 is_receiving;
} SharedStart;

struct Feeders
{
	dsm_segment *segment;
	int count;
	BackgroundWorkerHandle *workers[MAX_FEEDERS];
	shm_mq_handle *queues[MAX_FEEDERS];
};

/* In a feeder, its end of its queue. */
static shm_mq_handle *own_queue;
static SharedStart *own_start;

typedef struct KeptMessage
{
	Size size;
	char data[FLEXIBLE_ARRAY_MEMBER];
} KeptMessage;

/* In a feeder, the KeptMessages that it has not sent yet. */
static List *backlog;
static Size backlog_room;

static char *
queue_address(SharedStart *start, int number)
{
	return (char *) start + MAXALIGN(sizeof(SharedStart)) +
		   number * QUEUE_BYTES;
}

/*
 * Names and values, each with its terminator, and then an empty name.  A name
 * that this version of PostgreSQL lacks is left out.
 */
static StringInfo
list_settings(const char *const *names)
{
	StringInfo list = makeStringInfo();

	for (; *names != NULL; names++)
	{
		const char *value = GetConfigOption(*names, true, false);

		if (value != NULL)
			appendStringInfo(list, "%s%c%s%c", *names, '\0', value, '\0');
	}
	do
		appendStringInfoChar(list, '\0');
	while (list->len != MAXALIGN(list->len));
	return list;
}

static bool
register_feeder(Feeders *feeders, const char *function)
{
	int number = feeders->count;
	shm_mq *queue = shm_mq_create(
		queue_address(dsm_segment_address(feeders->segment), number),
		QUEUE_BYTES);
	BackgroundWorker worker = {
		.bgw_type = "starload reader",
		.bgw_flags =
			BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/pg_starload",
		.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(feeders->segment)),
		.bgw_notify_pid = MyProcPid,
	};
	MemoryContext previous;
	bool has_slot;

	snprintf(worker.bgw_name, BGW_MAXLEN, "starload reader for PID %d",
			 MyProcPid);
	strlcpy(worker.bgw_function_name, function, BGW_MAXLEN);
	memcpy(worker.bgw_extra, &number, sizeof(number));
	shm_mq_set_receiver(queue, MyProc);

	/* An abort frees the caller's memory before it detaches the segment. */
	previous = MemoryContextSwitchTo(TopTransactionContext);
	has_slot =
		RegisterDynamicBackgroundWorker(&worker, &feeders->workers[number]);
	MemoryContextSwitchTo(previous);
	if (!has_slot)
		return false;
	feeders->count++;
	feeders->queues[number] =
		shm_mq_attach(queue, feeders->segment, feeders->workers[number]);
	return true;
}

/* A feeder may be busy for minutes before it next looks at its queue. */
static void
stop_feeders(dsm_segment *segment, Datum argument)
{
	Feeders *feeders = (Feeders *) DatumGetPointer(argument);

	for (int i = 0; i < feeders->count; i++)
	{
		TerminateBackgroundWorker(feeders->workers[i]);
		pfree(feeders->workers[i]);
	}
	pfree(feeders);
}

/* Each feeder's first message says that it has connected. */
static bool
all_are_ready(const Feeders *feeders)
{
	for (int i = 0; i < feeders->count; i++)
	{
		Size size;
		void *data;

		if (shm_mq_receive(feeders->queues[i], &size, &data, false) !=
			SHM_MQ_SUCCESS)
			return false;
	}
	return feeders->count > 0;
}

/*
 * Start up to count feeders.  function calls feeder_run(), and settings ends
 * with NULL.  Returns NULL if none can start.  An error stops the feeders, as
 * it detaches the segment.
 */
Feeders *
feeders_launch(const char *function, int count, const StringInfoData *task,
			   const char *const *settings, Size backlog_bytes)
{
	Feeders *feeders =
		MemoryContextAllocZero(TopTransactionContext, sizeof(Feeders));
	StringInfo values = list_settings(settings);
	int wanted = Min(count, MAX_FEEDERS);
	SharedStart *start;

	feeders->segment =
		dsm_create(MAXALIGN(sizeof(SharedStart)) + wanted * QUEUE_BYTES +
					   values->len + task->len,
				   DSM_CREATE_NULL_IF_MAXSEGMENTS);
	if (feeders->segment == NULL)
		return NULL;
	on_dsm_detach(feeders->segment, stop_feeders, PointerGetDatum(feeders));
	start = dsm_segment_address(feeders->segment);
	*start = (SharedStart){MyDatabaseId,
						   GetAuthenticatedUserId(),
						   MyProc,
						   MyProcPid,
						   wanted,
						   .settings_size = values->len,
						   .backlog = backlog_bytes};
	pg_atomic_init_u32(&start->is_receiving, 0);
	pg_atomic_init_u32(&start->is_counted, 0);
	memcpy(queue_address(start, wanted), values->data, values->len);
	memcpy(queue_address(start, wanted) + values->len, task->data, task->len);

	/* In our group, they never wait for a lock of ours on a catalog. */
	BecomeLockGroupLeader();
	while (feeders->count < wanted && register_feeder(feeders, function))
		;
	start->count = feeders->count;
	pg_atomic_fetch_add_u32(&start->is_counted, 1);
	if (all_are_ready(feeders))
		return feeders;
	feeders_end(feeders);
	return NULL;
}

int
feeders_count(const Feeders *feeders)
{
	return feeders->count;
}

static void
raise_feeder_error(int code, const char *message)
{
	const char *detail = message + strlen(message) + 1;
	const char *hint = detail + strlen(detail) + 1;

	ereport(ERROR, errcode(code), errmsg_internal("%s", message),
			*detail ? errdetail_internal("%s", detail) : 0,
			*hint ? errhint("%s", hint) : 0);
}

/* A feeder's next message, which is aligned, and valid until the one after. */
char *
feeders_receive(Feeders *feeders, int number, Size *size)
{
	SharedStart *start = dsm_segment_address(feeders->segment);
	MessageCode *code;

	pg_atomic_write_u32(&start->is_receiving, 1);
	if (shm_mq_receive(feeders->queues[number], size, (void **) &code,
					   false) != SHM_MQ_SUCCESS)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("a worker that reads files has exited"),
				errhint("The server's log says why."));
	if (*code != 0)
		raise_feeder_error((int) *code, (char *) (code + 1));
	*size -= sizeof(MessageCode);
	return (char *) (code + 1);
}

/* Wait for the feeders to exit, so that the next call finds free slots. */
void
feeders_end(Feeders *feeders)
{
	for (int i = 0; i < feeders->count; i++)
		shm_mq_detach(feeders->queues[i]);
	for (int i = 0; i < feeders->count; i++)
		(void) WaitForBackgroundWorkerShutdown(feeders->workers[i]);
	dsm_detach(feeders->segment);
}

/*
 * A message that is abandoned halfway corrupts the queue, so a cancel has to
 * wait: its error would be sent next.  SIGTERM still ends the feeder.
 */
static void
send_message(MessageCode code, const char *data, Size size)
{
	shm_mq_iovec parts[] = {{(char *) &code, sizeof(code)}, {data, size}};

	HOLD_CANCEL_INTERRUPTS();
	if (shm_mq_sendv(own_queue, parts, lengthof(parts), false, true) !=
		SHM_MQ_SUCCESS)
		proc_exit(0);
	RESUME_CANCEL_INTERRUPTS();
}

/* Nothing in here raises an error, so no message is sent twice. */
static void
send_backlog(void)
{
	foreach_ptr(KeptMessage, message, backlog)
		send_message(0, message->data, message->size);
	list_free_deep(backlog);
	backlog = NIL;
	backlog_room = 0;
}

static void
add_to_backlog(const char *data, Size size)
{
	MemoryContext previous = MemoryContextSwitchTo(TopMemoryContext);
	KeptMessage *message = palloc(offsetof(KeptMessage, data) + size);

	message->size = size;
	memcpy(message->data, data, size);
	backlog = lappend(backlog, message);
	backlog_room -= Min(GetMemoryChunkSpace(message), backlog_room);
	MemoryContextSwitchTo(previous);
}

void
feeder_send(const char *data, Size size)
{
	if (size < backlog_room &&
		pg_atomic_read_u32(&own_start->is_receiving) == 0)
	{
		add_to_backlog(data, size);
		return;
	}
	send_backlog();
	send_message(0, data, size);
}

static void
send_error(void)
{
	ErrorData *error = CopyErrorData();
	StringInfo text = makeStringInfo();

	FlushErrorState();

	/* Hold no lock while waiting for room in the queue. */
	AbortCurrentTransaction();
	appendStringInfo(text, "%s%c%s%c%s%c", error->message, '\0',
					 error->detail ? error->detail : "", '\0',
					 error->hint ? error->hint : "", '\0');
	send_backlog();
	send_message(error->sqlerrcode, text->data, text->len);
}

/* The body of a feeder's process. */
void
feeder_run(Datum argument, FeederWork work)
{
	dsm_segment *segment;
	SharedStart *start;
	shm_mq *queue;
	int number;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	MemoryContextSwitchTo(TopMemoryContext);

	/* If either fails, the caller has failed already. */
	segment = dsm_attach(DatumGetUInt32(argument));
	start = segment ? dsm_segment_address(segment) : NULL;
	if (start == NULL ||
		!BecomeLockGroupMember(start->leader, start->leader_pid))
		return;

	memcpy(&number, MyBgworkerEntry->bgw_extra, sizeof(number));
	queue = (shm_mq *) queue_address(start, number);
	shm_mq_set_sender(queue, MyProc);
	own_queue = shm_mq_attach(queue, segment, NULL);
	BackgroundWorkerInitializeConnectionByOid(start->database, start->user,
											  BGWORKER_BYPASS_ALLOWCONN);
	StartTransactionCommand();
	for (char *name = queue_address(start, start->nqueues); *name != '\0';)
	{
		char *value = name + strlen(name) + 1;

		SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
		name = value + strlen(value) + 1;
	}
	pgstat_report_activity(STATE_RUNNING, MyBgworkerEntry->bgw_name);

	/* The caller is almost always done with registering by now. */
	while (pg_atomic_fetch_add_u32(&start->is_counted, 0) == 0)
	{
		CHECK_FOR_INTERRUPTS();
		pg_usleep(1000);
	}
	send_message(0, "", 0);
	own_start = start;
	backlog_room = start->backlog;

	PG_TRY();
	{
		work(queue_address(start, start->nqueues) + start->settings_size,
			 number, start->count);
		CommitTransactionCommand();
		send_backlog();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(TopMemoryContext);
		send_error();
	}
	PG_END_TRY();
}
