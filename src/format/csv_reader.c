/*
 * csv_reader.c
 *	  Reading CSV, TSV and COPY's text format.
 *
 * A chunk is the whole rows in the input's window.  The window's last lines
 * wait for the next chunk, since they may turn out to be the footer or a
 * total.
 */
#include "postgres.h"

#include "base/compat.h"
#include "base/spaces.h"
#include "format/csv_header.h"

/* A total is looked for before so many last lines, if they are short. */
#define TAIL_LINES 10
#define TAIL_BYTES 4096

typedef struct CsvReader
{
	FileReader base;
	TextInput input;
	CsvHeader header;
	int header_length;
	bool keeps_blank_rows;
	CsvRow row;
	StringInfoData scratch;

	/* The current chunk starts the window. */
	int length;
	int64 lines; /* in it; -1 until they are counted */
	bool is_last;
} CsvReader;

/* The start of the line that is so many before end, not counting blank ones.
 */
static const char *
lines_back(const CsvReader *reader, const char *end, int count)
{
	const char *start = reader->input.text.data;
	char delimiter = reader->header.dialect.delimiter;

	while (count > 0 && end > start)
	{
		bool counts = reader->keeps_blank_rows &&
					  reader->input.file->options.footer == 0;

		if (end[-1] == '\n')
			end--;
		if (end > start && end[-1] == '\r')
			end--;
		for (; end > start && end[-1] != '\n' && end[-1] != '\r'; end--)
			counts |= end[-1] != ' ' && end[-1] != delimiter;
		count -= counts;
	}
	return end;
}

/* Where the lines begin that may be, or follow, a total. */
static const char *
tail_start(const CsvReader *reader, const char *end, int at_least)
{
	const char *start = lines_back(reader, end, at_least);

	for (int lines = 0; lines < TAIL_LINES; lines++)
	{
		const char *earlier = lines_back(reader, start, 1);

		if (end - earlier > TAIL_BYTES)
			break;
		start = earlier;
	}
	return start;
}

static bool
next_chunk(FileReader *base)
{
	CsvReader *reader = (CsvReader *) base;
	TextInput *input = &reader->input;
	int footer = input->file->options.footer;

	if (reader->is_last)
		return false;
	if (reader->lines < 0)
		reader->lines = count_line_ends(input->text.data,
										input->text.data + reader->length);
	text_input_drop(input, reader->length, reader->lines);
	reader->lines = -1;

	for (;;)
	{
		const char *start = input->text.data;
		const char *end = start + input->text.len;

		/* The window's last line may be incomplete. */
		reader->is_last = input->at_end;
		end = input->at_end ?
				  lines_back(reader, end, footer) :
				  csv_last_row_end(&reader->header.dialect, start,
								   tail_start(reader, end, footer + 2));
		reader->length = (int) (end - start);
		base->position = decompressor_position(input->bytes);
		if (reader->length > 0 || input->at_end)
			return true;
		text_input_extend(input);
	}
}

static void
report_damage(const CsvReader *reader, int64 line)
{
	const char *path = reader->input.file->path;

	if (reader->row.damage == CSV_BYTE_ESCAPE)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg(
				"line %lld of file \"%s\" has an octal or hexadecimal escape",
				(long long) line, path),
			errhint("Write the character itself, and a backslash twice."));
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		reader->row.damage == CSV_UNCLOSED_QUOTE ?
			errmsg("line %lld of file \"%s\" has a quote that is not closed",
				   (long long) line, path) :
			errmsg("line %lld of file \"%s\" has text after a closing quote",
				   (long long) line, path),
		errdetail("The quote opens field %d.", reader->row.nfields),
		errhint(
			"Inside quotes, write a quote twice. If the file quotes nothing, pass {\"quote\": \"\"} in parse."));
}

/* Does text begin with this word, and not with a longer one? */
static bool
begins_with_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	return pg_strncasecmp(text, word, length) == 0 &&
		   !isalnum((unsigned char) text[length]) &&
		   !IS_HIGHBIT_SET(text[length]);
}

typedef enum TotalLabel
{
	LABEL_NONE,
	LABEL_BEGINS, /* "Total sales", but also a company's name */
	LABEL_ALONE
} TotalLabel;

static TotalLabel
total_label(const CsvRow *row)
{
	static const char *const words[] = {"total", "totals", "grand total"};
	const char *first = NULL;

	for (int i = 0; i < Min(row->nfields, row->capacity); i++)
		if (*(first = csv_trimmed(&row->fields[i])) != '\0')
			break;
	for (int i = 0; first != NULL && i < lengthof(words); i++)
	{
		if (!begins_with_word(first, words[i]))
			continue;
		first += strlen(words[i]);
		return first[strspn(first, " :")] == '\0' ? LABEL_ALONE : LABEL_BEGINS;
	}
	return LABEL_NONE;
}

/*
 * For the file's last rows, the first of which has a label.  A longer one is
 * data if a complete row follows, and not just notes.
 */
