/*
 * spool.h
 *	  Rows set aside, in memory and then in a temporary file.
 */
#ifndef STARLOAD_BATCH_SPOOL_H
#define STARLOAD_BATCH_SPOOL_H

#include "nodes/pg_list.h"

#include "batch/packed_row.h"

typedef struct Spool Spool;

/* Compares two rows, as for qsort(). */
typedef int (*RowOrder)(const PackedRow *a, const PackedRow *b);

extern Spool *spool_create(const RowLayout *layout, Size memory);
extern PackedRow *spool_put(Spool *spool, const Datum *values,
							const bool *nulls, int64 position);
extern void spool_put_batch(Spool *spool, const RowBatch *batch);
extern void spool_put_packed(Spool *spool, const PackedRow *row,
							 int64 position);
extern void spool_seal(Spool *spool);
extern int64 spool_rows(const Spool *spool);
extern int64 spool_bytes(const Spool *spool);
extern void spool_replay(Spool *spool, BatchCallback callback, void *arg);
extern void spools_merge(List *spools, BatchCallback callback, void *arg);
extern void spools_merge_by(List *spools, RowOrder order,
							BatchCallback callback, void *arg);
extern void spool_free(Spool *spool);
extern void spools_free(List *spools);

#endif /* STARLOAD_BATCH_SPOOL_H */
