/*
 * column_mark.c
 *	  What the comment of a period column says about its periods.
 *
 * In another zone, a period of a timestamptz column takes in some hours of its
 * neighbor, and 200901 in an integer column may be a month or a quarter.  A
 * refresh would then delete another period's rows.  So the column's comment
 * keeps what the first refresh meant, as in "[periods in Europe/Oslo]" or
 * "[periods by month]".  A comment survives pg_dump, and its owner can change
 * it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/names.h"
#include "base/rights.h"
#include "period/column_mark.h"

/* NULL if the comment has no mark of this kind. */
char *
column_mark_get(Oid relid, AttrNumber column, const char *kind)
{
	const char *comment = GetComment(relid, RelationRelationId, column);
	const char *mark = comment ? strstr(comment, kind) : NULL;

	if (mark == NULL)
		return NULL;
	mark += strlen(kind);
	return pnstrdup(mark, strcspn(mark, "]"));
}

/* Add a mark to a comment that has none of its kind. */
void
column_mark_set(Oid relid, AttrNumber column, const char *kind,
				const char *value)
{
	const char *comment = GetComment(relid, RelationRelationId, column);
	char *command = psprintf(
		"COMMENT ON COLUMN %s.%s IS %s", relation_name(relid),
		quote_identifier(get_attname(relid, column, false)),
		quote_literal_cstr(psprintf("%s%s%s%s]", comment ? comment : "",
									comment ? " " : "", kind, value)));

	/* A role that may refresh the table need not own it. */
	Caller caller = act_as_owner(relid);

	run_command(command);
	act_as_caller(caller);
}
