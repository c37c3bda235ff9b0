/*
 * history_source.c
 *	  Which source a history table belongs to.
 *
 * Sources in different schemas or databases can have one name, and would
 * replace each other's periods.  So a history table's comment names its
 * source, as in "[history of app.account]".  A comment survives pg_dump, and
 * its owner can change it when the source moves.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"

#include "base/command.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "period/history_source.h"
#include "schema/catalog.h"

#define SOURCE_MARK "[history of "
#define OPEN_MARK "[without row security]"

/*
 * What follows a source's name in the mark.  A connection string has no name,
 * and its cluster's identifier outlasts a failover, which its host does not.
 */
char *
history_origin(Connection *connection)
{
	char **row;

	if (connection->is_this_database)
		return "";
	if (connection->is_foreign_server)
		return psprintf(" on %s", connection->label);
	row = linitial(connection_query(
		connection,
		"SELECT system_identifier FROM pg_catalog.pg_control_system()"));
	return psprintf(" in database %s of cluster %s",
					quote_identifier(connection->database), row[0]);
}

/* What a comment says that the source is; NULL if it has no mark. */
static char *
marked_source(const char *comment)
{
	const char *mark = comment ? strstr(comment, SOURCE_MARK) : NULL;

	if (mark == NULL)
		return NULL;
	mark += strlen(SOURCE_MARK);
	return pnstrdup(mark, skip_to_unquoted(mark, ']') - mark);
}

/* The command that sets the mark, and keeps the rest of the comment. */
static char *
command_to_mark(const History *history, const char *comment,
				const char *source)
{
	const char *mark = strstr(comment, SOURCE_MARK);
	const char *end = mark ? skip_to_unquoted(mark, ']') : "";
	const char *before = mark			  ? pnstrdup(comment, mark - comment) :
						 *comment == '\0' ? "" :
											psprintf("%s ", comment);

	return psprintf(
		"COMMENT ON TABLE %s IS %s", history->name,
		quote_literal_cstr(psprintf("%s" SOURCE_MARK "%s%s", before, source,
									*end ? end : "]")));
}

/*
 * Refuse a table of another source.  One without a mark is new, or from before
 * there were marks; it is taken unless it is still filling a column that this
 * source lacks.  If its readers do without the source's row security, a second
 * mark keeps it so.  Call this after history_create() or history_survey().
 */
void
history_claim(History *history, const char *origin)
{
	char *comment = GetComment(history->relid, RelationRelationId, 0);
	char *marked = marked_source(comment);
	char *source = psprintf("%s%s", history->source->qualified, origin);
	char *command;
	Caller caller;

	history->is_left_open = comment && strstr(comment, OPEN_MARK) != NULL;
	if (marked != NULL && strcmp(marked, source) == 0)
		return;
	if (marked == NULL && !history->is_left_open &&
		history_lacks_row_security(history))
	{
		history->is_left_open = true;
		comment = comment ? psprintf("%s " OPEN_MARK, comment) : OPEN_MARK;
	}
	command = command_to_mark(history, comment ? comment : "", source);
	if (marked != NULL || history->lost != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("%s is not the history of %s", history->name, source),
			marked ?
				errdetail("It is the history of %s.", marked) :
				errdetail(
					"Its comment names no source, and it has a column \"%s\" that this one lacks.",
					(char *) linitial(history->lost)),
			errhint(
				"Choose another target_schema. If it is the same source, run: %s;",
				command));

	/* A role that may refresh the table need not own it. */
	caller = act_as_owner(history->relid);
	run_command(command);
	act_as_caller(caller);
}

/* Rows of (OID, comment) for the schema's other tables. */
static List *
other_comments(const char *schema, List *histories)
{
	HTAB *in_call = oid_map_create(list_length(histories));
	List *others = NIL;

	foreach_ptr(History, history, histories)
		oid_map_put(in_call, history->relid, history);
	foreach_row(
		row,
		catalog_query_of(
			&(Connection){0}, list_make1_oid(get_namespace_oid(schema, false)),
			"SELECT objid, description FROM pg_depend"
			" JOIN pg_description ON objoid = objid AND classoid = classid"
			" AND pg_description.objsubid = 0"
			" WHERE refclassid = 'pg_namespace'::regclass"
			" AND refobjid = ANY ($1) AND classid = 'pg_class'::regclass"))
		if (oid_map_get(in_call, value_oid(row[0])) == NULL)
			others = lappend(others, row);
	return others;
}

/* A source that was dropped or renamed just drops out of "schema.*". */
void
history_warn_of_orphans(Connection *connection, const char *origin,
						const char *schema, List *histories)
{
	int level = connection_begin_catalog();
	StringInfoData values;
	List *gone = NIL;

	initStringInfo(&values);
	foreach_row(row, other_comments(schema, histories))
	{
		char *source = marked_source(row[1]);
		const char *rest = source ? skip_to_unquoted(source, ' ') : NULL;
		List *name = NIL;

		if (source != NULL && strcmp(rest, origin) == 0)
			name = text_as_qualified_name(pnstrdup(source, rest - source));
		if (list_length(name) == 2)
			append_item(&values, "(%s, %s, %s)", row[0],
						quote_literal_cstr(strVal(linitial(name))),
						quote_literal_cstr(strVal(lsecond(name))));
	}
	if (values.len > 0)
		gone = catalog_query(
			connection,
			"SELECT * FROM (VALUES %s) AS v (history, schema, name)"
			" WHERE (SELECT true FROM pg_class WHERE relname = v.name::name"
			" AND " SCHEMA_NAME("relnamespace") " = v.schema LIMIT 1) IS NULL"
												" ORDER BY 2, 3",
			values.data);
	connection_end_catalog(level);

	foreach_row(row, gone)
		ereport(
			WARNING,
			errmsg("the source of history table %s is gone",
				   relation_name(value_oid(row[0]))),
			errdetail("There is no table %s%s, so it gets no new periods.",
					  quote_name(row[1], row[2]), origin),
			errhint(
				"If the source was renamed, rename this table and correct its comment. To keep it as it is, move it to another schema."));
}
