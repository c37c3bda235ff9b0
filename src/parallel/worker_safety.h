/*
 * worker_safety.h
 *	  What a parallel worker may evaluate.
 */
#ifndef STARLOAD_PARALLEL_WORKER_SAFETY_H
#define STARLOAD_PARALLEL_WORKER_SAFETY_H

#include "nodes/nodes.h"
#include "utils/relcache.h"

extern char parallel_hazard(Node *expression);
extern bool workers_can_scan(List *scans);
extern bool index_suits_worker(Relation index);

#endif /* STARLOAD_PARALLEL_WORKER_SAFETY_H */
