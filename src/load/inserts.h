/*
 * inserts.h
 *	  The rows that a load will add, their keys, and adding them.
 */
#ifndef STARLOAD_LOAD_INSERTS_H
#define STARLOAD_LOAD_INSERTS_H

#include "load/pipeline.h"

extern Inserts *inserts_create(void);
extern Spool *inserts_run(Load *load);
extern void inserts_end_run(Load *load);
extern void inserts_assign_keys(Load *load);
extern void inserts_preview(Load *load, List *attributes,
							const RowLayout *layout, BatchCallback callback,
							void *arg);
extern void inserts_write(Load *load);
extern void inserts_free(Load *load);

#endif /* STARLOAD_LOAD_INSERTS_H */
