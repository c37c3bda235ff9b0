/*
 * sql.c
 *	  Pieces of generated SQL.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/plain_heap.h"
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

/* Likewise for a table of this database. */
char *
local_relation_alone(Oid relid)
{
	char *schema = get_namespace_name_or_temp(get_rel_namespace(relid));

	return relation_alone(
		quote_qualified_identifier(schema, get_rel_name(relid)),
		get_rel_relkind(relid), table_is_taken_over(relid));
}
