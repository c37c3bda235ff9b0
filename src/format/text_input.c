/*
 * text_input.c
 *	  A window on a file's text, in the database's encoding.
 *
 * Bytes are decoded before anything looks for a separator, since in some
 * encodings the second byte of a character can look like one.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/settings.h"
#include "format/text_input.h"

/* This stays in the CPU's cache from the read to the last conversion. */
#define BLOCK_BYTES (256 * 1024)

#define UTF8_MARK "\xEF\xBB\xBF"

/* How files begin that users mistake for text. */
static const struct
{
	const char *start;
	const char *kind;
	const char *hint;
} signatures[] = {
	{"\xFF\xFE", "UTF-16 text", "Save it as UTF-8."},
	{"\xFE\xFF", "UTF-16 text", "Save it as UTF-8."},
	{"PK\x03\x04", "an Excel workbook or another zip archive",
	 "Save the sheet as CSV, or unpack the archive."},
	{"\xD0\xCF\x11\xE0", "an Excel workbook", "Save the sheet as CSV."},
	{"\x1F\x8B", "compressed with gzip", "Give it the ending .gz."},
	{"\x28\xB5\x2F\xFD", "compressed with zstd", "Give it the ending .zst."},
	{"PAR1\x15", "a Parquet file", "Give it the ending .parquet."},
};

/* A row is in memory several times over on its way to a table. */
static int
max_row_bytes(void)
{
	return (int) Min(Max(memory_budget() / 8, 8 * 1024 * 1024),
					 128 * 1024 * 1024);
}

/* The loop has no branch, so that the compiler can vectorize it. */
int64
count_line_ends(const char *text, const char *end)
{
	int64 count = 0;

	for (; end - text > 64; text += 64)
	{
		uint8 some = 0;

		for (int i = 0; i < 64; i++)
			some += (text[i] == '\n') |
					((text[i] == '\r') & (text[i + 1] != '\n'));
		count += some;
	}
	for (; text < end; text++)
		count += *text == '\n' || (*text == '\r' && text[1] != '\n');
	return count;
}

static long long
last_line(const TextInput *input)
{
	return input->line + count_line_ends(input->text.data,
										 input->text.data + input->text.len);
}

static void
remove_start(StringInfo buffer, int length)
{
	buffer->len -= length;
	memmove(buffer->data, buffer->data + length, buffer->len + 1);
}

static void
read_raw(TextInput *input, int size)
{
	StringInfo raw = &input->raw;

	enlargeStringInfo(raw, size);
	while (!input->at_end && raw->len < size)
	{
		const char *damage;
		int count = decompress_next(input->bytes, raw->data + raw->len,
									size - raw->len, &damage);

		raw->len += count;
		input->at_end = count == 0;
		if (damage != NULL)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("could not decompress file \"%s\": %s",
						   input->file->path, damage),
					errdetail("It is readable up to line %lld.",
							  last_line(input) +
								  count_line_ends(raw->data,
												  raw->data + raw->len - 1)),
					errhint("Fetch the file again, or correct its ending."));
	}
	raw->data[raw->len] = '\0';
}

static void
report_bad_bytes(const TextInput *input)
{
	const StringInfoData *raw = &input->raw;
	int length =
		pg_encoding_verifymbchar(input->encoding, raw->data, raw->len);

	if (raw->data[0] != '\0' && length > 0)
		ereport(
			ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
			errmsg(
				"line %lld of file \"%s\" has a character of encoding %s that %s lacks",
				last_line(input), input->file->path,
				pg_encoding_to_char(input->encoding),
				GetDatabaseEncodingName()),
			errhint("Check \"encoding\" in parse."));
	ereport(
		ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
		errmsg(
			"line %lld of file \"%s\" has the byte 0x%02x, which is not %s text",
			last_line(input), input->file->path, (uint8) raw->data[0],
			pg_encoding_to_char(input->encoding)),
		raw->data[0] == '\0' ?
			errhint("If the file is UTF-16 text, save it as UTF-8.") :
			errhint(
				"Name the file's encoding in parse, as in {\"encoding\": \"WIN1252\"}."));
}

