/*
 * report.c
 *	  Progress reports for a call that goes through many tables.
 *
 * The time since the last notice carries over from one piece of work to the
 * next.  Otherwise a long copy of small tables would never say anything.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "copy/report.h"

static TimestampTz last_notice;

/* Start the clock for a new call. */
void
report_reset(void)
{
	last_notice = GetCurrentTimestamp();
}

Progress *
report_begin(Oid relid, const char *label, const char *phase,
			 int64 expected_rows)
{
	Progress *progress = progress_begin(PROGRESS_LOADING, relid, label);

	progress->last_notice = last_notice;
	progress_phase(progress, phase, expected_rows);
	return progress;
}

/* Send a notice if one is due, and end the report. */
void
report_end(Progress *progress)
{
	progress_advance(progress, 0);
	last_notice = progress->last_notice;
	progress_end(progress);
}
