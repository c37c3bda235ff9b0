/*
 * escape.c
 *	  Quoting, escaping and converting text for each format.
 *
 * As in COPY, text is converted first and escaped afterwards, since a
 * conversion can yield an ASCII character.  In some client encodings the later
 * bytes of a character look like ASCII too, and those must be left alone.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/settings.h"
#include "format/escape.h"

/* Text is escaped in steps, each with room for the worst case: \u0000. */
#define STEP 16384
#define STEP_ROOM(length) (6 * ((length) + 16))

static Bytes16
repeat_byte(int byte)
{
	return (Bytes16){0} + (int8) byte;
}

void
escaper_init(Escaper *escaper, const FormatOptions *options, int columns)
{
	FormatKind format = options->kind;
	bool csv = format == FORMAT_CSV || format == FORMAT_EXCEL;

	escaper->options = options;
	escaper->converts = options->encoding != GetDatabaseEncoding();
	escaper->one_column = columns == 1;
	escaper->null_length = csv ? strlen(options->null_as) : -1;
	escaper->checks_text = format == FORMAT_EXCEL || (csv && columns == 1);

	escaper->special[0] =
		repeat_byte(format == FORMAT_JSONL ? '"' : options->delimiter);
	escaper->special[1] = repeat_byte(csv ? '"' : '\\');

	/* Unless the sign is flipped, bytes outside ASCII are below ' ' too. */
	escaper->flip = repeat_byte(escaper->converts ? 0 : 0x80);
	escaper->below = repeat_byte(' ') ^ escaper->flip;

	/* Without bulk every byte is suspect, so each is looked at by itself. */
	if (!starload_bulk)
	{
		escaper->flip = repeat_byte(0);
		escaper->below = escaper->special[0] = repeat_byte(PG_INT8_MAX);
	}
}

static const char *
convert(const Escaper *escaper, const char *data, int *length)
{
	const char *converted;

	if (!escaper->converts)
		return data;
	converted = pg_server_to_any(data, *length, escaper->options->encoding);
	if (converted != data)
		*length = strlen(converted);
	return converted;
}

/* Append text in the file's encoding, with no other change. */
void
append_converted(const Escaper *escaper, StringInfo out, const char *data,
				 int length)
{
	data = convert(escaper, data, &length);
	appendBinaryStringInfo(out, data, length);
}

/* The letter that follows a backslash for a control character, or 0. */
static inline char
control_letter(char c)
{
	return c >= '\b' && c <= '\r' ? "btnvfr"[c - '\b'] : 0;
}

static inline char *
put_csv_byte(char *out, char c, char delimiter, bool *needs_quotes)
{
	*needs_quotes |= (c == '"') | (c == delimiter) | (c == '\n') | (c == '\r');
	out[0] = out[1] = c;
	return out + 1 + (c == '"');
}

static inline char *
put_text_byte(char *out, char c, char delimiter)
{
	char letter = control_letter(c);

	if (letter != 0 || c == '\\' || c == delimiter)
		*out++ = '\\';
	*out++ = letter != 0 ? letter : c;
	return out;
}

static inline char *
put_json_byte(char *out, char c)
{
	if ((unsigned char) c < ' ' && (c == '\v' || control_letter(c) == 0))
		return out + sprintf(out, "\\u%04x", c);
	return put_text_byte(out, c, '"');
}

/* Append text with its escapes.  Returns whether CSV needs it quoted. */
static pg_attribute_always_inline bool
append_body(const Escaper *escaper, StringInfo buffer, const char *data,
			int length, FormatKind format)
{
	char delimiter = escaper->options->delimiter;
	int encoding = escaper->options->encoding;
	bool embeds_ascii = PG_ENCODING_IS_CLIENT_ONLY(encoding);
	bool needs_quotes = false;

	for (int at = 0; at < length;)
	{
		int step_end = Min(length, at + STEP);
		char *out;

		CHECK_FOR_INTERRUPTS();
		enlargeStringInfo(buffer, STEP_ROOM(step_end - at));
		out = buffer->data + buffer->len;
		while (at < step_end)
		{
			int block_end = Min(length, at + 16);

			if (block_end - at == 16 && copy_block(escaper, out, data + at))
			{
				out += 16;
				at += 16;
			}
			while (at < block_end)
			{
				if (embeds_ascii && IS_HIGHBIT_SET(data[at]))
					for (int n = pg_encoding_mblen(encoding, data + at);
						 n > 0 && at < length; n--)
						*out++ = data[at++];
				else if (format == FORMAT_TEXT)
					out = put_text_byte(out, data[at++], delimiter);
				else if (format == FORMAT_JSONL)
					out = put_json_byte(out, data[at++]);
				else
					out = put_csv_byte(out, data[at++], delimiter,
									   &needs_quotes);
			}
		}
		buffer->len = out - buffer->data;
	}
	return needs_quotes;
}

static bool
equals(const char *data, int length, const char *string)
{
	return length == strlen(string) && memcmp(data, string, length) == 0;
}

static void
append_csv(const Escaper *escaper, StringInfo out, const char *data,
		   int length, bool is_number)
{
	const FormatOptions *options = escaper->options;
	int start = out->len;
	bool quoted = equals(data, length, options->null_as);

	/* Text that comes this way mostly needs quotes, so start with one. */
	appendStringInfoCharMacro(out, '"');
	data = convert(escaper, data, &length);
	if (options->kind == FORMAT_EXCEL && !is_number)
		data = guard_formulas(data, &length);
	quoted |= escaper->one_column && equals(data, length, "\\.");
	quoted |= append_body(escaper, out, data, length, FORMAT_CSV);

	if (quoted)
		appendStringInfoCharMacro(out, '"');
	else
		memmove(out->data + start, out->data + start + 1, --out->len - start);
}

/*
 * Append any text as one field.  This may leak into the current memory
 * context.  A spreadsheet is left to read a number's sign as a sign.
 */
void
append_escaped(const Escaper *escaper, StringInfo out, const char *data,
			   int length, bool is_number)
{
	switch (escaper->options->kind)
	{
		case FORMAT_CSV:
		case FORMAT_EXCEL:
			append_csv(escaper, out, data, length, is_number);
			break;
		case FORMAT_TEXT:
			data = convert(escaper, data, &length);
			append_body(escaper, out, data, length, FORMAT_TEXT);
			break;
		case FORMAT_JSONL:
			data = convert(escaper, data, &length);
			appendStringInfoCharMacro(out, '"');
			append_body(escaper, out, data, length, FORMAT_JSONL);
			appendStringInfoCharMacro(out, '"');
			break;
		case FORMAT_PARQUET:
			elog(ERROR, "Parquet has no escaping");
	}
}
