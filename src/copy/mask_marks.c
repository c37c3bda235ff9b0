/*
 * mask_marks.c
 *	  Remembering, in the comments of a copy, what is masked.
 *
 * A later call that forgets a mask would put real values in their place.  The
 * mark is one line of the comment, and so survives a dump.  It lists the
 * columns that were copied as they are, which tells a new column from those.
 * It leaves out the expression, which may hold a salt.
 *
 * Nor may a masked call bring what nobody has looked at beside those tables:
 * a new table, or a new column of one without masks.  So each table of such a
 * call has a mark of the same kind in its own comment.
 *
 * A source that is a masked copy has marks too, and they count as its masks.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "commands/comment.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "copy/mask.h"
#include "copy/mask_marks.h"
#include "copy/patterns.h"
#include "copy/targets.h"

#define COLUMN_MARK "This column is masked by pg_starload. Not masked:"
#define TABLE_MARK                                                            \
	"This table is part of a copy that pg_starload masks. Not masked:"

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

/* The line of a comment that begins with kind, or NULL. */
static char *
find_mark(const char *comment, const char *kind)
{
	const char *start = comment ? strstr(comment, kind) : NULL;

	return start ? pnstrdup(start, strcspn(start, "\n")) : NULL;
}

static char *
mark_in(const char *comment)
{
	return find_mark(comment, COLUMN_MARK);
}

static char *
table_mark_of(Oid target)
{
	return OidIsValid(target) ?
			   find_mark(GetComment(target, RelationRelationId, 0),
						 TABLE_MARK) :
			   NULL;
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

/* A comment with mark, which may be NULL, in place of that kind. */
static char *
with_mark(const char *comment, const char *kind, const char *mark)
{
	char *rest = pstrdup(comment ? comment : "");
	char *old = strstr(rest, kind);

	if (old != NULL)
	{
		char *end = old + strcspn(old, "\n");

		if (old > rest && old[-1] == '\n')
			old--;
		memmove(old, end, strlen(end) + 1);
	}
	return mark ? psprintf("%s%s%s", rest, rest[0] ? "\n" : "", mark) : rest;
}

static char *
make_mark(const Transfer *transfer, List *pairs, const char *kind)
{
	StringInfo plain = makeStringInfo();

	foreach_ptr(const ColumnPair, pair, pairs)
		if (!pair->source->generated && !is_masked(transfer, pair->source))
			appendStringInfo(plain, "%s%s", plain->len > 0 ? "," : "",
							 listed_name(pair->name));
	return psprintf("%s%s.", kind, plain->len > 0 ? plain->data : " none");
}

/* The COMMENT commands that bring the marks of a target's columns up to date.
 */
static List *
marking_commands(const Transfer *transfer, Oid target)
{
	List *pairs = pair_columns(transfer, target);
	char *mark = make_mark(transfer, pairs, COLUMN_MARK);
	List *commands = NIL;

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
						 quote_literal_cstr(
							 with_mark(pair->comment, COLUMN_MARK, new))));
	}
	return commands;
}

static void
find_forgotten(const Transfer *transfer, Oid target, bool call_has_masks,
			   StringInfo forgotten)
{
	char *mark = mark_of_target(target);
	char *source_mark = mark_of_source(transfer->table);

	if (mark == NULL && call_has_masks)
		mark = table_mark_of(target);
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

static bool
has_masks(const CopyPlan *plan)
{
	foreach_ptr(const Transfer, transfer, all_transfers(plan))
		if (transfer->masks != NIL)
			return true;
	return false;
}

/* An inheritance child that adds no column is as well known as its root. */
static bool
needs_table_mark(const Table *table)
{
	return table == table->root ||
		   list_length(table->definition->columns) >
			   list_length(table->root->definition->columns);
}

static bool
caller_names_table(const CopyPlan *plan, const Transfer *transfer)
{
	const Table *table = transfer->table;

	return transfer->in_mask ||
		   (table == table->root && table->reason == REASON_NAMED &&
			!patterns_cover_schema(plan, table->schema));
}

/* The first masked copy into its targets has nothing to compare with. */
static void
refuse_new_tables(const CopyPlan *plan)
{
	StringInfo names = makeStringInfo();
	const Table *example = NULL;
	bool any_known = false;

	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		if (table_mark_of(target_of(plan, transfer->table)) != NULL)
			any_known = true;
		else if (needs_table_mark(transfer->table) &&
				 !caller_names_table(plan, transfer))
		{
			example = transfer->table;
			append_item(names, "%s", example->qualified);
		}
	}
	if (any_known && example != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot put real values into a masked copy"),
			errdetail("These tables are new to it, and not in mask: %s.",
					  names->data),
			errhint(
				"List each in exclude, or give it an entry in mask.  An entry that masks nothing is%s: {}.",
				listed_name(example->qualified)));
}

/* Refuse to put values that nobody has reviewed into a masked copy. */
void
marks_check(const CopyPlan *plan)
{
	StringInfo forgotten = makeStringInfo();
	bool masked = has_masks(plan);

	foreach_ptr(const Transfer, transfer, all_transfers(plan))
	{
		Oid target = target_of(plan, transfer->table);

		if (OidIsValid(target))
			find_forgotten(transfer, target, masked, forgotten);
	}
	if (forgotten->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot put real values into a masked copy"),
			errdetail("These columns are not in mask: %s.", forgotten->data),
			errhint(
				MASK_NAMING_HINT
				"  To leave a referenced table alone, pass follow => 'none'."));
	if (masked)
		refuse_new_tables(plan);

	foreach_ptr(const Transfer, transfer, all_transfers(plan))
		if (transfer->kept && OidIsValid(transfer->target) &&
			marking_commands(transfer, transfer->target) != NIL)
			require_owner(transfer->target,
						  "Recording which columns are masked");
}

/* What is new in another's table stays new, and has to be named each time. */
static void
mark_table(const Transfer *transfer)
{
	Oid target = transfer->target;
	char *old = table_mark_of(target);
	char *new =
		make_mark(transfer, pair_columns(transfer, target), TABLE_MARK);

	if (needs_table_mark(transfer->table) &&
		(old == NULL || strcmp(old, new) != 0) &&
		compat_owns_relation(target, GetUserId()))
		run_command(psprintf(
			"COMMENT ON TABLE %s IS %s", transfer->target_name,
			quote_literal_cstr(with_mark(
				GetComment(target, RelationRelationId, 0), TABLE_MARK, new))));
}

void
marks_write(const CopyPlan *plan)
{
	List *to_mark = has_masks(plan) ? plan->transfers : NIL;

	foreach_ptr(const Transfer, transfer, all_transfers(plan))
		foreach_ptr(const char, sql,
					transfer->kept || transfer->masks != NIL ?
						marking_commands(transfer, transfer->target) :
						NIL)
			run_command(sql);
	foreach_ptr(const Transfer, transfer, to_mark)
		mark_table(transfer);
}
