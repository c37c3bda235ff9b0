/*
 * extension_rows.c
 *	  The rows that users have added to the tables of extensions.
 *
 * An extension creates its own tables, and marks those that hold its users'
 * rows, with a condition that tells them from the rows that it installs.  A
 * pattern carries these rows to another database, as pg_dump does.  They come
 * while the other targets are empty, since those may reference them.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/statement.h"
#include "copy/extension_rows.h"
#include "copy/patterns.h"
#include "copy/transfer.h"
#include "schema/catalog.h"

/* In the order of creation, which puts referenced tables first. */
/* clang-format off */
#define MARKED_TABLES \
	"SELECT c.oid, nspname, relname, extname, coalesce(" \
	"  substring(condition FROM '(?i)^\\s*WHERE\\M(.*)'), 'true')" \
	" FROM pg_extension, unnest(extconfig, extcondition) AS m (relid, condition)" \
	" JOIN pg_class c ON c.oid = relid" \
	" JOIN pg_namespace n ON n.oid = relnamespace" \
	" WHERE relkind = 'r' AND %s ORDER BY 1"
/* clang-format on */

/* As much of a table's model as a transfer reads. */
static Table *
describe_table(const CopyPlan *plan, char **row)
{
	Table *table = palloc(sizeof(Table));

	*table = (Table){.oid = value_oid(row[0]),
					 .schema = row[1],
					 .name = row[2],
					 .qualified = quote_name(row[1], row[2]),
					 .kind = RELKIND_RELATION,
					 .root = table,
					 .definition = palloc0(sizeof(TableDefinition))};
	foreach_row(name, catalog_query(plan->source,
									"SELECT attname FROM pg_attribute"
									" WHERE attrelid = '%u' AND attnum > 0"
									" AND NOT attisdropped ORDER BY attnum",
									table->oid))
	{
		Column *column = palloc0(sizeof(Column));

		column->name = name[0];
		table->definition->columns =
			lappend(table->definition->columns, column);
	}
	return table;
}

/* FROM and WHERE for the users' rows here; NULL if the table is not marked. */
static char *
rows_here(Oid target)
{
	List *marked = catalog_query(connection_open(NULL), MARKED_TABLES,
								 psprintf("c.oid = '%u'", target));

	return marked ? psprintf("FROM ONLY %s WHERE %s", relation_name(target),
							 ((char **) linitial(marked))[4]) :
					NULL;
}

/* Adds a transfer, and the rows that it replaces, if there is work to do. */
static void
plan_table(const CopyPlan *plan, char **row, List **transfers, List **old_rows)
{
	Table *table = describe_table(plan, row);
	Oid target = patterns_counterpart(plan, table->schema, table->name);
	char *here = rows_here(target);
	bool any_there =
		catalog_query(plan->source, "SELECT FROM ONLY %s WHERE %s\nLIMIT 1",
					  table->qualified, row[4]) != NIL;
	Transfer *transfer;

	if (here != NULL && query_finds_row(psprintf("SELECT %s\n", here)))
	{
		if (plan->spec->if_exists == EXISTS_ERROR)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("%s already has rows", table->qualified),
					errhint("Pass if_exists => 'reload', or list the table in "
							"exclude."));
		*old_rows = lcons(here, *old_rows);
	}
	if (!any_there)
		return;
	if (here == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("cannot copy the rows of %s without extension \"%s\"",
				   table->qualified, row[3]),
			errhint("Create the extension, or list the table in exclude."));

	transfer = palloc(sizeof(Transfer));
	*transfer = (Transfer){.table = table,
						   .members = list_make1(table),
						   .target_name = table->qualified,
						   .target = target,
						   .kept = true,
						   .condition = row[4]};
	*transfers = lappend(*transfers, transfer);
}

/* An extension's tables are in one place, so a target_schema has none. */
void
extension_rows_copy(const CopyPlan *plan)
{
	char *covered = patterns_cover(plan, "nspname", "relname");
	List *transfers = NIL;
	List *old_rows = NIL;
	int level;

	if (covered == NULL || plan->spec->target_schema != NULL)
		return;
	level = connection_begin_catalog();
	foreach_row(row, catalog_query(plan->source, MARKED_TABLES, covered))
		if (tableset_find(plan->set, value_oid(row[0])) == NULL)
			plan_table(plan, row, &transfers, &old_rows);
	connection_end_catalog(level);

	foreach_ptr(const char, rows, old_rows)
		(void) statement_write(statement_create(psprintf("DELETE %s", rows)));
	foreach_ptr(Transfer, transfer, transfers)
		transfer_run(plan, transfer, NIL);
}
