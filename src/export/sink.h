/*
 * sink.h
 *	  Turning numbered chunks of rows into files, in any number of processes.
 */
#ifndef STARLOAD_EXPORT_SINK_H
#define STARLOAD_EXPORT_SINK_H

#include "executor/tuptable.h"

#include "export/destination.h"
#include "export/options.h"

/* One process's end of the files. */
typedef struct Sink Sink;

/* What all processes share. */
typedef struct SinkState SinkState;

extern Sink *sink_create(const ExportOptions *options, TupleDesc desc,
						 Destination *destination, Progress *progress);
extern List *sink_finish(Sink *sink);

extern int sink_width(const Sink *sink);
extern Size sink_chunk_bytes(const Sink *sink);
extern double sink_usual_chunks(const Sink *sink, double chunks);
extern void sink_begin_chunk(Sink *sink, uint64 number);
extern void sink_add_values(Sink *sink, const Datum *values,
							const bool *nulls);
extern void sink_add_row(Sink *sink, TupleTableSlot *row);
extern void sink_end_chunk(Sink *sink);

extern Size sink_state_size(const Sink *sink);
extern void sink_move_state(Sink *sink, SinkState *place);
extern Sink *sink_attach(SinkState *state, TupleDesc desc,
						 Destination *destination);

#endif /* STARLOAD_EXPORT_SINK_H */
