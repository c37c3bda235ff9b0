/*
 * parquet_columns.c
 *	  Taking stored rows apart into columns.
 *
 * parquet_rows.c describes a stored row.
 */
#include "postgres.h"

#include "base/datum.h"
#include "format/parquet_columns.h"
#include "format/values.h"

static inline int
load_length(const char *at)
{
	int length;

	memcpy(&length, at, sizeof(length));
	return length;
}

RowCursors
row_cursors_open(const FileBytes *bytes)
{
	int rows = bytes->rows;
	RowCursors cursors = {NULL, rows, palloc(rows * sizeof(uint32))};
	int at = 0;

	/* load_value() reads a whole word, even where the value is narrower. */
	enlargeStringInfo(bytes->buffer, sizeof(int64));
	cursors.data = bytes->buffer->data + bytes->start;
	for (int row = 0; row < rows; row++)
	{
		cursors.offsets[row] = at + sizeof(int);
		at += load_length(cursors.data + at);
	}
	Assert(at == bytes->length);
	return cursors;
}

/* Read the value at an offset, and move the offset past it. */
static pg_attribute_always_inline int64
load_value(const char *data, uint32 *offset, bool is_string, int width)
{
	uint32 start = *offset;
	uint64 word;

	if (is_string)
	{
		if (width == 0)
		{
			width = load_length(data + start);
			start += sizeof(int);
		}
		*offset = start + width;
		return (int64) start << 32 | width;
	}
	memcpy(&word, data + start, sizeof(word));
	store_little_endian((char *) &word, word);
	*offset = start + width;
	return datum_word(word, width);
}

static pg_attribute_always_inline void
load_values(RowCursors *cursors, ColumnValues *result, bool is_string)
{
	const char *data = cursors->data;
	uint32 *offsets = cursors->offsets;
	int rows = cursors->rows;
	int width = result->column->width;
	uint8 *definitions = palloc(rows);
	int64 *values = palloc(rows * sizeof(int64));
	int count = 0;

	for (int row = 0; row < rows; row++)
	{
		uint32 offset = offsets[row];
		uint8 definition = data[offset++];

		definitions[row] = definition;
		if (definition == DEFINED_VALUE)
			values[count++] = load_value(data, &offset, is_string, width);
		offsets[row] = offset;
	}
	result->entries = rows;
	result->definitions = definitions;
	result->count = count;
	result->values = values;
}

static inline void
add_entry(ColumnValues *result, uint8 definition, bool repeats)
{
	if (result->definitions != NULL)
	{
		result->definitions[result->entries] = definition;
		result->repetitions[result->entries] = repeats;
	}
	result->entries++;
}

/* Without the result's arrays this only counts, and moves no cursor. */
static void
load_lists(RowCursors *cursors, ColumnValues *result)
{
	const char *data = cursors->data;
	bool is_string = holds_strings(result->column);
	int width =
		is_string ? result->column->width : stored_width(result->column);

	result->entries = result->count = 0;
	for (int row = 0; row < cursors->rows; row++)
	{
		uint32 offset = cursors->offsets[row];
		bool is_null = data[offset++] == DEFINED_NULL;
		int elements = is_null ? 0 : load_length(data + offset);

		offset += is_null ? 0 : sizeof(int);
		if (elements == 0)
			add_entry(result, is_null ? DEFINED_NULL : DEFINED_EMPTY_LIST,
					  false);
		for (int i = 0; i < elements; i++)
		{
			int64 value;

			is_null = data[offset++] == DEFINED_NULL;
			add_entry(result, is_null ? DEFINED_NULL_ELEMENT : DEFINED_ELEMENT,
					  i > 0);
			if (is_null)
				continue;
			value = load_value(data, &offset, is_string, width);
			if (result->values != NULL)
				result->values[result->count] = value;
			result->count++;
		}
		if (result->values != NULL)
			cursors->offsets[row] = offset;
	}
}

/* Call this for each column in turn. */
ColumnValues
row_cursors_next(RowCursors *cursors, const WrittenColumn *column)
{
	ColumnValues result = {.column = column, .strings = cursors->data};

	if (column->is_list)
	{
		load_lists(cursors, &result);
		result.definitions = palloc(result.entries);
		result.repetitions = palloc(result.entries);
		result.values = MemoryContextAllocHuge(CurrentMemoryContext,
											   result.count * sizeof(int64));
		load_lists(cursors, &result);
	}
	else if (holds_strings(column))
		load_values(cursors, &result, true);
	else
		load_values(cursors, &result, false);
	return result;
}
