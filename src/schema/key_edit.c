/*
 * key_edit.c
 *	  The entries of "links": foreign keys that a call adds, cuts or widens.
 *
 * An entry that quietly matched nothing would lose rows or let others in, so
 * each must name real columns, and a declared key unless it adds one.  Its
 * tables need not be in the set, so that one list can serve many calls.
 */
#include "postgres.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "schema/catalog.h"
#include "schema/key_edit.h"
#include "schema/table_list.h"

static void
report_shape(const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("links must be an array of foreign keys to add, cut or widen"),
		errdetail_internal("%s", detail),
		errhint(
			"For example: [{\"from\": \"event(org_id)\", \"to\": \"org\"}, {\"from\": \"usr(invited_by)\", \"to\": null}, {\"from\": \"credential(user_id)\", \"down\": true}]."));
}

static char *
member_text(const JsonMember *member)
{
	if (member->value.type != jbvString)
		report_shape(
			psprintf("The value of \"%s\" is not a string.", member->name));
	return json_string(&member->value);
}

/* Spell the names in a list of a table's columns as the catalog does. */
static List *
find_columns(Connection *connection, Oid table, const char *label,
			 const char *text)
{
	List *rows = catalog_query_of(
		connection, list_make1_oid(table),
		"SELECT attname FROM pg_attribute WHERE attrelid = ANY ($1)"
		" AND attnum > 0 AND NOT attisdropped ORDER BY attnum");
	List *names = NIL;
	List *columns = NIL;
	TupleDesc desc;

	foreach_row(row, rows)
		names = lappend(names, row[0]);
	desc = columns_with_names(names);
	foreach_ptr(char, name, parse_names(text, "links"))
	{
		char *column =
			list_nth(names, require_column(desc, name, label, "links") - 1);

		if (list_member_ptr(columns, column))
			report_shape(psprintf("Column \"%s\" is listed twice.", column));
		columns = lappend(columns, column);
	}
	return columns;
}

/* Read "table" or "table(column, ...)". */
static Oid
read_end(Connection *connection, const char *text, List **columns)
{
	const char *open = skip_to_unquoted(text, '(');
	const char *close = skip_to_unquoted(open, ')');
	char *name = pnstrdup(text, open - text);
	Oid table;

	if (*open != '\0' &&
		(*close == '\0' || close[1 + strspn(close + 1, " \t\r\n")] != '\0'))
		report_shape(psprintf(
			"\"%s\" is not a table with columns in parentheses.", text));
	table = table_list_find(connection, name, "links");
	*columns = NIL;
	if (*open != '\0')
		*columns = find_columns(connection, table, name,
								pnstrdup(open + 1, close - open - 1));
	return table;
}

static void
read_parent(Connection *connection, KeyEdit *edit, const char *text)
{
	edit->parent = read_end(connection, text, &edit->parent_columns);
	if (edit->parent_columns == NIL)
	{
		foreach_row(
			row,
			catalog_query_of(
				connection, list_make1_oid(edit->parent),
				"SELECT attname FROM pg_constraint,"
				" unnest(conkey) WITH ORDINALITY AS k (number, place),"
				" pg_attribute WHERE conrelid = ANY ($1) AND contype = 'p'"
				" AND (attrelid, attnum) = (conrelid, number)"
				" ORDER BY place"))
			edit->parent_columns = lappend(edit->parent_columns, row[0]);
	}
	if (list_length(edit->parent_columns) != list_length(edit->columns))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_FOREIGN_KEY),
			errmsg("cannot link %s to %s", edit->label, text),
			edit->parent_columns == NIL ?
				errdetail("The referenced table has no primary key.") :
				errdetail("Their numbers of columns differ."),
			errhint(
				"Write \"to\" as a table with its columns in parentheses."));
}

static bool
has_column(const KeyEdit *edit, const char *name)
{
	foreach_ptr(char, column, edit->columns)
		if (strcmp(column, name) == 0)
			return true;
	return false;
}

