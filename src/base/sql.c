/*
 * sql.c
 *	  Pieces of generated SQL.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"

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
