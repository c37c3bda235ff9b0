/*
 * analyze.c
 *	  Collecting the statistics of the copies.
 *
 * From PostgreSQL 17, ANALYZE evaluates an index's expressions with only
 * pg_catalog on the search_path.  A function that needs more fails there, as
 *it does in autovacuum.  That is no reason to lose the copy.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/timestamp.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/progress.h"
#include "copy/analyze.h"

static bool
is_about_a_missing_name(int code)
{
	return code == ERRCODE_UNDEFINED_FUNCTION ||
		   code == ERRCODE_UNDEFINED_OBJECT || code == ERRCODE_UNDEFINED_TABLE;
}

static void
run_analyze(void *sql)
{
	run_command(sql);
}

static void
analyze_or_warn(const Transfer *transfer, char *sql)
{
	ErrorData *error = try_in_subtransaction(run_analyze, sql);

	if (error == NULL)
		return;
	if (!is_about_a_missing_name(error->sqlerrcode))
		ReThrowError(error);
	ereport(
		WARNING,
		errmsg("could not analyze %s: %s", transfer->target_name,
			   error->message),
		errhint(
			"Give the functions of its indexes a search_path, with ALTER FUNCTION."));
}

/* A role that reloads another's table leaves its statistics to autovacuum. */
void
analyze_targets(const CopyPlan *plan)
{
	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		TimestampTz start = GetCurrentTimestamp();
		char *sql = psprintf("ANALYZE %s", transfer->target_name);
		Progress *progress;

		if (!compat_owns_relation(transfer->target, GetUserId()))
			continue;
		progress = progress_begin_phase(transfer->target,
										transfer->target_name, "analyzing", 0);
		if (transfer_indexes_need_path(plan, transfer))
			analyze_or_warn(transfer, sql);
		else
			run_command(sql);
		progress_advance(progress, transfer->rows);
		progress_end(progress);
		transfer_charge(transfer, start);
	}
}
