/*
 * parse_options.c
 *	  The "parse" argument: how the source spells its values.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "source/parse_options.h"
#include "base/spaces.h"

#define MAX_SKIPPED_LINES 1000

typedef enum ParseField
{
	FIELD_DATE_ORDER,
	FIELD_DECIMAL,
	FIELD_THOUSANDS,
	FIELD_NULL,
	FIELD_TRIM,
	FIELD_FORMAT,
	FIELD_DELIMITER,
	FIELD_QUOTE,
	FIELD_HEADER,
	FIELD_FOOTER,
	FIELD_ENCODING,
	FIELD_CUT_NANOSECONDS
} ParseField;

const ParseOptions default_parse_options = {0};
const ParseOptions verbatim_parse_options = {.verbatim = true};

static const char *const field_names[] = {
	"date_order", "decimal",		 "thousands", "null",	"trim",
	"format",	  "delimiter",		 "quote",	  "header", "footer",
	"encoding",	  "cut_nanoseconds", NULL};
static const char *const order_words[] = {"dmy", "mdy", NULL};

static void
report_field(ParseField field, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the \"%s\" of parse must be %s", field_names[field],
				   expected));
}

/* One of the characters in choices, or '\0' for an empty string. */
static char
read_separator(ParseField field, const JsonbValue *value, const char *choices,
			   const char *expected)
{
	const char *text = value->type == jbvString ? json_string(value) : "?";
	int length = (int) strlen(text);

	if (length > 0 && space_length(text, length) == length)
		text = " ";
	if (strlen(text) > 1 || strchr(choices, *text) == NULL)
		report_field(field, expected);
	return *text;
}

static void
add_null_spelling(ParseOptions *options, const JsonbValue *value)
{
	const char *text;
	int length;

	if (value->type != jbvString)
		report_field(FIELD_NULL, "a list of strings");
	text = value->val.string.val;
	length = value->val.string.len;
	trim_spaces(&text, &length);
	if (options->nnulls == MAX_NULL_SPELLINGS ||
		length > MAX_NULL_SPELLING_BYTES)
		report_field(FIELD_NULL,
					 psprintf("at most %d strings of at most %d bytes",
							  MAX_NULL_SPELLINGS, MAX_NULL_SPELLING_BYTES));
	options->nulls[options->nnulls].length = (uint8) length;
	memcpy(options->nulls[options->nnulls++].text, text, length);
}

static void
read_null_spellings(ParseOptions *options, const JsonbValue *value)
{
	if (value->type != jbvBinary || json_is_object(value))
	{
		add_null_spelling(options, value);
		return;
	}
	for (uint32 i = 0; i < JsonContainerSize(value->val.binary.data); i++)
		add_null_spelling(
			options, getIthJsonbValueFromContainer(value->val.binary.data, i));
}

static KeyTrim
read_trim(const JsonbValue *value)
{
	bool trim = value->type == jbvBool && value->val.boolean;

	if (value->type != jbvBool &&
		(value->type != jbvString || !parse_bool(json_string(value), &trim)))
		report_field(FIELD_TRIM, "true or false");
	return trim ? TRIM_YES : TRIM_NO;
}

/* A scalar as the user wrote it. */
static char *
read_word(ParseField field, const JsonbValue *value)
{
	if (value->type == jbvBool)
		return value->val.boolean ? "true" : "false";
	if (value->type == jbvNumeric)
		return numeric_normalize(value->val.numeric);
	if (value->type != jbvString)
		report_field(field, "a single value");
	return json_string(value);
}

static char
read_character(ParseField field, const char *word)
{
	if (text_is_word(word, "tab") || strcmp(word, "\\t") == 0)
		return '\t';
	if (strlen(word) != 1 || IS_HIGHBIT_SET(*word) || strchr("\r\n", *word))
		report_field(field, "one ASCII character, and no line end");
	return *word;
}

static int
read_lines(ParseField field, const char *word)
{
	char *end;
	long lines = strtol(word, &end, 10);

	if (end == word || *end != '\0' || lines < 0 || lines > MAX_SKIPPED_LINES)
		report_field(field, psprintf("%sa number up to %d",
									 field == FIELD_HEADER ? "false, or " : "",
									 MAX_SKIPPED_LINES));
	return (int) lines;
}

