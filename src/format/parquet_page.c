/*
 * parquet_page.c
 *	  Stepping through the pages of a Parquet column chunk.
 *
 * A chunk has perhaps a dictionary, then data pages.  A data page holds the
 * repetition levels of its entries, their definition levels, and the values
 * of those that have one.  Version 1 compresses all three, and version 2
 * only the values.
 */
#include "postgres.h"

#include <zlib.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "format/parquet_page.h"

typedef struct PageDescription
{
	int type;
	int size;
	int stored_size;
	bool has_checksum;
	uint32 checksum;
	int entries;
	ParquetEncoding encoding;

	/* version 1 */
	ParquetEncoding repetition_encoding;
	ParquetEncoding definition_encoding;

	/* version 2 */
	int repetition_size;
	int definition_size;
	bool is_compressed;
} PageDescription;

/* The problem is a whole sentence. */
void
column_damaged(const PageCursor *cursor, const char *problem)
{
	parquet_damaged(
		cursor->source->input,
		psprintf("Column \"%s\" cannot be read before byte %lld. %s",
				 cursor->field->name, (long long) cursor->position, problem));
}

static void
refuse_column(const PageCursor *cursor, const char *feature, const char *hint)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg(
			"column \"%s\" of Parquet file \"%s\" uses %s, which is not supported",
			cursor->field->name, cursor->source->input->path, feature),
		errhint("%s", hint));
}

static void
refuse_encoding(const PageCursor *cursor, ParquetEncoding encoding)
{
	refuse_column(cursor, psprintf("encoding number %d", encoding),
				  "Write the file with plain or dictionary encoding.");
}

static const char *
unsupported_codec_name(ParquetCodec codec)
{
	switch (codec)
	{
		case CODEC_LZO:
			return "LZO compression";
		case CODEC_BROTLI:
			return "Brotli compression";
		case CODEC_LZ4:
			return "Hadoop's LZ4 compression";
		default:
			return psprintf("compression number %d", codec);
	}
}

void
pages_start(PageCursor *cursor, const ChunkLocation *chunk)
{
	cursor->codec = chunk->codec;
	cursor->position = chunk->start;
	cursor->chunk_entries = chunk->entries;
	cursor->page_entries = 0;
	cursor->values.type = &cursor->field->type;
	cursor->values.pool = cursor->source->pool;
	cursor->values.dictionary = NULL;

	if (chunk->is_elsewhere)
		refuse_column(
			cursor, "encryption or a separate file",
			"Read the files that hold the data, written without encryption.");
	if (!codec_is_supported(chunk->codec))
		refuse_column(cursor, unsupported_codec_name(chunk->codec),
					  "Write the file with snappy, zstd, gzip or raw LZ4.");
	if (chunk->physical != cursor->field->type.physical ||
		chunk->start < PARQUET_MAGIC_LENGTH ||
		chunk->start >= cursor->source->end)
		column_damaged(cursor, "The footer gives it a wrong type or place.");
}

static void
read_header_v1(ThriftReader *reader, PageDescription *page, bool is_data)
{
	foreach_thrift_field(field, reader)
	{
		if (field.number == DATA_PAGE_NUM_VALUES)
			page->entries = thrift_read_count(reader, field);
		else if (field.number == DATA_PAGE_ENCODING)
			page->encoding = thrift_read_count(reader, field);
		else if (is_data && field.number == DATA_PAGE_DEFINITION_ENCODING)
			page->definition_encoding = thrift_read_count(reader, field);
		else if (is_data && field.number == DATA_PAGE_REPETITION_ENCODING)
			page->repetition_encoding = thrift_read_count(reader, field);
		else
			thrift_skip(reader, field);
	}
}

