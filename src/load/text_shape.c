/*
 * text_shape.c
 *	  What text looks like, for sorting a column that has no other type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "base/compat.h"
#include "load/text_shape.h"
#include "source/parse_date.h"
#include "base/spaces.h"

#define DIGITS "0123456789"
#define MONTHS_AND_WEEKDAYS                                                   \
	" jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun"
#define MAX_INT8_DIGITS 18

/* In pattern, 9 stands for any digit. */
static bool
begins_like(const char *string, const char *pattern)
{
	for (; *pattern != '\0'; string++, pattern++)
		if (*pattern == '9' ? !isdigit((unsigned char) *string) :
							  *string != *pattern)
			return false;
	return true;
}

/* Does it begin with a word that no date does?  This settles most text. */
static bool
begins_with_plain_word(const char *string, int length)
{
	char start[5] = " ";

	if (length == 0 ||
		!(isalpha((unsigned char) *string) || IS_HIGHBIT_SET(*string)))
		return false;
	for (int i = 0; i < Min(length, 3); i++)
		start[i + 1] = (char) pg_ascii_tolower(string[i]);
	return strstr(MONTHS_AND_WEEKDAYS, start) == NULL;
}

/* For what follows an ISO date. */
static TextShape
timestamp_shape(const char *rest)
{
	if (*rest == '\0')
		return SHAPE_TIMESTAMP;
	if ((*rest != ' ' && *rest != 'T') ||
		!(begins_like(rest + 1, "99:99") || begins_like(rest + 1, "9:99")))
		return SHAPE_UNCLEAR;
	rest += 1 + strspn(rest + 1, DIGITS ":.");
	return *rest == '\0' ? SHAPE_TIMESTAMP : SHAPE_ZONED_TIMESTAMP;
}

TextShape
text_shape(const text *value)
{
	const char *string = VARDATA_ANY(value);
	int length = VARSIZE_ANY_EXHDR(value);
	const char *number;
	size_t digits;

	trim_spaces(&string, &length);
	if (begins_with_plain_word(string, length))
		return SHAPE_WORDS;
	string = pnstrdup(string, length);
	number = string + (*string == '-' || *string == '+');
	digits = strspn(number, DIGITS);

	if (digits > 0 && number[digits] == '\0')
		return digits > MAX_INT8_DIGITS ? SHAPE_LONG_INTEGER : SHAPE_INTEGER;
	if (begins_like(string, "9999-99-99"))
		return timestamp_shape(string + strlen("9999-99-99"));
	if (begins_like(string, "99:99:99") &&
		string[strspn(string, DIGITS ":.")] == '\0')
		return SHAPE_TIME;
	if (isdigit((unsigned char) string[strspn(string, "+-.,($ ")]) ||
		(strpbrk(string, DIGITS) != NULL && has_month_name(string)))
		return SHAPE_UNCLEAR;
	return SHAPE_WORDS;
}

/* The shape of a column that has values of both. */
TextShape
common_shape(TextShape a, TextShape b)
{
	TextShape lesser = Min(a, b);
	TextShape greater = Max(a, b);

	if (lesser == SHAPE_NONE || lesser == greater ||
		(lesser == SHAPE_INTEGER && greater == SHAPE_LONG_INTEGER) ||
		(lesser == SHAPE_TIMESTAMP && greater == SHAPE_ZONED_TIMESTAMP))
		return greater;
	return SHAPE_UNCLEAR;
}

/* The type to sort such text as; InvalidOid to sort it as it is. */
Oid
shape_type(TextShape shape)
{
	switch (shape)
	{
		case SHAPE_INTEGER:
			return INT8OID;
		case SHAPE_LONG_INTEGER:
			return NUMERICOID;
		case SHAPE_TIMESTAMP:
			return TIMESTAMPOID;
		case SHAPE_ZONED_TIMESTAMP:
			return TIMESTAMPTZOID;
		case SHAPE_TIME:
			return TIMEOID;
		default:
			return InvalidOid;
	}
}