/* Move raw bytes to the text.  The start of a character may stay behind. */
static void
decode(TextInput *input)
{
	StringInfo raw = &input->raw;
	StringInfo text = &input->text;
	int used;

	if (OidIsValid(input->conversion))
	{
		int room = raw->len * MAX_CONVERSION_GROWTH + 1;

		enlargeStringInfo(text, room);
		used = pg_do_encoding_conversion_buf(
			input->conversion, input->encoding, GetDatabaseEncoding(),
			(unsigned char *) raw->data, raw->len,
			(unsigned char *) text->data + text->len, room, true);
		text->len += (int) strlen(text->data + text->len);
	}
	else
	{
		used = pg_encoding_verifymbstr(input->encoding, raw->data, raw->len);
		appendBinaryStringInfo(text, raw->data, used);
	}
	remove_start(raw, used);
	if (raw->len >= (input->at_end ? 1 : MAX_CONVERSION_INPUT_LENGTH))
		report_bad_bytes(input);
}

static void
check_start(TextInput *input)
{
	const char *start = input->raw.data;
	const ReadOptions *options = &input->file->options;

	/* What an export wrote is data, but Excel's format has the mark. */
	if (options->exact && !options->has_mark)
		return;
	for (int i = 0; i < lengthof(signatures); i++)
		if (strncmp(start, signatures[i].start, strlen(signatures[i].start)) ==
			0)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("file \"%s\" is %s", input->file->path,
						   signatures[i].kind),
					errhint("%s", signatures[i].hint));

	if (strncmp(start, UTF8_MARK, strlen(UTF8_MARK)) != 0)
		return;
	if (input->encoding != PG_UTF8)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("file \"%s\" is marked as UTF-8, not %s",
					   input->file->path,
					   pg_encoding_to_char(input->encoding)),
				errhint("Leave \"encoding\" out of parse."));
	remove_start(&input->raw, strlen(UTF8_MARK));
}

/* Open the window on the start of the file. */
void
text_input_begin(TextInput *input, const ReaderInput *file)
{
	int own = GetDatabaseEncoding();
	int encoding =
		file->options.has_encoding ? file->options.encoding : PG_UTF8;

	*input = (TextInput){.file = file, .line = 1};
	input->encoding = encoding == PG_SQL_ASCII ? own : encoding;
	if (input->encoding != own && own != PG_SQL_ASCII)
	{
		input->conversion = FindDefaultConversionProc(encoding, own);
		if (!OidIsValid(input->conversion))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("there is no conversion from encoding %s to %s",
						   pg_encoding_to_char(encoding),
						   GetDatabaseEncodingName()));
	}
	input->bytes = decompressor_create(file);
	initStringInfo(&input->raw);
	initStringInfo(&input->text);
	read_raw(input, BLOCK_BYTES);
	check_start(input);
	decode(input);
}

/* Widen the window, as it holds no whole row.  It must not be at the end. */
void
text_input_extend(TextInput *input)
{
	int target = input->text.len + Max(input->text.len / 2, 1);

	if (input->text.len > max_row_bytes())
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg(
				"file \"%s\" has a row of more than %d MB at or after line %lld",
				input->file->path, max_row_bytes() / (1024 * 1024),
				(long long) input->line),
			errhint(
				"Look for a quote that is not closed, or raise maintenance_work_mem to 8 times the row's size."));

	/* Growing by half keeps the rescans of a long row linear. */
	do
	{
		CHECK_FOR_INTERRUPTS();
		read_raw(input, BLOCK_BYTES);
		decode(input);
	} while (!input->at_end && input->text.len < Min(target, max_row_bytes()));
}

/* Move the window's start past so many bytes, which hold so many line ends. */
void
text_input_drop(TextInput *input, int length, int64 lines)
{
	remove_start(&input->text, length);
	input->line += lines;
}

/* From the lines in the first window. */
int64
text_input_estimate_rows(const TextInput *input)
{
	return (int64) ((double) last_line(input) * (double) input->file->size /
					(double) Max(decompressor_position(input->bytes), 1));
}
