/*
 * table_zone.c
 *	  The time zone in which a table's periods begin.
 *
 * In another zone, a period of a timestamptz column takes in some hours of its
 * neighbor, and a refresh would delete them.  So the column's comment names
 * the zone of the first refresh, as in "[periods in Europe/Oslo]".  A comment
 * survives pg_dump, and its owner can change it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/names.h"
#include "base/rights.h"
#include "period/table_zone.h"

#define ZONE_MARK "[periods in "

/* NULL if the comment names none. */
char *
table_zone_get(Oid relid, AttrNumber column)
{
	const char *comment = GetComment(relid, RelationRelationId, column);
	const char *mark = comment ? strstr(comment, ZONE_MARK) : NULL;

	if (mark == NULL)
		return NULL;
	mark += strlen(ZONE_MARK);
	return pnstrdup(mark, strcspn(mark, "]"));
}

/* Add the zone to a comment that names none. */
void
table_zone_set(Oid relid, AttrNumber column, const char *zone)
{
	const char *comment = GetComment(relid, RelationRelationId, column);
	char *command =
		psprintf("COMMENT ON COLUMN %s.%s IS %s", relation_name(relid),
				 quote_identifier(get_attname(relid, column, false)),
				 quote_literal_cstr(psprintf("%s%s" ZONE_MARK "%s]",
											 comment ? comment : "",
											 comment ? " " : "", zone)));

	/* A role that may refresh the table need not own it. */
	Caller caller = act_as_owner(relid);

	run_command(command);
	act_as_caller(caller);
}
