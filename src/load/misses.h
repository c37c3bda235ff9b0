/*
 * misses.h
 *	  Rows whose member a lookup did not find.
 */
#ifndef STARLOAD_LOAD_MISSES_H
#define STARLOAD_LOAD_MISSES_H

#include "load/pipeline.h"

extern Misses *misses_create(const LoadPlan *plan);
extern void misses_count(Misses *misses, const Lookup *lookup);
extern void misses_fail(Misses *misses, const Lookup *lookup,
						const RowBatch *batch, int row);
extern void misses_reject(Misses *misses, const Lookup *lookup,
						  RowBatch *batch, int row);
extern Stage *misses_stage(Load *load, Stage *next);
extern Spool *misses_rejected_rows(const Misses *misses);
extern Jsonb *misses_to_json(const Misses *misses);

#endif /* STARLOAD_LOAD_MISSES_H */
