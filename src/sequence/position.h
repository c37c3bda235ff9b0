/*
 * position.h
 *	  Making a sequence continue where another stands.
 */
#ifndef STARLOAD_SEQUENCE_POSITION_H
#define STARLOAD_SEQUENCE_POSITION_H

#include "utils/relcache.h"

#include "sequence/sequence_block.h"

typedef struct SequencePosition
{
	SequenceState state;
	bool restarted; /* then keys in use may lie beyond that state */
} SequencePosition;

extern void sequence_restart(Oid sequence, const char *value);
extern void sequence_set_position(Oid sequence,
								  const SequencePosition *position);
extern void sequence_follow(Oid sequence, const SequencePosition *position,
							List *reloaded);
extern void sequence_follow_reload(Relation table, AttrNumber column,
								   const SequencePosition *position,
								   List *reloaded);
extern void sequence_pass_keys(Oid sequence, bool is_identity);
extern void sequence_pass_column(Oid relid, AttrNumber column);

#endif /* STARLOAD_SEQUENCE_POSITION_H */