static void
read_header_v2(ThriftReader *reader, PageDescription *page)
{
	foreach_thrift_field(field, reader)
	{
		if (field.number == DATA_PAGE_V2_NUM_VALUES)
			page->entries = thrift_read_count(reader, field);
		else if (field.number == DATA_PAGE_V2_ENCODING)
			page->encoding = thrift_read_count(reader, field);
		else if (field.number == DATA_PAGE_V2_DEFINITION_LENGTH)
			page->definition_size = thrift_read_count(reader, field);
		else if (field.number == DATA_PAGE_V2_REPETITION_LENGTH)
			page->repetition_size = thrift_read_count(reader, field);
		else if (field.number == DATA_PAGE_V2_IS_COMPRESSED)
			page->is_compressed = thrift_read_bool(reader, field);
		else
			thrift_skip(reader, field);
	}
}

/* Leaves the cursor at the page's contents. */
static PageDescription
read_page_header(PageCursor *cursor)
{
	PageDescription page = {
		.type = -1, .size = -1, .stored_size = -1, .is_compressed = true};
	ThriftReader reader;

	thrift_start(&reader, cursor->source->input, cursor->position,
				 cursor->source->end);
	foreach_thrift_field(field, &reader)
	{
		if (field.number == PAGE_HEADER_TYPE)
			page.type = thrift_read_count(&reader, field);
		else if (field.number == PAGE_HEADER_UNCOMPRESSED_SIZE)
			page.size = thrift_read_count(&reader, field);
		else if (field.number == PAGE_HEADER_COMPRESSED_SIZE)
			page.stored_size = thrift_read_count(&reader, field);
		else if (field.number == PAGE_HEADER_CRC)
		{
			page.has_checksum = true;
			page.checksum = (uint32) thrift_read_integer(&reader, field);
		}
		else if (field.number == PAGE_HEADER_DATA ||
				 field.number == PAGE_HEADER_DICTIONARY)
		{
			thrift_enter_struct(&reader, field);
			read_header_v1(&reader, &page, field.number == PAGE_HEADER_DATA);
		}
		else if (field.number == PAGE_HEADER_DATA_V2)
		{
			thrift_enter_struct(&reader, field);
			read_header_v2(&reader, &page);
		}
		else
			thrift_skip(&reader, field);
	}
	cursor->position = reader.position;
	if (page.type < 0 || page.stored_size > reader.end - reader.position ||
		(int64) page.repetition_size + page.definition_size >
			Min(page.size, page.stored_size))
		column_damaged(cursor, "A page's header gives impossible sizes.");
	return page;
}

static ByteRange
read_page_contents(PageCursor *cursor, const PageDescription *page,
				   PageBuffer *buffer)
{
	PageSource *source = cursor->source;
	bool is_compressed =
		page->is_compressed && cursor->codec != CODEC_UNCOMPRESSED;
	int levels = page->repetition_size + page->definition_size;
	int length = page->stored_size - levels;
	int out_length = page->size - levels;
	char *stored = buffer_reserve(source->pool,
								  is_compressed ? &source->compressed : buffer,
								  page->stored_size);
	char *out;

	reader_read_at(source->input, stored, page->stored_size, cursor->position);
	cursor->position += page->stored_size;
	if (page->has_checksum &&
		crc32(0, (Bytef *) stored, page->stored_size) != page->checksum)
		column_damaged(cursor, "A page does not match its checksum.");
	if (!is_compressed)
		return (ByteRange){stored, stored + page->stored_size};

	/* Where there are no values, writers may not call the codec at all. */
	if (out_length > 0 &&
		!codec_can_yield(cursor->codec, stored + levels, length, out_length))
		column_damaged(cursor, "A page cannot decompress to its stated size.");
	out = buffer_reserve(source->pool, buffer, page->size);
	memcpy(out, stored, levels);
	if (out_length > 0 &&
		!codec_decompress(source->codecs, cursor->codec, stored + levels,
						  length, out + levels, out_length))
		column_damaged(cursor, "A page does not decompress.");
	return (ByteRange){out, out + page->size};
}

