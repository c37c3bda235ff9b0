/*
 * after_triggers.c
 *	  Queueing the user's AFTER INSERT triggers for rows written in bulk.
 *
 * An INSERT only queues these triggers, and the executor fires them once all
 * rows are stored and indexed.  So they cannot tell how the rows were written,
 * as long as the same events are queued in the same order.  An event needs its
 * row's TID, and each partition stores its rows at its own time, so the order
 * of arrival is kept here.
 *
 * The triggers of foreign keys are left out.  Their parents have been found
 * and locked before the first row is written.  If the user's trigger then
 * deletes one, the parent's own trigger meets the new rows, as after INSERT.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "base/user_code.h"
#include "write/after_triggers.h"

typedef struct PendingRow
{
	ResultRelInfo *leaf;
	TupleTableSlot *slot;
	HeapTuple tuple;
} PendingRow;

struct AfterTriggers
{
	ModifyTableState *modify;
	PendingRow *rows;
	int nrows;
	int capacity;
};

/*
 * A WHEN condition runs as its row is queued, and could see the rows after it.
 * A deferrable unique index needs to say which rows are to be checked again.
 */
bool
trigger_can_be_queued(const Trigger *trigger)
{
	return TRIGGER_FOR_AFTER(trigger->tgtype) &&
		   trigger->tgfoid != F_UNIQUE_KEY_RECHECK &&
		   (trigger->tgqual == NULL ||
			user_code_in(list_make1(stringToNode(trigger->tgqual))) !=
				USER_CODE_VOLATILE);
}

AfterTriggers *
after_triggers_begin(ModifyTableState *modify)
{
	AfterTriggers *triggers = palloc0(sizeof(AfterTriggers));

	triggers->modify = modify;
	triggers->capacity = 16;
	triggers->rows = palloc(sizeof(PendingRow) * triggers->capacity);
	return triggers;
}

/*
 * Note a row that is about to be stored; slot is a heap slot of its table.
 * Returns the number of rows that wait to be queued.
 */
int
after_triggers_add(AfterTriggers *triggers, ResultRelInfo *leaf,
				   TupleTableSlot *slot, HeapTuple tuple)
{
	if (triggers->nrows == triggers->capacity)
	{
		triggers->capacity *= 2;
		triggers->rows =
			repalloc(triggers->rows, sizeof(PendingRow) * triggers->capacity);
	}
	triggers->rows[triggers->nrows++] = (PendingRow){leaf, slot, tuple};
	return triggers->nrows;
}

/* desc is the executor's own copy, so this lasts for one statement. */
static void
disable_foreign_key_triggers(TriggerDesc *desc)
{
	for (int i = 0; desc != NULL && i < desc->numtriggers; i++)
		if (RI_FKey_trigger_type(desc->triggers[i].tgfoid) == RI_TRIGGER_FK)
			desc->triggers[i].tgenabled = TRIGGER_DISABLED;
}

/* Once all rows are stored, queue triggers and fill the transition table. */
void
after_triggers_queue_rows(AfterTriggers *triggers)
{
	EState *estate = triggers->modify->ps.state;
	MemoryContext previous = MemoryContextSwitchTo(estate->es_query_cxt);

	for (int i = 0; i < triggers->nrows; i++)
	{
		const PendingRow *row = &triggers->rows[i];

		if (i == 0 || row->leaf != row[-1].leaf)
			disable_foreign_key_triggers(row->leaf->ri_TrigDesc);
		ResetPerTupleExprContext(estate);
		ExecStoreHeapTuple(row->tuple, row->slot, false);
		row->slot->tts_tableOid = row->tuple->t_tableOid =
			RelationGetRelid(row->leaf->ri_RelationDesc);
		ExecARInsertTriggers(estate, row->leaf, row->slot, NIL,
							 triggers->modify->mt_transition_capture);
		ExecClearTuple(row->slot);
	}
	triggers->nrows = 0;
	MemoryContextSwitchTo(previous);
}

/* This comes after the last row. */
void
after_triggers_queue_statement(AfterTriggers *triggers)
{
	ModifyTableState *modify = triggers->modify;

	ExecASInsertTriggers(modify->ps.state, modify->rootResultRelInfo,
						 modify->mt_transition_capture);
}