/* Find the keys on just these columns, in the table or any below it. */
static void
read_declared(Connection *connection, KeyEdit *edit)
{
	List *rows = catalog_query(
		connection,
		"WITH RECURSIVE tree (relid) AS (SELECT '%u'::oid"
		" UNION SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = relid)"
		" SELECT k.oid, confrelid, attname FROM tree"
		" JOIN pg_constraint k ON conrelid = relid"
		" JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)"
		" WHERE contype = 'f' AND conparentid = 0 AND cardinality(conkey) = %d"
		" ORDER BY 1",
		edit->child, list_length(edit->columns));
	Oid current = InvalidOid;
	int matched = 0;

	foreach_row(row, rows)
	{
		if (value_oid(row[0]) != current)
			matched = 0;
		current = value_oid(row[0]);
		matched += has_column(edit, row[2]);
		if (matched == list_length(edit->columns))
		{
			edit->constraints = lappend_oid(edit->constraints, current);
			edit->parents = lappend_oid(edit->parents, value_oid(row[1]));
		}
	}
	if (edit->constraints == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("%s in links is not a foreign key", edit->label),
			errhint(
				"List all of the key's columns, or give \"to\" a table to add a link."));
}

static KeyEdit *
read_edit(Connection *connection, const JsonbValue *entry)
{
	KeyEdit *edit = palloc0(sizeof(KeyEdit));
	char *to = NULL;

	if (!json_is_object(entry))
		report_shape("An entry is not an object.");
	foreach_ptr(JsonMember, member, json_members(entry->val.binary.data))
	{
		if (text_is_word(member->name, "from"))
			edit->label = member_text(member);
		else if (text_is_word(member->name, "to"))
		{
			edit->cut = member->value.type == jbvNull;
			to = edit->cut ? NULL : member_text(member);
		}
		else if (text_is_word(member->name, "where"))
			edit->where = member_text(member);
		else if (!text_is_word(member->name, "down"))
			report_shape(psprintf(
				"\"%s\" is none of \"from\", \"to\", \"where\" and \"down\".",
				member->name));
		else if (member->value.type == jbvBool)
			edit->down = member->value.val.boolean;
		else
			report_shape("The value of \"down\" is not true or false.");
	}

	if (edit->label == NULL)
		report_shape("An entry has no \"from\".");
	if (to == NULL && edit->cut == edit->down)
		report_shape(psprintf(edit->cut ? "%s is both cut and followed down." :
										  "%s needs \"to\" or \"down\".",
							  edit->label));
	if (to == NULL && edit->where != NULL)
		report_shape(psprintf("%s has \"where\", but no table in \"to\".",
							  edit->label));

	edit->child = read_end(connection, edit->label, &edit->columns);
	if (edit->columns == NIL)
		report_shape(psprintf("\"%s\" lists no columns.", edit->label));
	if (to != NULL)
		read_parent(connection, edit, to);
	else
		read_declared(connection, edit);
	return edit;
}

/* A List of KeyEdit.  Call connection_begin_catalog() first. */
List *
key_edits_read(Connection *connection, Jsonb *links)
{
	List *edits = NIL;

	if (links == NULL)
		return NIL;
	if (!JB_ROOT_IS_ARRAY(links) || JB_ROOT_IS_SCALAR(links))
		report_shape("It is not a JSON array.");
	for (uint32 i = 0; i < JB_ROOT_COUNT(links); i++)
	{
		KeyEdit *edit = read_edit(
			connection, getIthJsonbValueFromContainer(&links->root, i));

		foreach_oid(constraint, edit->constraints)
			if (key_edit_of(edits, constraint) != NULL)
				report_shape(psprintf("%s is listed twice.", edit->label));
		edits = lappend(edits, edit);
	}
	return edits;
}

/* The entry that cuts or widens a declared key, or NULL. */
const KeyEdit *
key_edit_of(List *edits, Oid constraint)
{
	foreach_ptr(const KeyEdit, edit, edits)
		if (list_member_oid(edit->constraints, constraint))
			return edit;
	return NULL;
}
