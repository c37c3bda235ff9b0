/*
 * parse.c
 *	  From text, staged or in a file, to a value of a column's type.
 *
 * The type's input function has the last word, as in COPY.  This file brings
 * the text into the form that it reads, and refuses what it would misread.
 * Nothing here needs the source or the load, so a parallel worker can make
 * its own parser from a copy of the options.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "base/settings.h"
#include "base/spaces.h"
#include "source/bad_value.h"
#include "source/parse.h"
#include "source/parse_date.h"
#include "source/parse_inline.h"
#include "source/parse_nested.h"
#include "source/written_style.h"

/* Longer numbers with separators are not read inline. */
#define SHORT_NUMBER_BYTES 64

typedef enum TextKind
{
	TEXT_AS_IS,			   /* spaces are data, and a blank is a value */
	TEXT_BYTES,			   /* spaces are data */
	TEXT_SEPARATED_NUMBER, /* written with "decimal" or "thousands" */
	TEXT_MONEY,
	TEXT_DATE,	/* with a time or without */
	TEXT_DATES, /* an array, a range or a row with some */
	TEXT_OTHER
} TextKind;

struct TextParser
{
	const ParseOptions *options;
	TextKind kind;
	InlineTarget base;
	InlineParser parse_inline; /* or NULL */
	FmgrInfo input;			   /* of the base type */
	Oid input_parameter;
	Oid domain; /* or InvalidOid */
	void *domain_cache;
	bool fails_cleanly;
	bool is_direct;			/* is parse_inline all there is to trimmed text? */
	TextParser *timestamps; /* for those inside a value, or NULL */
};

/* One value on its way. */
typedef struct Parsing
{
	TextParser *parser;
	const char *text;
	int length;
	bool is_read; /* is only the domain's check left to do? */
	Datum value;
	bool isnull;
} Parsing;

bool
type_is_string(Oid type)
{
	char category;
	bool preferred;

	type = getBaseType(type);
	get_type_category_preferred(type, &category, &preferred);
	return category == TYPCATEGORY_STRING || type == CHAROID;
}

/* Is it stored as text is?  citext is, too. */
bool
type_is_varlena_string(Oid type)
{
	return type_is_string(type) && get_typlen(type) == -1;
}

static TextKind
kind_of(Oid type, const ParseOptions *options)
{
	if (options->verbatim)
		return TEXT_AS_IS;
	switch (type)
	{
		case BYTEAOID:
			return TEXT_BYTES;
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case NUMERICOID:
		case FLOAT4OID:
		case FLOAT8OID:
			return options->decimal ? TEXT_SEPARATED_NUMBER : TEXT_OTHER;
		case CASHOID:
			return options->decimal ? TEXT_SEPARATED_NUMBER : TEXT_MONEY;
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return TEXT_DATE;
		default:
			return type_is_string(type)		 ? TEXT_AS_IS :
				   type_contains_dates(type) ? TEXT_DATES :
											   TEXT_OTHER;
	}
}

/* options must last as long as the parser. */
TextParser *
text_parser_create(Oid type, int32 typmod, const ParseOptions *options)
{
	TextParser *parser = palloc0(sizeof(TextParser));
	Oid base = getBaseTypeAndTypmod(type, &typmod);
	Oid input;

	parser->options = options;
	parser->kind = kind_of(base, options);
	parser->base = (InlineTarget){base, typmod, options->date_order};
	parser->parse_inline =
		starload_bulk && !options->verbatim ? inline_parser_for(base) : NULL;
	parser->domain = base == type ? InvalidOid : type;
	parser->is_direct = text_parser_is_inline(parser) &&
						options->nnulls == 0 &&
						parser->kind != TEXT_SEPARATED_NUMBER;
	parser->fails_cleanly = type_fails_cleanly(type);
	getTypeInputInfo(base, &input, &parser->input_parameter);
	fmgr_info(input, &parser->input);
	if (type_contains(base, TIMESTAMPOID))
		parser->timestamps = text_parser_create(TIMESTAMPOID, -1, options);
	if (parser->parse_inline != NULL)
		elog(DEBUG1, "parsing text as %s inline", format_type_be(base));
	return parser;
}

static int
separator_length(char separator, const char *text, int length)
{
	return separator == ' ' ? space_length(text, length) :
							  separator != '\0' && *text == separator;
}

/*
 * Write a number as PostgreSQL spells it, and return its length; or -1 if a
 * separator is misplaced, as in 1,5 where the comma marks thousands.  The last
 * group has three digits, and others may have two, as in India.
 */
