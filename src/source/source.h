/*
 * source.h
 *	  The rows of a table, view or query, read once.
 */
#ifndef STARLOAD_SOURCE_SOURCE_H
#define STARLOAD_SOURCE_SOURCE_H

#include "nodes/parsenodes.h"

#include "scan/scan_plan.h"

typedef struct RowSource RowSource;

/* A local source comes from source_open(); other kinds fill this in alike. */
struct RowSource
{
	const char *label; /* what errors call it */
	TupleDesc desc;
	int64 estimated_rows; /* 0 when unknown */

	/* The columns, by number, whose text an output function wrote */
	Bitmapset *verbatim;

	/* Pass every row, in order, to callback. */
	void (*read)(RowSource *source, Snapshot snapshot, RowCallback callback,
				 void *arg);

	/* Local sources only */
	Oid relid; /* the relation that the text names; InvalidOid for a query */
	Statement *statement;
	bool allows_parallel_mode; /* is nothing in it parallel unsafe? */
};

extern RawStmt *source_parse(const char *sql);
extern RowSource *source_open(const char *text);
extern PlannedStmt *source_plan(const RowSource *source);
extern void source_check_snapshot(const RowSource *source, Snapshot snapshot);
extern void require_not_rewritten(Oid relid, Snapshot snapshot);

#endif /* STARLOAD_SOURCE_SOURCE_H */
