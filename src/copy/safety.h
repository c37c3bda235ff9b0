/*
 * safety.h
 *	  What may happen during a parallel operation.
 */
#ifndef STARLOAD_COPY_SAFETY_H
#define STARLOAD_COPY_SAFETY_H

#include "fkey/foreign_key.h"

extern List *with_partitions(Oid relid);
extern bool workers_can_read(Oid relid);
extern bool can_hide_indexes(Oid relid);
extern bool workers_can_check(const ForeignKey *key);
extern bool insert_runs_user_code(Oid relid);
extern bool can_load_beside_workers(Oid relid, bool parses_values);

#endif /* STARLOAD_COPY_SAFETY_H */
