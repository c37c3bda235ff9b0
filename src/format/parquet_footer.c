/*
 * parquet_footer.c
 *	  Reading a Parquet file's footer, one row group at a time.
 *
 * The footer describes every column of every row group, and may be larger
 * than our memory.  So a first pass keeps only what concerns the whole file,
 * and a second goes along with the reading.
 */
#include "postgres.h"

#include "common/int.h"

#include "format/parquet_arrow.h"
#include "format/parquet_decode.h"
#include "format/parquet_footer.h"

#define ENCRYPTED_MAGIC "PARE"
#define TAIL_LENGTH (sizeof(uint32) + PARQUET_MAGIC_LENGTH)
#define MAX_TYPES_BYTES (1024 * 1024)

static bool
is_magic(const char *bytes, const char *magic)
{
	return memcmp(bytes, magic, PARQUET_MAGIC_LENGTH) == 0;
}

static int64
find_footer(const ReaderInput *input)
{
	char head[PARQUET_MAGIC_LENGTH] = {0};
	char tail[TAIL_LENGTH] = {0};
	int64 room = input->size - (int64) (sizeof(head) + sizeof(tail));

	reader_read_at(input, head, Min(input->size, sizeof(head)), 0);
	if (is_magic(head, ENCRYPTED_MAGIC))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("Parquet file \"%s\" is encrypted", input->path),
				errhint("Write the file without encryption."));
	if (!is_magic(head, PARQUET_MAGIC))
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("file \"%s\" is not a Parquet file", input->path),
			errdetail("It does not begin with \"%s\".", PARQUET_MAGIC),
			errhint("If it has another format, give \"format\" in parse."));

	if (room >= 0)
		reader_read_at(input, tail, sizeof(tail), input->size - sizeof(tail));
	if (!is_magic(tail + sizeof(uint32), PARQUET_MAGIC))
		parquet_damaged(
			input,
			"It has no footer, so it is cut short or still being written.");
	if (load_uint32(tail) > room)
		parquet_damaged(input, "Its footer is longer than the file.");
	return input->size - (int64) sizeof(tail) - load_uint32(tail);
}

/* Step over the row groups, and add up their rows. */
static void
survey_row_groups(FileFooter *footer, ThriftReader *reader, ThriftField list)
{
	footer->groups_left = thrift_enter_structs(reader, list);
	footer->groups = *reader;
	footer->rows = 0;
	for (int64 i = 0; i < footer->groups_left; i++)
	{
		foreach_thrift_field(field, reader)
		{
			if (field.number != ROW_GROUP_NUM_ROWS)
				thrift_skip(reader, field);
			else if (pg_add_s64_overflow(footer->rows,
										 thrift_read_size(reader, field),
										 &footer->rows))
				parquet_damaged(reader->input,
								"Its row groups have too many rows.");
		}
	}
}

static void
read_key_value(FileFooter *footer, ThriftReader *reader)
{
	char **value = NULL;

	foreach_thrift_field(field, reader)
	{
		if (field.number == KEY_VALUE_KEY)
		{
			char *key =
				thrift_read_string(reader, field, sizeof(PARQUET_TYPES_KEY));

			if (key && strcmp(key, PARQUET_TYPES_KEY) == 0)
				value = &footer->types;
			if (key && strcmp(key, ARROW_SCHEMA_KEY) == 0)
				value = &footer->arrow;
			if (key)
				pfree(key);
		}
		else if (field.number == KEY_VALUE_VALUE && value && *value == NULL)
			*value = thrift_read_string(reader, field, MAX_TYPES_BYTES);
		else
			thrift_skip(reader, field);
	}
}

