/*
 * reading.h
 *	  Queries on the source of a copy, wherever it is.
 */
#ifndef STARLOAD_COPY_READING_H
#define STARLOAD_COPY_READING_H

#include "copy/plan.h"
#include "source/source.h"

extern char *reading_from(const Transfer *transfer);
extern void reading_try(const CopyPlan *plan, const Transfer *transfer,
						const char *condition, const char *what,
						const char *hint);
extern RowSource *reading_open(const CopyPlan *plan, const Transfer *transfer,
							   const char *sql);
extern void reading_run(const CopyPlan *plan, const Transfer *transfer,
						const char *sql, RowCallback callback, void *arg);
extern void reading_run_here(Oid table, const char *sql, RowCallback callback,
							 void *arg);
extern bool reading_finds_row(Oid table);
extern int64 reading_count(const CopyPlan *plan, const Transfer *transfer);

#endif /* STARLOAD_COPY_READING_H */