static void
refuse_total(CsvReader *reader, const char *at, const char *end, int64 line)
{
	const CsvDialect *dialect = &reader->header.dialect;
	CsvRow *row = &reader->row;
	const char *next = csv_split(dialect, at, end, row);
	TotalLabel label = total_label(row);
	int footer = 0;

	while (label == LABEL_BEGINS && next < end && row->damage == CSV_WHOLE)
	{
		next = csv_split(dialect, next, end, row);
		if (csv_filled_fields(row) == reader->base.ncolumns)
			return;
	}
	for (; end > at; footer++)
		end = lines_back(reader, end, 1);
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		errmsg("line %lld of file \"%s\" looks like a total", (long long) line,
			   reader->input.file->path),
		errhint(
			"Pass {\"footer\": %d} in parse to drop the lines from there on, or {\"footer\": 0} to load them.",
			footer));
}

/*
 * Is the row that was just split from this text the header again?  Files that
 * were joined may each bring a byte order mark, and their own quoting.
 */
static bool
repeats_header(const CsvReader *reader, const char *text, const char *end)
{
	int count = reader->base.ncolumns;

	if (reader->header.text == NULL || count == 1 ||
		reader->row.nfields < count)
		return false;
	if (end - text > 3 && memcmp(text, "\xEF\xBB\xBF", 3) == 0)
		text += 3;
	if (end - text == reader->header_length &&
		memcmp(text, reader->header.text, end - text) == 0)
		return true;

	for (int i = count - 1; i >= 0; i--)
	{
		const char *name = reader->base.columns[i].name;
		const char *field = reader->row.fields[i].text;
		int length = reader->row.fields[i].length;

		trim_spaces(&field, &length);
		if (length == 0 || *field != *name ||
			strncmp(name, field, length) != 0 || name[length] != '\0')
			return false;
	}
	return true;
}

/* Why the row that was just split from this text is no row; or NULL. */
static char *
find_fault(CsvReader *reader, const char *text, const char *end, int nfilled)
{
	CsvRow *row = &reader->row;
	int ncolumns = reader->base.ncolumns;
	int expected = row->capacity;

	while (end > text && (end[-1] == '\n' || end[-1] == '\r'))
		end--;
	if (repeats_header(reader, text, end))
		return pstrdup("the header is repeated");

	/* A row may lack the trailing delimiter only where that hides no gap. */
	if (row->nfields == expected ?
			nfilled <= ncolumns :
			row->nfields == ncolumns && (nfilled == ncolumns || nfilled == 0))
		return NULL;

	if (row->nfields == expected)
		expected = ncolumns;
	for (int i = row->nfields; i < ncolumns; i++)
		row->fields[i].isnull = true;
	return psprintf("too %s fields, %d instead of %d: %.*s",
					row->nfields < expected ? "few" : "many", row->nfields,
					expected, (int) (end - text), text);
}

static void
read_chunk(FileReader *base, FileRowCallback callback, void *arg)
{
	CsvReader *reader = (CsvReader *) base;
	const ReadOptions *options = &reader->input.file->options;
	CsvRow *row = &reader->row;
	const char *at = reader->input.text.data;
	const char *end = at + reader->length;
	const char *tail = end;
	int64 line = reader->input.line;

	if (reader->is_last && !options->has_footer && !options->exact)
		tail = tail_start(reader, end, 1);
	enlargeStringInfo(&reader->scratch, reader->length);
	row->scratch = reader->scratch.data;

	for (; at < end; line += row->lines)
	{
		const char *start = at;
		int nfilled;
		char *fault;

		at = csv_split(&reader->header.dialect, at, end, row);
		if (row->damage != CSV_WHOLE)
			report_damage(reader, line);
		nfilled = csv_filled_fields(row);
		if (!reader->keeps_blank_rows &&
			(nfilled == 0 ||
			 (nfilled > row->capacity && lines_back(reader, at, 1) < start)))
			continue;
		if (tail < at && total_label(row) != LABEL_NONE)
		{
			refuse_total(reader, start, end, line);

			/* That has split the rows that follow. */
			(void) csv_split(&reader->header.dialect, start, end, row);
		}

		fault = find_fault(reader, start, at, nfilled);
		callback(row->fields, line, fault, arg);
		if (fault != NULL)
			pfree(fault);
	}
	reader->lines = line - reader->input.line;
}

FileReader *
csv_reader_open(const ReaderInput *file)
{
	CsvReader *reader = palloc0(sizeof(CsvReader));
	FileReader *base = &reader->base;

	text_input_begin(&reader->input, file);
	base->estimated_rows = text_input_estimate_rows(&reader->input);
	csv_read_header(&reader->input, &reader->header);
	reader_name_columns(base, reader->header.names);
	base->next_chunk = next_chunk;
	base->read_chunk = read_chunk;

	reader->header_length =
		reader->header.text ? (int) strlen(reader->header.text) : -1;
	reader->keeps_blank_rows = file->options.exact || base->ncolumns == 1;
	reader->row.capacity = base->ncolumns + reader->header.spare_fields;
	reader->row.fields = palloc0(sizeof(FileValue) * reader->row.capacity);
	initStringInfo(&reader->scratch);
	return base;
}