/* The footer must be all zeroes. */
void
parquet_open_footer(FileFooter *footer, const ReaderInput *input)
{
	ThriftReader reader;
	int64 stated_rows = 0;

	footer->start = find_footer(input);
	thrift_start(&reader, input, footer->start,
				 input->size - (int64) TAIL_LENGTH);
	foreach_thrift_field(field, &reader)
	{
		if (field.number == FOOTER_SCHEMA && footer->schema.fields == NULL)
			footer->schema = parquet_read_schema(&reader, field);
		else if (field.number == FOOTER_NUM_ROWS)
			stated_rows = thrift_read_size(&reader, field);
		else if (field.number == FOOTER_ROW_GROUPS)
			survey_row_groups(footer, &reader, field);
		else if (field.number == FOOTER_KEY_VALUES)
		{
			for (int64 n = thrift_enter_structs(&reader, field); n > 0; n--)
				read_key_value(footer, &reader);
		}
		else
			thrift_skip(&reader, field);
	}
	if (footer->schema.fields == NULL || footer->groups.input == NULL)
		parquet_damaged(input,
						"Its footer lacks the schema or the row groups.");

	/* Some writers leave the total at 0. */
	if (stated_rows != 0 && stated_rows != footer->rows)
		parquet_damaged(
			input,
			psprintf("It should have %lld rows, but its row groups have %lld.",
					 (long long) stated_rows, (long long) footer->rows));
	if (footer->arrow != NULL)
		arrow_find_durations(&footer->schema, footer->arrow);
	for (int i = 0; i < footer->schema.nfields; i++)
		footer->schema.fields[i].type.cuts_nanoseconds =
			input->options.cuts_nanoseconds;
	footer->chunks = palloc0(sizeof(ChunkLocation) * footer->schema.nfields);
}

static void
read_column_meta(ThriftReader *reader, ChunkLocation *chunk)
{
	int64 dictionary = 0;

	foreach_thrift_field(field, reader)
	{
		if (field.number == COLUMN_META_TYPE)
			chunk->physical = thrift_read_count(reader, field);
		else if (field.number == COLUMN_META_CODEC)
			chunk->codec = thrift_read_count(reader, field);
		else if (field.number == COLUMN_META_NUM_VALUES)
			chunk->entries = thrift_read_size(reader, field);
		else if (field.number == COLUMN_META_DATA_PAGE_OFFSET)
			chunk->start = thrift_read_size(reader, field);
		else if (field.number == COLUMN_META_DICTIONARY_PAGE_OFFSET)
			dictionary = thrift_read_integer(reader, field);
		else
			thrift_skip(reader, field);
	}

	/* Some writers say 0 for a dictionary that is not there. */
	if (dictionary >= PARQUET_MAGIC_LENGTH && dictionary < chunk->start)
		chunk->start = dictionary;
}

static ChunkLocation
read_column_chunk(ThriftReader *reader)
{
	ChunkLocation chunk = {0};

	foreach_thrift_field(field, reader)
	{
		if (field.number == COLUMN_CHUNK_META_DATA)
		{
			thrift_enter_struct(reader, field);
			read_column_meta(reader, &chunk);
		}
		else if (field.number == COLUMN_CHUNK_FILE_PATH)
		{
			char *empty_path = thrift_read_string(reader, field, 0);

			if (empty_path)
				pfree(empty_path);
			else
				chunk.is_elsewhere = true;
		}
		else
		{
			chunk.is_elsewhere |= field.number == COLUMN_CHUNK_CRYPTO_METADATA;
			thrift_skip(reader, field);
		}
	}
	return chunk;
}

/* Returns how many there are. */
static int64
read_column_chunks(FileFooter *footer, ThriftField list)
{
	const FileSchema *schema = &footer->schema;
	int64 count = thrift_enter_structs(&footer->groups, list);
	int next = 0;

	for (int64 leaf = 0; leaf < count; leaf++)
	{
		ChunkLocation chunk = read_column_chunk(&footer->groups);

		while (next < schema->nfields && schema->fields[next].leaf == leaf)
			footer->chunks[next++] = chunk;
	}
	return count;
}

bool
parquet_next_row_group(FileFooter *footer)
{
	ThriftReader *reader = &footer->groups;
	int64 nchunks = 0;

	if (footer->groups_left == 0)
		return false;
	footer->groups_left--;
	footer->group_rows = -1;
	foreach_thrift_field(field, reader)
	{
		if (field.number == ROW_GROUP_COLUMNS)
			nchunks = read_column_chunks(footer, field);
		else if (field.number == ROW_GROUP_NUM_ROWS)
			footer->group_rows = thrift_read_size(reader, field);
		else
			thrift_skip(reader, field);
	}
	if (footer->group_rows < 0 || nchunks != footer->schema.nleaves)
		parquet_damaged(reader->input,
						"A row group does not match the schema.");
	return true;
}
