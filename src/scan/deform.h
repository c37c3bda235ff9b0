/*
 * deform.h
 *	  Taking many heap tuples apart at once.
 */
#ifndef STARLOAD_SCAN_DEFORM_H
#define STARLOAD_SCAN_DEFORM_H

#include "access/htup.h"

#include "batch/batch.h"

/* Tuples of one table, which stay where they are while values are in use. */
typedef struct TupleRun
{
	Oid table;
	int count;
	HeapTupleHeader tuples[BATCH_ROWS];
	ItemPointerData tids[BATCH_ROWS];
} TupleRun;

typedef struct Deformer Deformer;

/*
 * attributes has one for each of a batch's first columns: a column of the
 * table, its ctid or tableoid, or InvalidAttrNumber for a null.
 */
extern Deformer *deformer_create(TupleDesc desc, const AttrNumber *attributes,
								 int count);
extern void deform_run(Deformer *deformer, TupleRun *run, RowBatch *batch);

#endif /* STARLOAD_SCAN_DEFORM_H */
