/*
 * matviews.c
 *	  Refreshing materialized views after a reload.
 *
 * As in a restore, a view is computed here rather than copied.  So it shows
 * the masked rows and the subset.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "copy/matviews.h"
#include "copy/patterns.h"
#include "schema/catalog.h"

/* A view reads all that its own sources read, so it comes after them. */
/* clang-format off */
static const char order_query[] =
	"WITH RECURSIVE reads (viewer, relid) AS ("
	"  SELECT oid, oid FROM unnest($1) AS oid"
	"  UNION SELECT viewer, refobjid FROM reads"
	"  JOIN pg_rewrite r ON ev_class = relid AND ev_type = '1'"
	"  JOIN pg_depend ON classid = r.tableoid AND objid = r.oid"
	"  WHERE refclassid = 'pg_class'::regclass)"
	" SELECT viewer FROM reads WHERE relid = ANY ($1)"
	" GROUP BY viewer ORDER BY count(*), viewer";
/* clang-format on */

/*
 * The OIDs of the views here whose namesakes a pattern covers, and which are
 * populated there, in the order in which to refresh them.
 */
List *
matviews_find(const CopyPlan *plan)
{
	char *covered = patterns_cover(plan, "nspname", "relname");
	List *views = NIL;
	int level;

	if (covered == NULL || plan->spec->if_exists != EXISTS_RELOAD)
		return NIL;
	level = connection_begin_catalog();
	foreach_row(row,
				catalog_query(plan->source,
							  "SELECT nspname, relname FROM pg_class"
							  " JOIN pg_namespace n ON n.oid = relnamespace"
							  " WHERE relkind = 'm' AND relispopulated AND %s",
							  covered))
	{
		Oid view = patterns_counterpart(plan, row[0], row[1]);

		if (get_rel_relkind(view) != RELKIND_MATVIEW)
			continue;
		require_owner(view, "Refreshing a materialized view after a reload");
		views = lappend_oid(views, view);
	}
	if (views != NIL)
		views = connection_run_oids(connection_open(NULL),
									query_of_oids(order_query, views), 1);
	connection_end_catalog(level);
	return views;
}

static void
refresh_view(void *view)
{
	char *name = relation_name(*(Oid *) view);

	run_command(psprintf("REFRESH MATERIALIZED VIEW %s", name));
	run_command(psprintf("ANALYZE %s", name));
}

/* Returns the error if the view reads one that is not populated, else NULL. */
static ErrorData *
try_refresh(Oid view)
{
	ErrorData *error = try_in_subtransaction(refresh_view, &view);

	if (error != NULL &&
		error->sqlerrcode != ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE)
		ReThrowError(error);
	return error;
}

/*
 * The catalog does not say which views a function reads.  So all are emptied
 * first: one that comes too early then fails, rather than read old rows, and
 * waits for the next round.
 */
void
matviews_refresh(List *views)
{
	foreach_oid(view, views)
		run_command(psprintf("REFRESH MATERIALIZED VIEW %s WITH NO DATA",
							 relation_name(view)));
	while (views != NIL)
	{
		List *waiting = NIL;
		ErrorData *error = NULL;

		foreach_oid(view, views)
		{
			error = try_refresh(view);
			if (error != NULL)
				waiting = lappend_oid(waiting, view);
		}
		if (list_length(waiting) == list_length(views))
			ReThrowError(error);
		views = waiting;
	}
}
