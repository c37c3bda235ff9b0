/*
 * progress.h
 *	  Progress of a call, in pg_stat_progress_copy and as notices.
 */
#ifndef STARLOAD_BASE_PROGRESS_H
#define STARLOAD_BASE_PROGRESS_H

#include "datatype/timestamp.h"

typedef enum ProgressDirection
{
	PROGRESS_LOADING,
	PROGRESS_EXPORTING
} ProgressDirection;

typedef struct Progress
{
	ProgressDirection direction;
	Oid relid;		   /* InvalidOid for a query */
	const char *label; /* the table, as notices name it */
	const char *phase;
	int64 rows;
	int64 expected_rows;  /* 0 when unknown */
	int64 bytes;		  /* the caller may keep this up to date */
	int64 expected_bytes; /* and this, for the phase; 0 when unknown */
	TimestampTz phase_start;
} Progress;

extern Progress *progress_begin(ProgressDirection direction, Oid relid,
								const char *label);
extern void progress_phase(Progress *progress, const char *phase,
						   int64 expected_rows);
extern Progress *progress_begin_phase(Oid relid, const char *label,
									  const char *phase, int64 expected_rows);
extern void progress_advance(Progress *progress, int64 rows);
extern void progress_end(Progress *progress);

#endif /* STARLOAD_BASE_PROGRESS_H */