static void
open_dictionary(PageCursor *cursor, const PageDescription *page)
{
	if (page->encoding != ENCODING_PLAIN &&
		page->encoding != ENCODING_PLAIN_DICTIONARY)
		refuse_encoding(cursor, page->encoding);
	if (cursor->values.dictionary != NULL ||
		!decoder_set_dictionary(
			&cursor->values,
			read_page_contents(cursor, page, &cursor->dictionary),
			page->entries))
		column_damaged(cursor, "Its dictionary is not valid.");
}

/* Levels that can only be 0 are not stored. */
static void
open_levels(PageCursor *cursor, const PageDescription *page, ByteRange *bytes,
			bool repetition)
{
	int highest = repetition ? cursor->field->shape == SHAPE_LIST :
							   cursor->field->value_level;
	ParquetEncoding encoding =
		repetition ? page->repetition_encoding : page->definition_encoding;
	ByteRange levels = {0};
	bool valid = true;

	if (page->type == PARQUET_DATA_PAGE_V2)
		valid = take_bytes(
			bytes, repetition ? page->repetition_size : page->definition_size,
			&levels);
	else if (highest > 0 && encoding != ENCODING_RLE)
		refuse_encoding(cursor, encoding);
	else if (highest > 0)
		valid = take_counted_bytes(bytes, &levels);
	if (!valid)
		column_damaged(cursor, "A page's levels are longer than the page.");
	runs_start(repetition ? &cursor->repetitions : &cursor->definitions,
			   levels, highest > 0 ? pg_leftmost_one_pos32(highest) + 1 : 0);
}

static void
open_data_page(PageCursor *cursor, const PageDescription *page)
{
	ByteRange bytes;

	if (page->entries > cursor->chunk_entries)
		column_damaged(cursor,
					   "Its pages have more values than the footer says.");
	if (!decoder_knows(&cursor->field->type, page->encoding))
		refuse_encoding(cursor, page->encoding);
	bytes = read_page_contents(cursor, page, &cursor->page);
	open_levels(cursor, page, &bytes, true);
	open_levels(cursor, page, &bytes, false);
	if (!decoder_start(&cursor->values, page->encoding, bytes))
		column_damaged(cursor, "A page's values are not valid.");
	cursor->page_entries = page->entries;
}

static void
next_page(PageCursor *cursor)
{
	PageDescription page = read_page_header(cursor);

	if (page.type == PARQUET_DICTIONARY_PAGE)
		open_dictionary(cursor, &page);
	else if (page.type == PARQUET_INDEX_PAGE)
		cursor->position += page.stored_size;
	else if (page.type == PARQUET_DATA_PAGE ||
			 page.type == PARQUET_DATA_PAGE_V2)
		open_data_page(cursor, &page);
	else
		column_damaged(cursor, "A page is of an unknown kind.");
}

static bool
read_levels(RunDecoder *runs, uint32 *out, int count)
{
	if (runs->width > 0)
		return runs_decode(runs, out, count);
	memset(out, 0, sizeof(uint32) * count);
	return true;
}

/*
 * Read the levels of the next entries, all from one page, and return how
 * many: 0 at the chunk's end.  The values of the entries before must have
 * been read, and are no longer valid.  Only a list needs repetitions.
 */
int
pages_read_levels(PageCursor *cursor, uint32 *repetitions, uint32 *definitions,
				  int most)
{
	int count;

	CHECK_FOR_INTERRUPTS();
	if (cursor->chunk_entries == 0)
		return 0;
	while (cursor->page_entries == 0)
		next_page(cursor);
	count = Min(most, cursor->page_entries);
	cursor->page_entries -= count;
	cursor->chunk_entries -= count;
	if ((repetitions &&
		 !read_levels(&cursor->repetitions, repetitions, count)) ||
		!read_levels(&cursor->definitions, definitions, count))
		column_damaged(cursor, "A page's levels are not valid.");
	return count;
}

void
pages_read_values(PageCursor *cursor, StoredValue *out, int count)
{
	if (!decoder_decode(&cursor->values, out, count))
		column_damaged(cursor, "A page's values are not valid.");
}
