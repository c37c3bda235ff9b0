/*
 * after_triggers.h
 *	  Queueing the user's AFTER INSERT triggers for rows written in bulk.
 */
#ifndef STARLOAD_WRITE_AFTER_TRIGGERS_H
#define STARLOAD_WRITE_AFTER_TRIGGERS_H

#include "nodes/execnodes.h"

typedef struct AfterTriggers AfterTriggers;

extern bool trigger_can_be_queued(const Trigger *trigger);

extern AfterTriggers *after_triggers_begin(ModifyTableState *modify);
extern int after_triggers_add(AfterTriggers *triggers, ResultRelInfo *leaf,
							  TupleTableSlot *slot, HeapTuple tuple);
extern void after_triggers_queue_rows(AfterTriggers *triggers);
extern void after_triggers_queue_statement(AfterTriggers *triggers);

#endif /* STARLOAD_WRITE_AFTER_TRIGGERS_H */
