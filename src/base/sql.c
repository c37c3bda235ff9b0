/*
 * sql.c
 *	  Pieces of generated SQL.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/ruleutils.h"

#include "base/settings.h"
#include "base/sql.h"

/* Add an item to a list that is the whole of "list", with a comma between. */
void
append_item(StringInfo list, const char *format, ...)
{
	char *item;

	FORMAT_ARGUMENTS(item, format);
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", item);
	pfree(item);
}

/*
 * A table with its partitions but without inheritance children, as a foreign
 * key sees it.  ONLY would leave a partitioned table no rows, and
 * likewise one that an extension has taken over.
 */
char *
relation_alone(const char *qualified, char kind, bool taken_over)
{
	return psprintf(
		"%s%s", kind == RELKIND_PARTITIONED_TABLE || taken_over ? "" : "ONLY ",
		qualified);
}

/*
 * An expression on a table's columns, as SQL that calls the table "t".  Its
 * constants are printed so that they read back as the same values.
 */
char *
expression_on_t(Oid relid, Expr *expression)
{
	int level = settings_print_exactly();
	char *sql = deparse_expression(
		(Node *) expression, deparse_context_for("t", relid), true, false);

	settings_restore(level);
	return sql;
}

/* A date or timestamp in ISO 8601, which reads the same under any settings. */
char *
time_literal(Oid type, int64 value)
{
	return quote_literal_cstr(
		JsonEncodeDateTime(NULL, Int64GetDatum(value), type, NULL));
}

/* Append one item to the text of an array, a range or a row. */
void
append_quoted_item(StringInfo out, const char *item)
{
	appendStringInfoChar(out, '"');
	for (; *item != '\0'; item++)
	{
		if (*item == '"' || *item == '\\')
			appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, *item);
	}
	appendStringInfoChar(out, '"');
}
