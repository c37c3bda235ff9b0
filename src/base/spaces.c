/*
 * spaces.c
 *	  White space around staged text, with the kinds that spreadsheets add.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/spaces.h"

#define NO_BREAK_SPACE 0xA0
#define MAX_SPACE_BYTES 3

/* With the zero-width space and the byte order mark, which nobody can see. */
static bool
is_unicode_space(pg_wchar code)
{
	return code == NO_BREAK_SPACE || (code >= 0x2000 && code <= 0x200B) ||
		   code == 0x202F || code == 0x205F || code == 0x3000 ||
		   code == 0xFEFF;
}

/* The bytes of the space that text begins with; 0 if there is none. */
int
space_length(const char *text, int length)
{
	const unsigned char *bytes = (const unsigned char *) text;
	int encoding;
	int size;

	if (length == 0)
		return 0;
	if (!IS_HIGHBIT_SET(*bytes))
		return *bytes == ' ' || (*bytes >= '\t' && *bytes <= '\r');

	encoding = GetDatabaseEncoding();
	if (encoding != PG_UTF8 && encoding != PG_SQL_ASCII)
		return *bytes == NO_BREAK_SPACE &&
			   pg_encoding_max_length(encoding) == 1 &&
			   encoding != PG_WIN866 && encoding != PG_KOI8R &&
			   encoding != PG_KOI8U;

	size = pg_utf_mblen(bytes);
	return size > 1 && size <= length && pg_utf8_islegal(bytes, size) &&
				   is_unicode_space(utf8_to_unicode(bytes)) ?
			   size :
			   0;
}

static int
last_space_length(const char *text, int length)
{
	for (int size = 1; size <= Min(length, MAX_SPACE_BYTES); size++)
		if (space_length(text + length - size, size) == size)
			return size;
	return 0;
}

void
trim_any_spaces(const char **text, int *length)
{
	int size;

	while ((size = space_length(*text, *length)) > 0)
	{
		*text += size;
		*length -= size;
	}
	while ((size = last_space_length(*text, *length)) > 0)
		*length -= size;
}
