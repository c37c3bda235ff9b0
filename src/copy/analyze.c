/*
 * analyze.c
 *	  Collecting the statistics of the copies.
 *
 * From PostgreSQL 17, ANALYZE evaluates an index's expressions with only
 * pg_catalog on the search_path.  A function that needs more fails there, as
 * it does in autovacuum.  That is no reason to lose the copy.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/paths.h"
#include "utils/timestamp.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/progress.h"
#include "base/settings.h"
#include "copy/analyze.h"
#include "copy/statistics.h"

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

/*
 * Compute the statistics of some new or truncated targets ahead, while workers
 * are busy.  They wait in memory, so a great many tables are not all done.
 */
void
analyze_beside_workers(List *transfers)
{
	Size held = 0;

	foreach_ptr(Transfer, transfer, transfers)
	{
		TimestampTz start = GetCurrentTimestamp();

		if (held > memory_budget() / 8 ||
			transfer_expected_pages(transfer) < min_parallel_index_scan_size ||
			!compat_owns_relation(transfer->target, GetUserId()))
			continue;
		transfer->statistics =
			statistics_compute(transfer->target, transfer->rows);
		foreach_ptr(HeapTupleData, row, transfer->statistics)
			held += row->t_len;
		transfer_charge(transfer, start);
	}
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
		if (transfer->statistics != NIL &&
			statistics_are_of_columns(transfer->target))
			statistics_store(transfer->target, transfer->rows,
							 transfer->statistics);
		else if (transfer_indexes_need_path(plan, transfer))
			analyze_or_warn(transfer, sql);
		else
			run_command(sql);
		progress_advance(progress, transfer->rows);
		progress_end(progress);
		transfer_charge(transfer, start);
	}
}
