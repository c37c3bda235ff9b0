/*
 * csv_split.c
 *	  Finding the rows and fields of delimited text.
 *
 * A quote is special only at the start of a field, so 5" nails needs none.
 * The text always ends with a line end or a zero byte, which stops every scan.
 */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "base/spaces.h"
#include "format/csv_split.h"
#include "format/text_input.h"

#define BLOCK_BYTES 64

/* Times this, a word of eight 0s and 1s has them as the bits of its top byte.
 */
#ifdef WORDS_BIGENDIAN
#define GATHER_BYTES UINT64CONST(0x8040201008040201)
#else
#define GATHER_BYTES UINT64CONST(0x0102040810204080)
#endif

typedef uint8 ByteVector __attribute__((vector_size(16)));
typedef uint64 WordVector __attribute__((vector_size(16)));

void
csv_dialect_init(CsvDialect *dialect, const ReadOptions *options,
				 char delimiter)
{
	bool has_escapes = options->format == READ_TEXT;

	*dialect =
		(CsvDialect){.delimiter = delimiter, .has_escapes = has_escapes};
	if (!has_escapes && !options->unquoted)
		dialect->quote = (char) (options->quote ? options->quote : '"');
	dialect->null_as =
		has_escapes && !options->exact ? "\\N" : options->null_as;
	dialect->null_length = (int) strlen(dialect->null_as);
	dialect->ends_field[(uint8) delimiter] = dialect->ends_field[0] = true;
	dialect->ends_field['\n'] = dialect->ends_field['\r'] = true;
}

/* The quote that closes a field whose text starts at "at"; or NULL. */
static inline const char *
closing_quote(char quote, const char *at, const char *end, bool *doubled)
{
	while ((at = memchr(at, quote, end - at)) != NULL && at[1] == quote)
	{
		*doubled = true;
		at += 2;
	}
	return at;
}

static const char *
read_quoted(const CsvDialect *dialect, const char *at, const char *end,
			CsvRow *row, FileValue *field, char **scratch)
{
	bool doubled = false;
	const char *close = closing_quote(dialect->quote, ++at, end, &doubled);

	if (close == NULL)
	{
		*field = (FileValue){.isnull = true};
		row->damage = CSV_UNCLOSED_QUOTE;
		return end;
	}
	row->lines += (int) count_line_ends(at, close);
	*field = (FileValue){at, (int) (close - at)};
	if (doubled)
	{
		field->text = *scratch;
		for (; at < close; at += *at == dialect->quote ? 2 : 1)
			*(*scratch)++ = *at;
		field->length = (int) (*scratch - field->text);
	}

	for (at = close + 1; *at == ' ' && dialect->delimiter != ' ';)
		at++;
	if (!dialect->ends_field[(uint8) *at])
		row->damage = CSV_TEXT_AFTER_QUOTE;
	return at;
}

/* COPY TO writes no octal or hexadecimal escape, and those are refused. */
static const char *
read_escaped(const CsvDialect *dialect, const char *at, CsvRow *row,
			 FileValue *field, char **scratch)
{
	static const char letters[] = "bfnrtv";
	const char *start = at;

	field->text = *scratch;
	for (; !dialect->ends_field[(uint8) *at]; at++)
	{
		const char *letter = NULL;

		if (*at == '\\' && (at[1] == 'x' || isdigit((unsigned char) at[1])))
			row->damage = CSV_BYTE_ESCAPE;
		if (*at == '\\' && at[1] != '\0' && at[1] != '\n' && at[1] != '\r')
			letter = strchr(letters, *++at);
		*(*scratch)++ =
			(char) (letter ? "\b\f\n\r\t\v"[letter - letters] : *at);
	}
	field->length = (int) (*scratch - field->text);
	field->isnull = at - start == dialect->null_length &&
					memcmp(start, dialect->null_as, at - start) == 0;
	return at;
}

static inline void
set_plain_field(const CsvDialect *dialect, FileValue *field, const char *start,
				const char *stop)
{
	field->text = start;
	field->length = (int) (stop - start);
	field->isnull = stop - start == dialect->null_length &&
					memcmp(start, dialect->null_as, stop - start) == 0;
}

