/*
 * sequence_block.c
 *	  Taking many consecutive values from a sequence in one step.
 *
 * nextval() followed by setval() races with every other nextval(), and a lock
 * that keeps those out would wait for each transaction that has used the
 * sequence.  So we do what nextval() does: read and change the sequence's one
 * row under its buffer lock, and log the new row.  That takes the same
 * relation lock as nextval(), and does not roll back either.
 *
 * Blocks come from ascending sequences, and callers check the rights.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "commands/sequence.h"
#include "common/int.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/inval.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "sequence/sequence_block.h"

typedef struct LockedSequence
{
	Relation relation;
	Buffer buffer;
	HeapTupleData tuple;
	Form_pg_sequence_data state;
	int64 next;		/* what nextval() would give */
	bool exhausted; /* instead, if that is past bigint */
} LockedSequence;

FormData_pg_sequence
sequence_catalog_row(Oid sequence)
{
	HeapTuple row = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
	FormData_pg_sequence options;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for sequence %u", sequence);
	memcpy(&options, GETSTRUCT(row),
		   offsetof(FormData_pg_sequence, seqcycle) + sizeof(bool));
	ReleaseSysCache(row);
	return options;
}

/* Do count values from first stay within limit? */
bool
block_fits(int64 first, int64 count, int64 limit)
{
	int64 last;

	return !pg_add_s64_overflow(first, count - 1, &last) && last <= limit;
}

static void
lock_row(LockedSequence *sequence, int mode)
{
	int64 increment =
		sequence_catalog_row(RelationGetRelid(sequence->relation))
			.seqincrement;
	Page page;
	ItemId item;

	sequence->buffer = ReadBuffer(sequence->relation, 0);
	LockBuffer(sequence->buffer, mode);
	page = BufferGetPage(sequence->buffer);
	item = PageGetItemId(page, FirstOffsetNumber);
	sequence->tuple.t_data = (HeapTupleHeader) PageGetItem(page, item);
	sequence->tuple.t_len = ItemIdGetLength(item);
	sequence->state = (Form_pg_sequence_data) GETSTRUCT(&sequence->tuple);

	sequence->exhausted = pg_add_s64_overflow(
		sequence->state->last_value,
		sequence->state->is_called ? increment : 0, &sequence->next);
}

static void
lock_sequence(Oid relid, LockedSequence *sequence)
{
	sequence->relation = relation_open(relid, RowExclusiveLock);
	if (!sequence->relation->rd_islocaltemp)
		PreventCommandIfReadOnly("nextval()");

	/* With an XID, the commit flushes our WAL record. */
	if (RelationNeedsWAL(sequence->relation))
		(void) GetTopTransactionId();

	lock_row(sequence, BUFFER_LOCK_EXCLUSIVE);
}

static void
set_last_value(LockedSequence *sequence, int64 value)
{
	START_CRIT_SECTION();

	sequence->state->last_value = value;
	sequence->state->is_called = true;
	sequence->state->log_cnt = 0;
	MarkBufferDirty(sequence->buffer);

	if (RelationNeedsWAL(sequence->relation))
	{
		xl_seq_rec record = {compat_relation_locator(sequence->relation)};
		XLogRecPtr lsn;

		XLogBeginInsert();
		XLogRegisterBuffer(0, sequence->buffer, REGBUF_WILL_INIT);
		XLogRegisterData((char *) &record, sizeof(record));
		XLogRegisterData((char *) sequence->tuple.t_data,
						 (int) sequence->tuple.t_len);
		lsn = XLogInsert(RM_SEQ_ID, XLOG_SEQ_LOG);
		PageSetLSN(BufferGetPage(sequence->buffer), lsn);
	}

	END_CRIT_SECTION();
}

static void
unlock_sequence(LockedSequence *sequence)
{
	UnlockReleaseBuffer(sequence->buffer);
	relation_close(sequence->relation, NoLock);
}

typedef struct Peek
{
	LockedSequence *sequence;
	SequenceState *state;
} Peek;

static void
read_state(void *arg)
{
	const Peek *peek = arg;

	lock_row(peek->sequence, BUFFER_LOCK_SHARE);
	*peek->state = (SequenceState){peek->sequence->state->last_value,
								   peek->sequence->state->is_called};
	UnlockReleaseBuffer(peek->sequence->buffer);
}

/*
 * False if a restart has replaced the file that we knew the sequence by.  Then
 * even a read that succeeds is worthless: the restart discards the old buffer
 * unwritten before it removes the file, whose page is stale or all zeroes.
 */
static bool
try_peek(LockedSequence *sequence, SequenceState *state)
{
	Oid file = sequence->relation->rd_rel->relfilenode;
	Peek peek = {sequence, state};
	ErrorData *error = try_in_subtransaction(read_state, &peek);
	bool replaced;

	/* A restart announces the new file before it touches the old one. */
	AcceptInvalidationMessages();
	replaced = sequence->relation->rd_rel->relfilenode != file;
	if (error != NULL &&
		!(replaced && (error->sqlerrcode == ERRCODE_DATA_CORRUPTED ||
					   error->sqlerrcode == ERRCODE_UNDEFINED_FILE)))
		ReThrowError(error);
	return !replaced;
}

/*
 * A restart waits for no reader, and removes the old file as it commits.  A
 * lock against that would make dry runs and copies wait for a whole refresh,
 * so we read again instead.
 */
static SequenceState
peek(Oid relid, LockedSequence *sequence)
{
	SequenceState state = {0};

	sequence->relation = relation_open(relid, AccessShareLock);
	AcceptInvalidationMessages();
	while (!try_peek(sequence, &state))
		CHECK_FOR_INTERRUPTS();
	relation_close(sequence->relation, NoLock);
	return state;
}

/* Where a sequence stands, whichever way it counts. */
SequenceState
sequence_peek(Oid relid)
{
	LockedSequence sequence;

	return peek(relid, &sequence);
}

/* Set *first, and take the block unless it would pass the limit. */
bool
sequence_take_block(Oid relid, const BlockRequest *request, int64 *first)
{
	LockedSequence sequence = {0};
	bool fits;

	if (request->peek)
		(void) peek(relid, &sequence);
	else
		lock_sequence(relid, &sequence);
	*first =
		sequence.exhausted ? PG_INT64_MAX : Max(sequence.next, request->floor);
	fits = !sequence.exhausted &&
		   block_fits(*first, request->count, request->limit);
	if (request->peek)
		return fits;
	if (fits)
		set_last_value(&sequence, *first + (request->count - 1));
	unlock_sequence(&sequence);
	return fits;
}

/* Make a sequence continue after value, if it has that to come. */
void
sequence_advance_to(Oid relid, int64 value)
{
	FormData_pg_sequence options = sequence_catalog_row(relid);
	bool rising = options.seqincrement > 0;
	LockedSequence sequence;

	if (value < options.seqmin || value > options.seqmax)
		return;
	lock_sequence(relid, &sequence);
	if (!sequence.exhausted &&
		(rising ? sequence.next <= value : sequence.next >= value))
		set_last_value(&sequence, value);
	unlock_sequence(&sequence);
}