static int
remove_separators(const ParseOptions *options, const char *text, int length,
				  char *result)
{
	int at = *text == '-' || *text == '+';
	int written = at;
	int groups = 0;
	int digits = 0;

	*result = *text;
	while (at < length)
	{
		int size;

		if (isdigit((unsigned char) text[at]))
		{
			result[written++] = text[at++];
			digits++;
			continue;
		}
		size = separator_length(options->thousands, text + at, length - at);
		if (size == 0)
			break;
		if (digits > 3 || digits < (groups == 0 ? 1 : 2) ||
			(groups == 0 && text[at - digits] == '0'))
			return -1;
		at += size;
		groups++;
		digits = 0;
	}
	if (groups > 0 && digits != 3)
		return -1;

	for (; at < length; at++)
	{
		if (text[at] != options->decimal &&
			(text[at] == '.' || text[at] == options->thousands))
			return -1;
		result[written++] =
			(char) (text[at] == options->decimal ? '.' : text[at]);
	}
	return written;
}

static void
report_separators(const char *text)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("number \"%s\" has a separator in the wrong place", text),
			errhint("Check \"decimal\" and \"thousands\" in parse."));
}

static Datum
call_own_input(TextParser *parser, char *text)
{
	if (parser->options->style != NULL)
		return written_style_read(parser->options->style, &parser->input, text,
								  parser->input_parameter,
								  parser->base.typmod);
	if (parser->base.type == TIMESTAMPOID)
		return DirectFunctionCall3(timestamp_in_session_zone,
								   CStringGetDatum(text), (Datum) 0,
								   Int32GetDatum(parser->base.typmod));
	return InputFunctionCall(&parser->input, text, parser->input_parameter,
							 parser->base.typmod);
}

/* An item without a digit is a blank or a word, such as NULL. */
static char *
move_to_session_zone(char *text, void *parser)
{
	if (strpbrk(text, "0123456789") == NULL || text_is_local_time(text))
		return text;
	return JsonEncodeDateTime(NULL, call_own_input(parser, text), TIMESTAMPOID,
							  NULL);
}

static Datum
call_input(TextParser *parser, char *text)
{
	if (parser->timestamps != NULL)
		text = rewrite_timestamps(parser->base.type, text,
								  move_to_session_zone, parser->timestamps);
	return call_own_input(parser, text);
}

static Datum
read_separated_number(TextParser *parser, const char *text, int length)
{
	char *plain = palloc0(length + 1);

	if (remove_separators(parser->options, text, length, plain) < 0)
		report_separators(text);
	if (parser->base.type != CASHOID)
		return call_input(parser, plain);

	/* The input function of money has the separators of lc_monetary. */
	return DirectFunctionCall1(
		numeric_cash, DirectFunctionCall3(numeric_in, CStringGetDatum(plain),
										  (Datum) 0, Int32GetDatum(-1)));
}

/* The input function skips separators anywhere, and would read 1,5 as 15. */
static Datum
read_money(TextParser *parser, char *text)
{
	const char *last = strrchr(
		text, *PGLC_localeconv()->mon_decimal_point == ',' ? '.' : ',');

	if (last != NULL && isdigit((unsigned char) last[1]) &&
		strspn(last + 1, "0123456789") != 3)
		report_separators(text);
	return call_input(parser, text);
}

/* Input functions take the order from this variable, which DateStyle sets. */
static Datum
read_in_order(TextParser *parser, char *text, DayOrder order)
{
	int session_order = DateOrder;
	volatile Datum value = 0;

	DateOrder = order == DAY_ORDER_DMY ? DATEORDER_DMY : DATEORDER_MDY;
	PG_TRY();
	{
		value = call_input(parser, text);
	}
	PG_CATCH();
	{
		DateOrder = session_order;
		if (geterrcode() == ERRCODE_DATETIME_FIELD_OVERFLOW)
			errhint("Correct the value, or check \"date_order\" in parse.");
		PG_RE_THROW();
	}
	PG_END_TRY();
	DateOrder = session_order;
	return value;
}

static Datum
read_dates(TextParser *parser, char *text)
{
	DayOrder order = parser->options->date_order;
	Datum value = read_in_order(parser, text, order);

	if (order == DAY_ORDER_UNKNOWN &&
		!datumIsEqual(value, read_in_order(parser, text, DAY_ORDER_DMY), false,
					  -1))
		report_unknown_day_order(text);
	return value;
}

