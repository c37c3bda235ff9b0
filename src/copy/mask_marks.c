/*
 * mask_marks.c
 *	  Remembering, in the comments of a copy's columns, which are masked.
 *
 * A later call that forgets a mask would put real values in their place.  The
 * mark is one line of the comment, and so survives a dump.  It lists the
 * columns that were copied as they are, which tells a new column from those.
 * It leaves out the expression, which may hold a salt.
 *
 * A source that is a masked copy has marks too, and they count as its masks.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "copy/mask.h"
#include "copy/mask_marks.h"
#include "copy/targets.h"

#define MARK "This column is masked by pg_starload. Not masked:"

/* A column of the source, with its counterpart in the target. */
typedef struct ColumnPair
{
	const Column *source;
	const char *name; /* in the target, or else in the source */
	bool in_target;
	const char *comment; /* the target's */
} ColumnPair;

static List *
pair_columns(const Transfer *transfer, Oid target)
{
	Relation table = table_open(target, NoLock);
	TupleDesc desc = RelationGetDescr(table);
	List *pairs = NIL;

	foreach_ptr(const Column, column, transfer->table->definition->columns)
	{
		AttrNumber number =
			find_column(desc, column->name, transfer->target_name);
		ColumnPair *pair = palloc(sizeof(ColumnPair));

		*pair = (ColumnPair){column, column->name};
		if (number != InvalidAttrNumber)
			*pair = (ColumnPair){
				column,
				pstrdup(NameStr(TupleDescAttr(desc, number - 1)->attname)),
				true, GetComment(target, RelationRelationId, number)};
		pairs = lappend(pairs, pair);
	}
	table_close(table, NoLock);
	return pairs;
}

/* The mark in a comment, or NULL. */
static char *
mark_in(const char *comment)
{
	const char *start = comment ? strstr(comment, MARK) : NULL;

	return start ? pnstrdup(start, strcspn(start, "\n")) : NULL;
}

/* Any column will do, even one that the source has lost or renamed. */
static char *
mark_of_target(Oid target)
{
	Relation table = table_open(target, NoLock);
	char *mark = NULL;

	for (int i = 1; mark == NULL && i <= RelationGetNumberOfAttributes(table);
		 i++)
		mark = mark_in(GetComment(target, RelationRelationId, i));
	table_close(table, NoLock);
	return mark;
}

static char *
mark_of_source(const Table *table)
{
	foreach_ptr(const Column, column, table->definition->columns)
		if (mark_in(column->comment) != NULL)
			return mark_in(column->comment);
	return NULL;
}

/* As a JSON string, a name has no line break and no bare quote. */
static char *
listed_name(const char *name)
{
	StringInfo text = makeStringInfo();

	appendStringInfoChar(text, ' ');
	escape_json(text, name);
	return text->data;
}

static bool
mark_lists(const char *mark, const char *name)
{
	return mark != NULL && strstr(mark, listed_name(name)) != NULL;
}

static bool
is_masked(const Transfer *transfer, const Column *column)
{
	return mask_for(transfer, column->name) != NULL ||
		   mark_in(column->comment) != NULL;
}

/* A comment with mark, which may be NULL, in place of any that it has. */
static char *
with_mark(const char *comment, const char *mark)
{
	char *rest = pstrdup(comment ? comment : "");
	char *old = strstr(rest, MARK);

	if (old != NULL)
	{
		char *end = old + strcspn(old, "\n");

		if (old > rest && old[-1] == '\n')
			old--;
		memmove(old, end, strlen(end) + 1);
	}
	return mark ? psprintf("%s%s%s", rest, rest[0] ? "\n" : "", mark) : rest;
}

/* The COMMENT commands that bring a target's marks up to date. */
static List *
marking_commands(const Transfer *transfer, Oid target)
{
	List *pairs = pair_columns(transfer, target);
	StringInfo plain = makeStringInfo();
	List *commands = NIL;
	char *mark;

	foreach_ptr(const ColumnPair, pair, pairs)
		if (!pair->source->generated && !is_masked(transfer, pair->source))
			appendStringInfo(plain, "%s%s", plain->len > 0 ? "," : "",
							 listed_name(pair->name));
	mark = psprintf(MARK "%s.", plain->len > 0 ? plain->data : " none");

	foreach_ptr(const ColumnPair, pair, pairs)
	{
		char *old = mark_in(pair->comment);
		char *new = is_masked(transfer, pair->source) ? mark : NULL;

		if (pair->in_target &&
			(old && new ? strcmp(old, new) != 0 : old != new))
			commands = lappend(
				commands,
				psprintf("COMMENT ON COLUMN %s.%s IS %s",
						 transfer->target_name, quote_identifier(pair->name),
						 quote_literal_cstr(with_mark(pair->comment, new))));
	}
	return commands;
}

static void
find_forgotten(const Transfer *transfer, Oid target, StringInfo forgotten)
{
	char *mark = mark_of_target(target);
	char *source_mark = mark_of_source(transfer->table);

	foreach_ptr(const ColumnPair, pair,
				mark ? pair_columns(transfer, target) : NIL)
	{
		const Column *column = pair->source;
		bool was_masked = mark_in(pair->comment) != NULL;

		if (mask_of(transfer, column->name) || is_masked(transfer, column))
			continue;
		if (was_masked ||
			!(column->generated || mark_lists(mark, pair->name) ||
			  mark_lists(source_mark, column->name)))
			append_item(forgotten, "%s.%s (%s)", transfer->table->qualified,
						quote_identifier(column->name),
						was_masked ? "masked before" : "new");
	}
}

/* Refuse to put values that nobody has reviewed into a masked table. */
void
marks_check(const CopyPlan *plan)
{
	StringInfo forgotten = makeStringInfo();

	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		Oid target = target_of(plan, transfer->table);

		if (OidIsValid(target))
			find_forgotten(transfer, target, forgotten);
	}
	if (forgotten->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot put real values into a masked copy"),
			errdetail("These columns are not in mask: %s.", forgotten->data),
			errhint(
				MASK_NAMING_HINT
				"  To leave a referenced table alone, pass follow => 'none'."));

	foreach_ptr(const Transfer, transfer, plan->transfers)
		if (transfer->kept &&
			marking_commands(transfer, transfer->target) != NIL)
			require_owner(transfer->target,
						  "Recording which columns are masked");
}

void
marks_write(const CopyPlan *plan)
{
	foreach_ptr(const Transfer, transfer, plan->transfers)
		foreach_ptr(const char, sql,
					transfer->kept || transfer->masks != NIL ?
						marking_commands(transfer, transfer->target) :
						NIL)
			run_command(sql);
}
