/*
 * sql.c
 *	  Pieces of generated SQL.
 */
#include "postgres.h"

#include "catalog/pg_class.h"

#include "base/sql.h"

/* Add an item to a list that is the whole of "list", with a comma between. */
void
append_item(StringInfo list, const char *format, ...)
{
	int needed;

	if (list->len > 0)
		appendStringInfoString(list, ", ");
	do
	{
		va_list arguments;

		va_start(arguments, format);
		needed = appendStringInfoVA(list, format, arguments);
		va_end(arguments);
		enlargeStringInfo(list, needed);
	} while (needed > 0);
}

/*
 * A table with its partitions but without inheritance children, as a foreign
 * key sees it.  ONLY would leave a partitioned table no rows.
 */
char *
relation_alone(const char *qualified, char kind)
{
	return psprintf("%s%s", kind == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
					qualified);
}
