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
#include "parser/parser.h"
#include "utils/builtins.h"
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
	" WHERE relkind = 'r' AND " EXTENSION_IS_CARRIED " AND %s ORDER BY 1"
/* clang-format on */

/* As much of a table's model as a transfer and its masks read. */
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
	foreach_row(field, catalog_query(plan->source,
									 "SELECT attname, atttypid, attgenerated,"
									 " col_description(attrelid, attnum)"
									 " FROM pg_attribute"
									 " WHERE attrelid = '%u' AND attnum > 0"
									 " AND NOT attisdropped ORDER BY attnum",
									 table->oid))
	{
		Column *column = palloc0(sizeof(Column));

		column->name = field[0];
		column->type_oid = value_oid(field[1]);
		column->generated = value_char(field[2]);
		column->comment = field[3];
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

/* Does the copy create an extension, because its tables need it? */
static bool
creates_extension(const CopyPlan *plan, const char *name)
{
	foreach_ptr(const DdlStatement, statement, plan->statements)
	{
		const Node *parsed;

		if (statement->kind != DDL_PREREQUISITE)
			continue;
		parsed = linitial_node(RawStmt,
							   raw_parser(statement->sql, RAW_PARSE_DEFAULT))
					 ->stmt;
		if (IsA(parsed, CreateExtensionStmt) &&
			strcmp(((const CreateExtensionStmt *) parsed)->extname, name) == 0)
			return true;
	}
	return false;
}

/* Adds a transfer, and the rows that it replaces, if there is work to do. */
static void
plan_table(CopyPlan *plan, char **row)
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
		plan->extension_deletes =
			lcons(psprintf("DELETE %s", here), plan->extension_deletes);
	}
	if (!any_there)
		return;
	if (here == NULL &&
		(OidIsValid(target) || !creates_extension(plan, row[3])))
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
	plan->extension_transfers = lappend(plan->extension_transfers, transfer);
}

/* An extension's tables are in one place, so a target_schema has none. */
void
extension_rows_plan(CopyPlan *plan)
{
	char *covered = patterns_cover(plan, "nspname", "relname");
	int level;

	if (covered == NULL || plan->spec->target_schema != NULL)
		return;
	level = connection_begin_catalog();
	foreach_row(row, catalog_query(plan->source, MARKED_TABLES, covered))
		if (tableset_find(plan->set, value_oid(row[0])) == NULL)
			plan_table(plan, row);
	connection_end_catalog(level);
}

void
extension_rows_copy(const CopyPlan *plan)
{
	foreach_ptr(const char, sql, plan->extension_deletes)
		(void) statement_write(statement_create(sql));
	foreach_ptr(Transfer, transfer, plan->extension_transfers)
	{
		const Table *table = transfer->table;

		transfer->target =
			patterns_counterpart(plan, table->schema, table->name);
		if (!OidIsValid(transfer->target))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("the extension here has no table %s", table->qualified),
				errhint(
					"Install the source's version of it, or list the table in exclude."));
		transfer_run(plan, transfer, NIL);
	}
}
