/*
 * csv_header.c
 *	  Finding the header and the delimiter of delimited text.
 *
 * The wanted names decide: the header is the first line, and the delimiter
 * the one, that show the most of them.  If none shows, as for a table that
 * does not exist yet, the header is the first line that is not blank, and it
 * must fall apart under one delimiter only.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "base/names.h"
#include "format/csv_header.h"

#define MAX_TITLE_LINES 100
#define MAX_SAMPLE_ROWS 100

/* One line, read under one delimiter. */
typedef struct Candidate
{
	const char *start;
	const char *next;
	CsvDialect dialect;
	int nfields;
	int nfilled; /* up to the last that is not blank */
	int score;
} Candidate;

typedef struct Search
{
	TextInput *input;
	const ReadOptions *options;
	const char *end;
	char delimiters[5]; /* the likeliest first */
	CsvRow row;
} Search;

static const char *
next_line(const char *line)
{
	return skip_line_end(line + strcspn(line, "\r\n"));
}

/* Spaces belong to the delimiter if the first one in the line has them. */
static Candidate
split_line(Search *search, const char *line, char delimiter)
{
	Candidate result = {line};
	const char *first = memchr(line, delimiter, strcspn(line, "\r\n"));

	csv_dialect_init(&result.dialect, search->options, delimiter);
	result.dialect.skips_spaces = !search->options->exact && first != NULL &&
								  first[1] == ' ' && delimiter != ' ';
	result.next = csv_split(&result.dialect, line, search->end, &search->row);
	if (search->row.damage == CSV_WHOLE)
	{
		result.nfields = search->row.nfields;
		result.nfilled = csv_filled_fields(&search->row);
	}
	return result;
}

/* Count the wanted names in the line that was split last. */
static int
count_names(const Search *search, int nfields)
{
	int score = 0;

	for (int i = 0; i < Min(nfields, search->row.capacity); i++)
	{
		char *field = csv_trimmed(&search->row.fields[i]);

		CHECK_FOR_INTERRUPTS();
		score += reader_wants_name(search->input->file, field);
		pfree(field);
	}
	return score;
}

static bool
line_is_blank(const Search *search, const char *line)
{
	while (*line == ' ' || (*line && strchr(search->delimiters, *line)))
		line++;
	return *line == '\0' || *line == '\r' || *line == '\n';
}

static const char *
skip_blank_lines(const Search *search, const char *line)
{
	while (line < search->end && line_is_blank(search, line))
		line = next_line(line);
	return line;
}

static long long
line_number(const Search *search, const char *line)
{
	return search->input->line +
		   count_line_ends(search->input->text.data, line);
}

/*
 * A value that happens to equal a column's name makes no header.  So a line
 * with few of the names may not follow one that is as wide.
 */
static void
refuse_doubtful(Search *search, const char *line, const Candidate *header)
{
	for (; header->score * 2 <= header->nfilled && line < header->start;
		 line = next_line(line))
		if (split_line(search, line, header->dialect.delimiter).nfilled >=
			header->nfilled)
			ereport(
				ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("the header of file \"%s\" could be line %lld or %lld",
					   search->input->file->path, line_number(search, line),
					   line_number(search, header->start)),
				errhint(
					"Give its line as \"header\" in parse, or false if there is none."));
}

/* The result's score is 0 if no line has a wanted name. */
static Candidate
find_by_names(Search *search, const char *first, int lines)
{
	List *names = search->input->file->names;
	Candidate best = {0};

	for (const char *line = first; lines-- > 0 && line < search->end;
		 line = next_line(line))
	{
		for (const char *delimiter = search->delimiters; *delimiter;
			 delimiter++)
		{
			Candidate candidate = split_line(search, line, *delimiter);

			candidate.score = count_names(search, candidate.nfilled);
			if (candidate.score > best.score ||
				(candidate.score == best.score && best.nfilled == 1 &&
				 candidate.nfilled > 1 && list_length(names) > 1))
				best = candidate;
		}

		/* Nothing below can be a better header than two or more names. */
		if (best.score > 1 && best.score * 2 > best.nfilled)
			break;
	}
	if (best.score > 0)
		refuse_doubtful(search, first, &best);
	return best;
}

/* The one delimiter that splits a line, or '\0'. */
static char
delimiter_of(Search *search, const char *line)
{
	char found = '\0';

	for (const char *delimiter = search->delimiters; *delimiter; delimiter++)
	{
		if (split_line(search, line, *delimiter).nfields < 2)
			continue;
		if (*delimiter == '\t' && delimiter == search->delimiters)
			return '\t';
		if (found != '\0')
			ereport(
				ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg(
					"the delimiter of file \"%s\" could be \"%c\" or \"%c\"",
					search->input->file->path, found, *delimiter),
				errhint("Give it as \"delimiter\" in parse."));
		found = *delimiter;
	}
	return found;
}

/*
 * A line of one field may be a title.  The next line's delimiter then makes
 * that an error, rather than a table of one column.
 */
