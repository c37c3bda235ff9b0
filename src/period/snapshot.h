/*
 * snapshot.h
 *	  Keeping a history table for each of a set of tables.
 */
#ifndef STARLOAD_PERIOD_SNAPSHOT_H
#define STARLOAD_PERIOD_SNAPSHOT_H

#include "nodes/pg_list.h"

typedef struct SnapshotRequest
{
	const char *tables;
	const char *target_schema;
	int32 period;
	const char *allow_empty;
	const char *server;
	bool dry_run;
	const char *exclude;
} SnapshotRequest;

/* Returns a List of PeriodTable. */
extern List *snapshot_tables(const SnapshotRequest *request);

#endif /* STARLOAD_PERIOD_SNAPSHOT_H */