/* A bit for each byte of a block, from the lowest: does it end a field? */
static inline uint64
find_field_ends(char delimiter, const char *block)
{
	uint64 bits = 0;

#pragma GCC unroll 4
	for (int at = 0; at < BLOCK_BYTES; at += sizeof(ByteVector))
	{
		ByteVector bytes;
		WordVector words;

		memcpy(&bytes, block + at, sizeof(bytes));
		words = (WordVector) (((bytes == (uint8) delimiter) | (bytes == '\n') |
							   (bytes == '\r') | (bytes == 0)) &
							  1);
		bits |= (words[0] * GATHER_BYTES >> 56 |
				 words[1] * GATHER_BYTES >> 56 << 8)
				<< at;
	}
	return bits;
}

/*
 * Take fields up to the first that is quoted, surplus or near the text's end.
 * Returns true if they are the whole row, and *at is then its line end.
 * Looking at a block at a time leaves no branch that depends on a field's
 * length, which the CPU would mispredict.
 */
static inline bool
split_plain_fields(const CsvDialect *dialect, const char **at, const char *end,
				   CsvRow *row, int *count)
{
	for (const char *block = *at; end - block >= BLOCK_BYTES;
		 block += BLOCK_BYTES)
		for (uint64 ends = find_field_ends(dialect->delimiter, block);
			 ends != 0; ends &= ends - 1)
		{
			const char *stop = block + pg_rightmost_one_pos64(ends);

			if (**at == dialect->quote || *count == row->capacity)
				return false;
			set_plain_field(dialect, &row->fields[(*count)++], *at, stop);
			*at = stop;
			if (*stop != dialect->delimiter)
				return true;
			(*at)++;
		}
	return false;
}

/* Split the row that starts at "at", and return the start of the next. */
const char *
csv_split(const CsvDialect *dialect, const char *at, const char *end,
		  CsvRow *row)
{
	const bool *ends_field = dialect->ends_field;
	char *scratch = row->scratch;
	FileValue surplus;
	int count = 0;
	bool is_done = false;

	row->lines = 1;
	row->damage = CSV_WHOLE;
	if (!dialect->has_escapes && !dialect->skips_spaces)
		is_done = split_plain_fields(dialect, &at, end, row, &count);
	while (!is_done)
	{
		FileValue *field =
			count < row->capacity ? &row->fields[count] : &surplus;

		count++;
		if (unlikely(dialect->has_escapes))
			at = read_escaped(dialect, at, row, field, &scratch);
		else if (*at == dialect->quote && *at != '\0')
			at = read_quoted(dialect, at, end, row, field, &scratch);
		else
		{
			const char *start = at;

			while (!ends_field[(uint8) *at])
				at++;
			set_plain_field(dialect, field, start, at);
		}
		if (*at != dialect->delimiter || row->damage != CSV_WHOLE)
			break;
		at++;
		while (unlikely(dialect->skips_spaces) && *at == ' ')
			at++;
	}
	row->nfields = count;
	return at < end ? skip_line_end(at) : end;
}

static bool
opens_field(const CsvDialect *dialect, const char *start, const char *quote)
{
	const char *at = quote;

	while (dialect->skips_spaces && at > start && at[-1] == ' ')
		at--;
	if (at == start)
		return at == quote;
	return at[-1] == dialect->delimiter ||
		   (at == quote && dialect->ends_field[(uint8) at[-1]]);
}

/*
 * Where the last whole row ends, in text from a row's start to a line's end.
 * This looks only at quotes, and is much faster than splitting.
 */
const char *
csv_last_row_end(const CsvDialect *dialect, const char *start, const char *end)
{
	const char *row_start = start;
	const char *outside = start; /* no quoted field lies after this */
	const char *at = start;
	bool doubled;

	while (dialect->quote != '\0' &&
		   (at = memchr(at, dialect->quote, end - at)) != NULL)
	{
		if (opens_field(dialect, start, at))
		{
			const char *line = at;

			while (line > outside && line[-1] != '\n' && line[-1] != '\r')
				line--;
			if (line > outside)
				row_start = line;
			outside = at =
				closing_quote(dialect->quote, at + 1, end, &doubled);
			if (at == NULL)
				return row_start;
		}
		at++;
	}
	return end;
}

/* The number of fields up to the last one that is not blank. */
int
csv_filled_fields(const CsvRow *row)
{
	int count = row->nfields;

	for (; count > 0 && count <= row->capacity; count--)
	{
		const char *text = row->fields[count - 1].text;
		int length = row->fields[count - 1].length;

		trim_spaces(&text, &length);
		if (length > 0)
			break;
	}
	return count;
}

char *
csv_trimmed(const FileValue *field)
{
	const char *text = field->length > 0 ? field->text : "";
	int length = field->length;

	trim_spaces(&text, &length);
	return pnstrdup(text, length);
}