static Candidate
take_line(Search *search, const char *line)
{
	char delimiter = delimiter_of(search, line);

	if (delimiter == '\0')
		delimiter =
			delimiter_of(search, skip_blank_lines(search, next_line(line)));
	return split_line(search, line,
					  (char) (delimiter ? delimiter : search->delimiters[0]));
}

/* Set the delimiters to try, and return the text after any sep= line. */
static const char *
choose_delimiters(Search *search)
{
	const char *start = search->input->text.data;
	const char *word = start + (*start == '"');
	const ReadOptions *options = search->options;
	bool has_sep = !options->exact && pg_strncasecmp(word, "sep=", 4) == 0 &&
				   word[4] != '\0' && word[4] != '\r' && word[4] != '\n' &&
				   strchr("\"\r\n", word[5]) != NULL;

	if (options->delimiter != '\0')
		search->delimiters[0] = options->delimiter;
	else if (has_sep)
		search->delimiters[0] = word[4];
	else
		strlcpy(search->delimiters,
				options->format == READ_TEXT ? "\t" :
				options->format == READ_TSV	 ? "\t,;|" :
											   ",;\t|",
				sizeof(search->delimiters));
	return has_sep ? next_line(start) : start;
}

static Candidate
find_header(Search *search, const char *line)
{
	int given = search->options->header;
	Candidate found = {0};

	if (given > 0)
		for (line = search->input->text.data; --given > 0 && *line != '\0';)
			line = next_line(line);
	else
		line = skip_blank_lines(search, line);

	if (given != NO_HEADER)
		found = find_by_names(search, line,
							  search->options->header ? 1 : MAX_TITLE_LINES);
	if (found.score == 0)
		found = take_line(search, line);
	if (found.nfilled == 0 && (given != NO_HEADER || *line != '\0'))
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			*line == '\0' ?
				errmsg("file \"%s\" is empty, or ends before its header",
					   search->input->file->path) :
				errmsg(
					"line %lld of file \"%s\" is blank or has a stray quote",
					line_number(search, line), search->input->file->path),
			errhint("Check the file, and \"header\" and \"quote\" in parse."));
	return found;
}

/*
 * The blank fields that trailing delimiters add to most of the first rows.  A
 * stray delimiter inside a row can look the same, so one row alone does not
 * show more than the header has.
 */
static int
count_spare_fields(Search *search, const Candidate *header)
{
	CsvRow *row = &search->row;
	int *rows_by_width = palloc0(sizeof(int) * (row->capacity + 1));
	int width = header->nfields;
	const char *at = header->next;

	for (int i = 0; i < MAX_SAMPLE_ROWS && at < search->end; i++)
	{
		at = csv_split(&header->dialect, skip_blank_lines(search, at),
					   search->end, row);
		if (row->damage != CSV_WHOLE)
			break;
		if (csv_filled_fields(row) <= header->nfilled)
			rows_by_width[row->nfields]++;
	}
	for (int other = header->nfilled; other <= row->capacity; other++)
		if (rows_by_width[other] > rows_by_width[width] &&
			(other < header->nfields || rows_by_width[other] > 1))
			width = other;
	pfree(rows_by_width);
	return width - header->nfilled;
}

/* Take the names from the header, and return the start of the rows. */
static const char *
name_columns(Search *search, const char *start, CsvHeader *header)
{
	bool has_header = search->options->header != NO_HEADER;
	Candidate line = find_header(search, start);
	int count = has_header ? line.nfilled : line.nfields;

	reader_check_width(search->input->file, line.nfields);
	header->dialect = line.dialect;
	(void) split_line(search, line.start, line.dialect.delimiter);
	for (int i = 0; i < count; i++)
	{
		char *name = has_header ? csv_trimmed(&search->row.fields[i]) : "";

		header->names =
			lappend(header->names, *name ? name : psprintf("column%d", i + 1));
	}
	if (!has_header)
		return start;

	header->text = pnstrdup(line.start, strcspn(line.start, "\r\n"));
	header->spare_fields = count_spare_fields(search, &line);
	return line.next;
}

/* Fill in header, and move the input to the first row. */
void
csv_read_header(TextInput *input, CsvHeader *header)
{
	const ReadOptions *options = &input->file->options;
	Search search = {input, options};
	const char *start;
	const char *rows;

	while (!input->at_end &&
		   strcspn(input->text.data, "\r\n") + 1 >= (size_t) input->text.len)
		text_input_extend(input);
	search.end = input->text.data + input->text.len;
	search.row.capacity = MaxHeapAttributeNumber + 1;
	search.row.fields = palloc(sizeof(FileValue) * search.row.capacity);
	search.row.scratch = palloc(input->text.len + 1);
	start = choose_delimiters(&search);

	if (options->exact)
	{
		Candidate first = split_line(&search, start, options->delimiter);

		header->dialect = first.dialect;
		header->names = input->file->names;
		rows = options->header == NO_HEADER ? start : first.next;
	}
	else
		rows = name_columns(&search, start, header);

	if (rows == search.end && !input->at_end)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the title and header of file \"%s\" are too long",
					   input->file->path));
	text_input_drop(input, (int) (rows - input->text.data),
					count_line_ends(input->text.data, rows));
	pfree(search.row.fields);
	pfree(search.row.scratch);
}
