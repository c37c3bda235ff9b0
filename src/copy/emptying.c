/*
 * emptying.c
 *	  Refusing a copy that would only wipe its targets.
 *
 * A mistyped filter or a source that is not loaded yet looks just like that.
 * The rows are counted as they are copied, so a filter still runs only once.
 */
#include "postgres.h"

#include "utils/acl.h"
#include "utils/rls.h"

#include "base/compat.h"
#include "base/rights.h"
#include "copy/emptying.h"
#include "copy/reading.h"
#include "copy/targets.h"

/* A table in "whole" has rows whatever the filter says. */
static bool
is_watched(const CopyPlan *plan, const Transfer *transfer)
{
	const Table *root = transfer->table->root;

	return root->reason == REASON_NAMED &&
		   !(root->extra && plan->spec->filter != NULL);
}

static bool
may_have_rows(Oid target)
{
	return !has_any_column_right(target, ACL_SELECT) ||
		   check_enable_rls(target, InvalidOid, true) == RLS_ENABLED ||
		   reading_finds_row(target);
}

/* A named table whose target has rows to lose, or NULL. */
const Transfer *
emptying_at_risk(const CopyPlan *plan)
{
	foreach_ptr(const Transfer, transfer,
				plan->spec->allow_empty ? NIL : plan->transfers)
	{
		Oid target = target_of(plan, transfer->table);

		if (is_watched(plan, transfer) && OidIsValid(target) &&
			may_have_rows(target))
			return transfer;
	}
	return NULL;
}

/* Call this once the rows are counted. */
void
emptying_refuse(const CopyPlan *plan, const Transfer *at_risk)
{
	if (at_risk == NULL)
		return;
	foreach_ptr(const Transfer, transfer, plan->transfers)
		if (is_watched(plan, transfer) && transfer->rows > 0)
			return;
	ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("the copy would empty %s", at_risk->target_name),
			plan->spec->filter ?
				errdetail("The filter keeps no row of any named table.") :
				errdetail("Every named table is empty in the source."),
			errhint("If that is intended, pass allow_empty => true."));
}
