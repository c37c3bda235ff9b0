/*
 * replay.c
 *	  A source that is read once, and gives its rows several times.
 *
 * A second run of a query may give other rows.  Files are passed on as they
 * are: a reading fails if they have changed, and shared_files.c saves the
 * second one.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "star/replay.h"

typedef struct ReplayedSource
{
	RowSource base;
	RowSource *origin;
	int readings_left;
	Tuplestorestate *rows; /* NULL until it is read */
	RowCallback callback;
	void *arg;
	MemoryContext context;
} ReplayedSource;

static void
keep_row(TupleTableSlot *row, void *arg)
{
	ReplayedSource *source = arg;

	tuplestore_puttupleslot(source->rows, row);
	source->callback(row, source->arg);
}

static void
read_origin(ReplayedSource *source, Snapshot snapshot)
{
	MemoryContext previous = MemoryContextSwitchTo(source->context);

	source->rows = tuplestore_begin_heap(false, false, work_mem);
	MemoryContextSwitchTo(previous);
	source->origin->read(source->origin, snapshot, keep_row, source);
}

static void
replay(ReplayedSource *source)
{
	TupleTableSlot *row =
		MakeSingleTupleTableSlot(source->base.desc, &TTSOpsMinimalTuple);

	tuplestore_rescan(source->rows);
	while (tuplestore_gettupleslot(source->rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		source->callback(row, source->arg);
	}
	ExecDropSingleTupleTableSlot(row);
}

static void
read_or_replay(RowSource *base, Snapshot snapshot, RowCallback callback,
			   void *arg)
{
	ReplayedSource *source = (ReplayedSource *) base;

	source->callback = callback;
	source->arg = arg;
	if (source->rows == NULL)
		read_origin(source, snapshot);
	else
		replay(source);
	if (--source->readings_left == 0)
		tuplestore_end(source->rows);
}

/* The caller reads the result exactly so many times. */
RowSource *
replay_source_create(RowSource *origin, int readings)
{
	ReplayedSource *source;

	if (origin->read_values != NULL)
		return origin;
	source = palloc(sizeof(ReplayedSource));
	*source =
		(ReplayedSource){.base = {.label = origin->label,
								  .desc = origin->desc,
								  .estimated_rows = origin->estimated_rows,
								  .verbatim = origin->verbatim,
								  .read = read_or_replay},
						 .origin = origin,
						 .readings_left = readings,
						 .context = CurrentMemoryContext};
	return &source->base;
}
