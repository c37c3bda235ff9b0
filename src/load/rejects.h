/*
 * rejects.h
 *	  Writing rejected rows to the table that the caller keeps for them.
 */
#ifndef STARLOAD_LOAD_REJECTS_H
#define STARLOAD_LOAD_REJECTS_H

#include "load/pipeline.h"

extern Rejects *rejects_plan(const LoadPlan *plan);
extern void rejects_write(Rejects *rejects, Spool *rows, Progress *progress);

#endif /* STARLOAD_LOAD_REJECTS_H */
