/*
 * diagram.c
 *	  A set of tables as a Mermaid or Graphviz diagram.
 *
 * An arrow runs from a table to each table that it references.  A name can
 * hold anything, and both languages read markup inside a quoted label, so
 * whatever could be markup is written as an escape.
 */
#include "postgres.h"

#include "base/compat.h"
#include "schema/diagram.h"

const char *const diagram_format_words[] = {"mermaid", "dot", NULL};

/* No renderer takes a control character, but Unicode has a picture of each. */
static int
visible_code(unsigned char c)
{
	if (c == 0x7F)
		return 0x2421;
	return c < ' ' ? 0x2400 + c : c;
}

static void
write_dot_name(StringInfo out, const Table *table)
{
	appendStringInfoChar(out, '"');
	for (const char *at = table->qualified; *at != '\0'; at++)
	{
		unsigned char c = (unsigned char) *at;

		if (c == '"' || c == '\\')
			appendStringInfo(out, "\\%c", c);
		else if (c == '&' || visible_code(c) != c)
			appendStringInfo(out, "&#%d;", visible_code(c));
		else
			appendStringInfoChar(out, *at);
	}
	appendStringInfoChar(out, '"');
}

static void
write_dot_node(StringInfo out, const Table *table)
{
	appendStringInfoString(out, "    ");
	write_dot_name(out, table);
	appendStringInfoString(out, ";\n");
}

static void
write_dot_edge(StringInfo out, const Table *from, const Table *to)
{
	appendStringInfoString(out, "    ");
	write_dot_name(out, from);
	appendStringInfoString(out, " -> ");
	write_dot_name(out, to);
	appendStringInfoString(out, ";\n");
}

/* Labels are Markdown, in which an underscore is text only inside a word. */
static bool
is_mermaid_text(const char *start, const char *at)
{
	if (*at == '_')
		return at > start && isalnum((unsigned char) at[-1]) &&
			   isalnum((unsigned char) at[1]);
	return IS_HIGHBIT_SET(*at) || isalnum((unsigned char) *at) || *at == '.' ||
		   *at == ' ';
}

static void
write_mermaid_node(StringInfo out, const Table *table)
{
	appendStringInfo(out, "    t%d[\"", table->step);
	for (const char *at = table->qualified; *at != '\0'; at++)
	{
		if (is_mermaid_text(table->qualified, at))
			appendStringInfoChar(out, *at);
		else
			appendStringInfo(out, "#%d;", visible_code((unsigned char) *at));
	}
	appendStringInfoString(out, "\"]\n");
}

static void
write_mermaid_edge(StringInfo out, const Table *from, const Table *to)
{
	appendStringInfo(out, "    t%d --> t%d\n", from->step, to->step);
}

static const struct Language
{
	const char *opening;
	void (*node)(StringInfo out, const Table *table);
	void (*edge)(StringInfo out, const Table *from, const Table *to);
	const char *closing;
} languages[] = {
	[DIAGRAM_MERMAID] = {"flowchart BT\n", write_mermaid_node,
						 write_mermaid_edge, ""},
	[DIAGRAM_DOT] = {
		"digraph tables {\n    rankdir=BT;\n    node [shape=box];\n",
		write_dot_node, write_dot_edge, "}\n"}};

char *
diagram_write(const TableSet *set, DiagramFormat format)
{
	const struct Language *language = &languages[format];
	StringInfoData out;

	initStringInfo(&out);
	appendStringInfoString(&out, language->opening);
	foreach_ptr(const Table, table, set->roots)
		language->node(&out, table);
	foreach_ptr(const Table, table, set->roots)
	{
		if (table->references_itself)
			language->edge(&out, table, table);
		foreach_ptr(const Table, parent, table->depends_on)
			language->edge(&out, table, parent);
	}
	appendStringInfoString(&out, language->closing);
	return out.data;
}