static Datum
read_by_input_function(TextParser *parser, char *text, int length)
{
	DayOrder order = parser->options->date_order;

	switch (parser->kind)
	{
		case TEXT_SEPARATED_NUMBER:
			return read_separated_number(parser, text, length);
		case TEXT_MONEY:
			return read_money(parser, text);
		case TEXT_DATE:
			return read_in_order(parser, settle_day_order(text, order), order);
		case TEXT_DATES:
			return read_dates(parser, text);
		default:
			return call_input(parser, text);
	}
}

static bool
read_separated_inline(TextParser *parser, const char *text, int length,
					  Datum *value)
{
	char plain[SHORT_NUMBER_BYTES];

	if (length > SHORT_NUMBER_BYTES)
		return false;
	length = remove_separators(parser->options, text, length, plain);
	return length > 0 &&
		   parser->parse_inline(&parser->base, plain, length, value);
}

/* Do the part that raises no error.  Returns whether nothing is left to do. */
static pg_attribute_always_inline bool
begin_parsing(Parsing *parsing)
{
	TextParser *parser = parsing->parser;
	const char *text = parsing->text;
	int length = parsing->length;

	if (text != NULL && parser->kind != TEXT_AS_IS)
		trim_spaces(&text, &length);
	parsing->isnull = text == NULL ||
					  (length == 0 && parser->kind != TEXT_AS_IS) ||
					  (parser->options->nnulls > 0 &&
					   spells_null(parser->options, text, length));
	if (parser->kind != TEXT_BYTES)
	{
		parsing->text = text;
		parsing->length = length;
	}

	if (parsing->isnull)
		parsing->is_read = true;
	else if (parser->base.type == TEXTOID)
	{
		parsing->value =
			PointerGetDatum(cstring_to_text_with_len(text, length));
		parsing->is_read = true;
	}
	else if (parser->parse_inline != NULL)
		parsing->is_read =
			parser->kind == TEXT_SEPARATED_NUMBER ?
				read_separated_inline(parser, text, length, &parsing->value) :
				parser->parse_inline(&parser->base, text, length,
									 &parsing->value);
	return parsing->is_read && !OidIsValid(parser->domain);
}

/* Is text_parse_inline() worth trying?  The type is built in if so. */
bool
text_parser_is_inline(const TextParser *parser)
{
	return parser->parse_inline != NULL && !OidIsValid(parser->domain);
}

static pg_noinline bool
prepare_and_parse_inline(TextParser *parser, const char *text, int length,
						 Datum *value, bool *isnull)
{
	Parsing parsing = {parser, text, length};
	bool is_done = begin_parsing(&parsing);

	*value = parsing.value;
	*isnull = parsing.isnull;
	return is_done;
}

/* text_parse() without any input function.  Returns false to decline. */
bool
text_parse_inline(TextParser *parser, const char *text, int length,
				  Datum *value, bool *isnull)
{
	if (!parser->is_direct || !has_plain_ends(text, length))
		return prepare_and_parse_inline(parser, text, length, value, isnull);
	*isnull = false;
	return parser->parse_inline(&parser->base, text, length, value);
}

static void
finish_parsing(void *arg)
{
	Parsing *parsing = arg;
	TextParser *parser = parsing->parser;

	if (!parsing->is_read)
		parsing->value = read_by_input_function(
			parser, pnstrdup(parsing->text, parsing->length), parsing->length);
	if (OidIsValid(parser->domain))
		domain_check(parsing->value, parsing->isnull, parser->domain,
					 &parser->domain_cache, parser->input.fn_mcxt);
}

/*
 * text is valid in the database's encoding, and needs no terminator; it is
 * NULL for a null, which a domain may forbid.  The result is in the current
 * memory context.
 */
Datum
text_parse(TextParser *parser, const char *text, int length, bool *isnull)
{
	Parsing parsing = {parser, text, length};

	if (!begin_parsing(&parsing))
		finish_parsing(&parsing);
	*isnull = parsing.isnull;
	return parsing.value;
}

/*
 * Likewise, but the error about a bad value is returned; NULL means success.
 * This starts no subtransaction if type_fails_cleanly().
 */
ErrorData *
text_try_parse(TextParser *parser, const char *text, int length, Datum *value,
			   bool *isnull)
{
	Parsing parsing = {parser, text, length};
	ErrorData *error =
		begin_parsing(&parsing) ?
			NULL :
			catch_bad_value(finish_parsing, &parsing, parser->fails_cleanly);

	*value = parsing.value;
	*isnull = parsing.isnull;
	return error;
}
