/*
 * mask_review.c
 *	  Columns that are copied only if mask names them.
 *
 * These are kinds of column that tend to repeat what a mask hides elsewhere.
 * A generated column is exempt, as it is computed from the masked values.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/sql.h"
#include "copy/mask.h"
#include "copy/mask_review.h"
#include "schema/catalog.h"

static bool
is_unnamed(const Transfer *transfer, const Column *column)
{
	return !column->generated && mask_of(transfer, column->name) == NULL;
}

/*
 * The unnamed columns whose type meets a condition on pg_type, or is a domain,
 * array or composite that holds one.  The result is a list for a message.
 */
static char *
unnamed_columns(const CopyPlan *plan, List *transfers, const char *condition)
{
	StringInfo names = makeStringInfo();
	List *types = NIL;
	List *found = NIL;
	int level = connection_begin_catalog();

	foreach_ptr(const Transfer, transfer, transfers)
		foreach_ptr(const Column, column, transfer->table->definition->columns)
			types = list_append_unique_oid(types, column->type_oid);
	foreach_row(
		row,
		catalog_query(
			plan->source,
			"WITH RECURSIVE layer (outermost, type) AS ("
			" SELECT oid, oid FROM unnest(%s) AS oid UNION"
			" SELECT outermost, coalesce(atttypid, greatest(typbasetype, typelem))"
			"  FROM layer JOIN pg_type ON oid = type"
			"  LEFT JOIN pg_attribute ON attrelid = typrelid AND attnum > 0)"
			" SELECT outermost FROM layer JOIN pg_type ON oid = type WHERE %s",
			oid_array(types), condition))
		found = lappend_oid(found, value_oid(row[0]));
	connection_end_catalog(level);

	foreach_ptr(const Transfer, transfer, transfers)
		foreach_ptr(const Column, column, transfer->table->definition->columns)
			if (is_unnamed(transfer, column) &&
				list_member_oid(found, column->type_oid))
				append_item(names, "%s.%s", transfer->table->qualified,
							quote_identifier(column->name));
	return names->data;
}

static void
require_named(const CopyPlan *plan, List *transfers, const char *condition,
			  const char *kind)
{
	char *names =
		transfers != NIL ? unnamed_columns(plan, transfers, condition) : "";

	if (names[0] != '\0')
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("mask must name %s", kind),
				errdetail("It lacks: %s.", names), errhint(MASK_NAMING_HINT));
}

void
masks_review(const CopyPlan *plan)
{
	List *all = all_transfers(plan);
	List *masked = NIL;

	foreach_ptr(Transfer, transfer, all)
		if (transfer->masks != NIL)
			masked = lappend(masked, transfer);
	require_named(plan, masked, "oid = 'tsvector'::regtype",
				  "the tsvector columns of a masked table");
	if (plan->spec->unmasked_is_error)
		require_named(plan, all,
					  "typcategory IN ('S', 'A') OR typname = 'hstore'"
					  " OR oid = ANY ('{json, jsonb, xml, bytea}'::regtype[])",
					  "every string, JSON, array and bytea column");
}
