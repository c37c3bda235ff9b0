/*
 * formula.c
 *	  Keeping a spreadsheet from running text as a formula.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "format/formula.h"

/* The length of the blank that UTF-8 text starts with, or 0. */
static inline int
blank_length(const char *data, const char *end)
{
	if (*data == ' ' || *data == '\n')
		return 1;
	if (end - data >= 2 && memcmp(data, "\xC2\xA0", 2) == 0)
		return 2; /* no-break space */
	return end - data >= 3 && memcmp(data, "\xE3\x80\x80", 3) == 0 ?
			   3 :
			   0; /* full-width space */
}

/* Does UTF-8 text start with = + - or @, in ASCII or in full width? */
static inline bool
starts_with_sign(const char *data, const char *end)
{
	int c = (uint8) *data;

	/* U+FF01 to U+FF20 are in ASCII's order. */
	if (end - data >= 3 && memcmp(data, "\xEF\xBC", 2) == 0)
		c = (uint8) data[2] - 0x60;
	return c == '=' || c == '+' || c == '-' || c == '@';
}

static inline bool
is_separator(char c)
{
	return c == ',' || c == ';' || c == '|' || c == '\t' || c == '\n' ||
		   c == '\r';
}

static const char *
skip_blanks(const char *data, const char *end, bool quotes_too)
{
	for (int length; data < end; data += length)
		if ((length =
				 quotes_too && *data == '"' ? 1 : blank_length(data, end)) ==
			0)
			break;
	return data;
}

/* Might a spreadsheet run a cell that starts so, perhaps after trimming it? */
static bool
starts_formula(const char *data, const char *end)
{
	data = skip_blanks(data, end, false);
	return data < end &&
		   (*data == '\t' || *data == '\r' || starts_with_sign(data, end));
}

/*
 * The next place after a separator where a formula starts, or NULL.  A
 * spreadsheet splits lines at its own locale's separator, and then takes our
 * quotes for text, or for the start of a cell.
 */
static const char *
next_inner_formula(const char *data, const char *end)
{
	while (data < end)
	{
		const char *cell;

		if (!is_separator(*data++))
			continue;
		cell = data;
		data = skip_blanks(data, end, true);
		if (data == end || !starts_with_sign(data, end))
			continue;

		/* Line breaks among the blanks are separators too. */
		while (data > cell && data[-1] != '\n')
			data--;
		return data;
	}
	return NULL;
}

bool
text_has_formula(const char *data, int length)
{
	return starts_formula(data, data + length) ||
		   next_inner_formula(data, data + length) != NULL;
}

/* Put ' before each formula in UTF-8 text, which makes it text in a cell. */
const char *
guard_formulas(const char *data, int *length)
{
	const char *end = data + *length;
	const char *formula;
	StringInfoData guarded;

	if (!text_has_formula(data, *length))
		return data;
	initStringInfo(&guarded);
	if (starts_formula(data, end))
		appendStringInfoChar(&guarded, '\'');
	for (; (formula = next_inner_formula(data, end)) != NULL; data = formula)
	{
		appendBinaryStringInfo(&guarded, data, (int) (formula - data));
		appendStringInfoChar(&guarded, '\'');
	}
	appendBinaryStringInfo(&guarded, data, (int) (end - data));
	*length = guarded.len;
	return guarded.data;
}
