/*
 * progress.c
 *	  Progress of a call, in pg_stat_progress_copy and as notices.
 *
 * A backend has one progress slot.  CREATE INDEX, ANALYZE and an error caught
 * in a user's function each clear it, so every report claims it again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/timestamp.h"

#include "base/progress.h"
#include "base/settings.h"

/*
 * The time is kept across tables, or a long call on small tables would never
 * send a notice.
 */
static TimestampTz last_notice;

static void
publish(const Progress *progress)
{
	static const int fields[] = {PROGRESS_COPY_COMMAND, PROGRESS_COPY_TYPE,
								 PROGRESS_COPY_TUPLES_PROCESSED,
								 PROGRESS_COPY_BYTES_PROCESSED,
								 PROGRESS_COPY_BYTES_TOTAL};
	bool loading = progress->direction == PROGRESS_LOADING;
	int64 values[] = {
		loading ? PROGRESS_COPY_COMMAND_FROM : PROGRESS_COPY_COMMAND_TO,
		loading ? PROGRESS_COPY_TYPE_CALLBACK : PROGRESS_COPY_TYPE_FILE,
		progress->rows, progress->bytes, progress->expected_bytes};

	if (MyBEEntry->st_progress_command != PROGRESS_COMMAND_COPY ||
		MyBEEntry->st_progress_command_target != progress->relid)
		pgstat_progress_start_command(PROGRESS_COMMAND_COPY, progress->relid);
	pgstat_progress_update_multi_param(lengthof(fields), fields, values);
}

static void
send_notice(const Progress *progress, TimestampTz now)
{
	double seconds = (double) Max(now - progress->phase_start, 1) / 1e6;
	const char *percent = "";

	/* Leave out an estimate that the count has passed. */
	if (progress->expected_bytes > 0)
		percent = psprintf(", %lld bytes, %.0f%%", (long long) progress->bytes,
						   100.0 * (double) progress->bytes /
							   (double) progress->expected_bytes);
	else if (progress->expected_rows > 0 &&
			 progress->rows <= progress->expected_rows)
		percent = psprintf(", %.0f%%", 100.0 * (double) progress->rows /
										   (double) progress->expected_rows);

	ereport(NOTICE,
			errmsg("%s: %s, %lld rows, %.0f rows/s%s", progress->label,
				   progress->phase, (long long) progress->rows,
				   (double) progress->rows / seconds, percent),
			errhidestmt(true), errhidecontext(true));
}

/* Start reporting on one table.  Name a phase before counting rows. */
Progress *
progress_begin(ProgressDirection direction, Oid relid, const char *label)
{
	Progress *progress = palloc0(sizeof(Progress));

	progress->direction = direction;
	progress->relid = relid;
	progress->label = label;
	return progress;
}

/* Start a phase, which counts its rows from zero. */
void
progress_phase(Progress *progress, const char *phase, int64 expected_rows)
{
	progress->phase = phase;
	progress->rows = 0;
	progress->expected_rows = expected_rows;
	progress->expected_bytes = 0;
	progress->phase_start = GetCurrentTimestamp();
	publish(progress);
}

/* Start reporting on a table that is loaded in one phase. */
Progress *
progress_begin_phase(Oid relid, const char *label, const char *phase,
					 int64 expected_rows)
{
	Progress *progress = progress_begin(PROGRESS_LOADING, relid, label);

	progress_phase(progress, phase, expected_rows);
	return progress;
}

/* Count more rows.  This reads the clock, so call it once a batch. */
void
progress_advance(Progress *progress, int64 rows)
{
	TimestampTz now = GetCurrentTimestamp();

	CHECK_FOR_INTERRUPTS();
	progress->rows += rows;
	publish(progress);

	if (starload_progress_interval > 0 &&
		TimestampDifferenceExceeds(
			Max(last_notice, GetCurrentStatementStartTimestamp()), now,
			starload_progress_interval))
	{
		send_notice(progress, now);
		last_notice = now;
	}
}

void
progress_end(Progress *progress)
{
	pgstat_progress_end_command();
	pfree(progress);
}