static void
set_file_field(ReadOptions *options, ParseField field, const char *word)
{
	if (field == FIELD_FORMAT)
		options->format =
			READ_CSV + parse_option(word, "format", read_format_names);
	else if (field == FIELD_DELIMITER)
		options->delimiter = read_character(field, word);
	else if (field == FIELD_QUOTE && *word == '\0')
		options->unquoted = true;
	else if (field == FIELD_QUOTE)
		options->quote = read_character(field, word);
	else if (field == FIELD_HEADER && text_is_word(word, "false"))
		options->header = NO_HEADER;
	else if (field == FIELD_HEADER && !text_is_word(word, "true"))
	{
		options->header = read_lines(field, word);
		if (options->header == 0)
			report_field(field, "false, or a line's number from 1");
	}
	else if (field == FIELD_FOOTER)
	{
		options->has_footer = true;
		options->footer = read_lines(field, word);
	}
	else if (field == FIELD_CUT_NANOSECONDS)
	{
		if (!parse_bool(word, &options->cuts_nanoseconds))
			report_field(field, "true or false");
	}
	else if (field == FIELD_ENCODING)
	{
		options->has_encoding = true;
		options->encoding = pg_char_to_encoding(word);
		if (options->encoding < 0)
			report_field(field,
						 "one that PostgreSQL knows, such as \"WIN1252\"");
	}
}

static void
set_field(ParseOptions *options, ParseField field, const JsonbValue *value)
{
	switch (field)
	{
		case FIELD_DATE_ORDER:
			if (value->type != jbvString)
				report_field(field, "\"dmy\" or \"mdy\"");
			options->date_order =
				DAY_ORDER_DMY +
				parse_option(json_string(value), "date_order", order_words);
			break;
		case FIELD_DECIMAL:
			options->decimal =
				read_separator(field, value, ".,", "a point or a comma");
			break;
		case FIELD_THOUSANDS:
			options->thousands = read_separator(
				field, value, ".,'_ ",
				"a point, a comma, an apostrophe, an underscore or a space");
			break;
		case FIELD_NULL:
			read_null_spellings(options, value);
			break;
		case FIELD_TRIM:
			options->trim = read_trim(value);
			break;
		default:
			set_file_field(&options->file, field, read_word(field, value));
			break;
	}
}

/* json may be NULL, for the defaults. */
const ParseOptions *
parse_options_from_json(Jsonb *json)
{
	ParseOptions *options = palloc0(sizeof(ParseOptions));
	bool seen[lengthof(field_names)] = {false};

	if (json == NULL)
		return options;
	if (!JB_ROOT_IS_OBJECT(json))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("parse must be a JSON object"),
				errhint("Write it as '{\"date_order\": \"dmy\"}'."));

	foreach_ptr(JsonMember, member, json_members(&json->root))
	{
		ParseField field =
			parse_option(member->name, "a field of parse", field_names);

		if (seen[field])
			report_field(field, "given only once");
		seen[field] = true;
		if (member->value.type != jbvNull)
			set_field(options, field, &member->value);
	}

	if (options->file.delimiter ==
		(options->file.quote ? options->file.quote : '"'))
		report_field(FIELD_DELIMITER, "another character than the quote");
	if (options->thousands != '\0' && options->thousands == options->decimal)
		report_field(FIELD_THOUSANDS, "another character than \"decimal\"");
	if (options->thousands != '\0' && options->decimal == '\0')
		options->decimal = options->thousands == '.' ? ',' : '.';
	return options;
}

/* Spaces around the text do not count.  Case does, as "Na" is not "NA". */
bool
spells_null(const ParseOptions *options, const char *text, int length)
{
	trim_spaces(&text, &length);
	for (int i = 0; i < options->nnulls; i++)
		if (options->nulls[i].length == length &&
			memcmp(options->nulls[i].text, text, length) == 0)
			return true;
	return false;
}
