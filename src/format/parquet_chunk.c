/*
 * parquet_chunk.c
 *	  Writing one column of a row group as pages.
 *
 * All of a chunk's values are at hand, so it gets whichever encoding is
 * shortest for them.  Data pages are of version 1, which every reader knows.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/parquet_chunk.h"
#include "format/parquet_encode.h"

/* A page ends with the row that takes it past this size, were it PLAIN. */
#define PAGE_BYTES (1024 * 1024)

/* Fewer values would not pay for the header of DELTA_BINARY_PACKED. */
#define MIN_DELTA_VALUES 32

/* Compress the page's contents, and append them to out after a header. */
static void
append_page(PageWriter *writer, ParquetPageType type, int entries,
			ChunkSummary *summary, StringInfo out)
{
	ThriftWriter thrift = {.out = out};
	StringInfo stored = &writer->page;
	int start = out->len;

	CHECK_FOR_INTERRUPTS();
	if (writer->codec != CODEC_UNCOMPRESSED)
	{
		stored = &writer->compressed;
		codec_compress(writer->codec_state, writer->codec, writer->page.data,
					   writer->page.len, stored);
	}

	thrift_begin_struct(&thrift, THRIFT_ITEM);
	thrift_write_i32(&thrift, PAGE_HEADER_TYPE, type);
	thrift_write_i32(&thrift, PAGE_HEADER_UNCOMPRESSED_SIZE, writer->page.len);
	thrift_write_i32(&thrift, PAGE_HEADER_COMPRESSED_SIZE, stored->len);
	thrift_begin_struct(&thrift, type == PARQUET_DATA_PAGE ?
									 PAGE_HEADER_DATA :
									 PAGE_HEADER_DICTIONARY);
	thrift_write_i32(&thrift, DATA_PAGE_NUM_VALUES, entries);
	if (type == PARQUET_DATA_PAGE)
	{
		thrift_write_i32(&thrift, DATA_PAGE_ENCODING, summary->encoding);
		thrift_write_i32(&thrift, DATA_PAGE_DEFINITION_ENCODING, ENCODING_RLE);
		thrift_write_i32(&thrift, DATA_PAGE_REPETITION_ENCODING, ENCODING_RLE);
	}
	else
		thrift_write_i32(&thrift, DATA_PAGE_ENCODING, ENCODING_PLAIN);
	thrift_end_struct(&thrift);
	thrift_end_struct(&thrift);

	summary->uncompressed_bytes += out->len - start + writer->page.len;
	appendBinaryStringInfoNT(out, stored->data, stored->len);
	summary->stored_bytes += out->len - start;
	resetStringInfo(&writer->page);
	resetStringInfo(&writer->compressed);
}

static int
highest_definition(const WrittenColumn *column)
{
	return column->is_list ? DEFINED_ELEMENT : DEFINED_VALUE;
}

/* Take a page's worth of whole rows off the front of rest. */
static ColumnValues
take_page(ColumnValues *rest)
{
	ColumnValues page = *rest;
	bool is_list = rest->column->is_list;

	if (plain_size(rest) > PAGE_BYTES)
	{
		int highest = highest_definition(rest->column);
		int64 bytes = 0;

		for (page.entries = page.count = 0;
			 page.entries < rest->entries &&
			 (bytes < PAGE_BYTES ||
			  (is_list && rest->repetitions[page.entries] != 0));
			 page.entries++)
			if (rest->definitions[page.entries] == highest)
				bytes += plain_value_size(rest, rest->values[page.count++]);

		/* The last nulls stay here: not every reader takes no deltas. */
		if (page.count == rest->count)
			page.entries = rest->entries;
	}

	rest->entries -= page.entries;
	rest->definitions += page.entries;
	if (is_list)
		rest->repetitions += page.entries;
	rest->count -= page.count;
	rest->values += page.count;
	return page;
}

/* Find the statistics and the encoding, and make a dictionary if that is it.
 */
static ParquetEncoding
examine_values(const ColumnValues *from, ChunkStatistics *statistics,
			   Dictionary *dictionary)
{
	const WrittenColumn *column = from->column;
	ParquetEncoding encoding = ENCODING_PLAIN;
	int64 size = plain_size(from);

	statistics->nulls = from->entries - from->count;
	if (from->count == 0)
		return encoding;

	if (holds_floats(column))
		statistics_of_floats(statistics, from);
	else if (!holds_strings(column))
	{
		Extremes extremes = integer_extremes(from);

		statistics_of_integers(statistics, column, extremes);
		if (column->type.physical == PARQUET_BOOLEAN)
			return encoding;
		if (from->count >= MIN_DELTA_VALUES &&
			delta_fits(column, extremes.least, extremes.greatest))
		{
			int64 deltas = delta_size(from);

			if (deltas < size)
				encoding = ENCODING_DELTA_BINARY_PACKED;
			size = Min(size, deltas);
		}
	}

	if (dictionary_build(from, size, dictionary))
		encoding = ENCODING_RLE_DICTIONARY;
	if (holds_strings(column))
		statistics_of_strings(statistics, encoding == ENCODING_RLE_DICTIONARY ?
											  &dictionary->distinct :
											  from);
	return encoding;
}

/* Append the chunk to out, and fill in the summary, which starts as zeros. */
void
chunk_write(PageWriter *writer, const ColumnValues *from,
			ChunkSummary *summary, StringInfo out)
{
	Dictionary dictionary = {0};
	ColumnValues rest = *from;
	ParquetEncoding encoding =
		examine_values(from, &summary->statistics, &dictionary);

	summary->entries = from->entries;
	summary->encoding = encoding;
	if (encoding == ENCODING_RLE_DICTIONARY)
	{
		encode_plain(&dictionary.distinct, &writer->page);
		append_page(writer, PARQUET_DICTIONARY_PAGE, dictionary.distinct.count,
					summary, out);
		summary->dictionary_bytes = summary->stored_bytes;
	}

	while (rest.entries > 0)
	{
		ColumnValues page = take_page(&rest);

		if (from->column->is_list)
			encode_levels(page.repetitions, page.entries, 1, &writer->page);
		encode_levels(page.definitions, page.entries,
					  highest_definition(from->column), &writer->page);
		if (encoding == ENCODING_RLE_DICTIONARY)
			encode_indexes(dictionary.indexes + (page.values - from->values),
						   page.count, dictionary.distinct.count,
						   &writer->page);
		else if (encoding == ENCODING_DELTA_BINARY_PACKED)
			encode_delta(&page, &writer->page);
		else
			encode_plain(&page, &writer->page);
		append_page(writer, PARQUET_DATA_PAGE, page.entries, summary, out);
	}
}
