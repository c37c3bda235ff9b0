/*
 * parquet_write.c
 *	  Parquet as a format to export in: row groups and the footer.
 *
 * Each run of rows that the sink hands over becomes a row group.  Its bytes do
 * not depend on their place in the file, so any process can make them.  What
 * the footer must say about it is the piece's index entry, which comes back
 * with that place once the file is complete.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/json.h"
#include "utils/memutils.h"

#include "format/parquet_chunk.h"
#include "format/values.h"

/* The bytes of rows that a row group should be made from. */
#define ROW_GROUP_BYTES (8 * 1024 * 1024)
/* With many columns it should be more, so that each chunk is worth its cost.
 */
#define COLUMN_CHUNK_BYTES (256 * 1024)

/*
 * The most that a row group, and each chunk apart from its name and bounds,
 * adds to its values: page headers, padding and a part of the footer.
 */
#define ROW_GROUP_OVERHEAD 1024
#define CHUNK_OVERHEAD 160

/* The most that the footer's counts of rows and row groups add. */
#define COUNTS_OVERHEAD 16

/* The only field of the union ColumnOrder that all readers know. */
#define TYPE_DEFINED_ORDER 1

typedef struct ParquetWriter
{
	FormatWriter base;
	RowStore *store;
	PageWriter pages;
	MemoryContext column_context;

	ThriftWriter footer; /* the one being written */
	int64 footer_bytes;
} ParquetWriter;

/* An index entry. */
typedef struct GroupSummary
{
	int rows;
	ChunkSummary chunks[FLEXIBLE_ARRAY_MEMBER];
} GroupSummary;

static const ParquetCodec codecs[] = {[COMPRESSION_NONE] = CODEC_UNCOMPRESSED,
									  [COMPRESSION_GZIP] = CODEC_GZIP,
									  [COMPRESSION_ZSTD] = CODEC_ZSTD,
									  [COMPRESSION_SNAPPY] = CODEC_SNAPPY,
									  [COMPRESSION_LZ4] = CODEC_LZ4_RAW};

static void
add_row(FormatWriter *base, const Datum *values, const bool *nulls,
		StringInfo rows)
{
	row_store_add(((ParquetWriter *) base)->store, values, nulls, rows);
}

static FileBytes
begin_file(FormatWriter *base, StringInfo out)
{
	appendStringInfoString(out, PARQUET_MAGIC);
	return (FileBytes){out, out->len - PARQUET_MAGIC_LENGTH,
					   PARQUET_MAGIC_LENGTH};
}

static FileBytes
write_row_group(FormatWriter *base, FileBytes rows, StringInfo out)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	GroupSummary *group = palloc0(base->entry_size);
	FileBytes result = {out, out->len, .rows = rows.rows,
						.index_entry = group};
	RowCursors cursors = row_cursors_open(&rows);
	MemoryContext previous = MemoryContextSwitchTo(writer->column_context);

	group->rows = rows.rows;
	for (int i = 0; i < base->columns; i++)
	{
		ColumnValues values =
			row_cursors_next(&cursors, &writer->store->columns[i]);

		chunk_write(&writer->pages, &values, &group->chunks[i], out);
		MemoryContextReset(writer->column_context);
	}
	MemoryContextSwitchTo(previous);
	pfree(cursors.offsets);
	result.length = out->len - result.start;
	return result;
}

static void
write_string(ThriftWriter *thrift, int field, const char *string)
{
	thrift_write_binary(thrift, field, string, strlen(string));
}

/* A union whose chosen field has nothing more to say. */
static void
write_choice(ThriftWriter *thrift, int field, int choice)
{
	thrift_begin_struct(thrift, field);
	thrift_begin_struct(thrift, choice);
	thrift_end_struct(thrift);
	thrift_end_struct(thrift);
}

/* Older readers know only these annotations. */
static void
write_converted_type(ThriftWriter *thrift, const ParquetType *type)
{
	static const ParquetConverted converted[] = {
		[LOGICAL_STRING] = CONVERTED_UTF8,
		[LOGICAL_LIST] = CONVERTED_LIST,
		[LOGICAL_DECIMAL] = CONVERTED_DECIMAL,
		[LOGICAL_DATE] = CONVERTED_DATE,
		[LOGICAL_TIME] = CONVERTED_TIME_MICROS,
		[LOGICAL_TIMESTAMP] = CONVERTED_TIMESTAMP_MICROS,
		[LOGICAL_INTEGER] = CONVERTED_INT_16,
		[LOGICAL_JSON] = CONVERTED_JSON};

	if (type->logical == LOGICAL_UUID)
		return;
	thrift_write_i32(thrift, ELEMENT_CONVERTED_TYPE, converted[type->logical]);
	if (type->logical == LOGICAL_DECIMAL)
	{
		thrift_write_i32(thrift, ELEMENT_SCALE, type->scale);
		thrift_write_i32(thrift, ELEMENT_PRECISION, type->precision);
	}
}

static void
write_annotations(ThriftWriter *thrift, const ParquetType *type)
{
	if (type->logical == LOGICAL_NONE)
		return;
	write_converted_type(thrift, type);
	thrift_begin_struct(thrift, ELEMENT_LOGICAL_TYPE);
	thrift_begin_struct(thrift, type->logical);
	if (type->logical == LOGICAL_DECIMAL)
	{
		thrift_write_i32(thrift, DECIMAL_TYPE_SCALE, type->scale);
		thrift_write_i32(thrift, DECIMAL_TYPE_PRECISION, type->precision);
	}
	else if (type->logical == LOGICAL_TIME ||
			 type->logical == LOGICAL_TIMESTAMP)
	{
		thrift_write_bool(thrift, TIME_TYPE_IS_UTC, type->is_utc);
		write_choice(thrift, TIME_TYPE_UNIT, type->unit);
	}
	else if (type->logical == LOGICAL_INTEGER)
	{
		thrift_write_i8(thrift, INT_TYPE_BITS, (int8) type->bits);
		thrift_write_bool(thrift, INT_TYPE_IS_SIGNED, type->is_signed);
	}
	thrift_end_struct(thrift);
	thrift_end_struct(thrift);
}

/* A group with one child, in the schema of a list. */
static void
write_list_level(ThriftWriter *thrift, const char *name,
				 ParquetRepetition repetition, ParquetLogical logical)
{
	thrift_begin_struct(thrift, THRIFT_ITEM);
	thrift_write_i32(thrift, ELEMENT_REPETITION, repetition);
	write_string(thrift, ELEMENT_NAME, name);
	thrift_write_i32(thrift, ELEMENT_NUM_CHILDREN, 1);
	write_annotations(thrift, &(ParquetType){.logical = logical});
	thrift_end_struct(thrift);
}

static void
write_column_schema(ThriftWriter *thrift, const WrittenColumn *column)
{
	if (column->is_list)
	{
		write_list_level(thrift, column->name, PARQUET_OPTIONAL, LOGICAL_LIST);
		write_list_level(thrift, "list", PARQUET_REPEATED, LOGICAL_NONE);
	}
	thrift_begin_struct(thrift, THRIFT_ITEM);
	thrift_write_i32(thrift, ELEMENT_TYPE, column->type.physical);
	if (column->type.physical == PARQUET_FIXED_LEN_BYTE_ARRAY)
		thrift_write_i32(thrift, ELEMENT_TYPE_LENGTH, column->type.length);
	thrift_write_i32(thrift, ELEMENT_REPETITION, PARQUET_OPTIONAL);
	write_string(thrift, ELEMENT_NAME,
				 column->is_list ? "element" : column->name);
	write_annotations(thrift, &column->type);
	thrift_end_struct(thrift);
}

static void
write_schema(ThriftWriter *thrift, const RowStore *store)
{
	int elements = 1;

	for (int i = 0; i < store->ncolumns; i++)
		elements += store->columns[i].is_list ? 3 : 1;
	thrift_begin_list(thrift, FOOTER_SCHEMA, THRIFT_STRUCT, elements);

	thrift_begin_struct(thrift, THRIFT_ITEM);
	write_string(thrift, ELEMENT_NAME, "schema");
	thrift_write_i32(thrift, ELEMENT_NUM_CHILDREN, store->ncolumns);
	thrift_end_struct(thrift);
	for (int i = 0; i < store->ncolumns; i++)
		write_column_schema(thrift, &store->columns[i]);
}

/* The footer up to its row groups. */
static void
begin_footer(FormatWriter *base, int64 rows, int groups, StringInfo out)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	ThriftWriter *thrift = &writer->footer;
	int start = out->len;

	*thrift = (ThriftWriter){.out = out};
	thrift_begin_struct(thrift, THRIFT_ITEM);
	thrift_write_i32(thrift, FOOTER_VERSION, 1);
	write_schema(thrift, writer->store);
	thrift_write_i64(thrift, FOOTER_NUM_ROWS, rows);
	thrift_begin_list(thrift, FOOTER_ROW_GROUPS, THRIFT_STRUCT, groups);
	writer->footer_bytes = out->len - start;
}

static void
describe_chunk(ParquetWriter *writer, const WrittenColumn *column,
			   const ChunkSummary *chunk, int64 offset)
{
	ThriftWriter *thrift = &writer->footer;
	bool has_dictionary = chunk->encoding == ENCODING_RLE_DICTIONARY;

	thrift_begin_struct(thrift, THRIFT_ITEM);
	thrift_write_i64(thrift, COLUMN_CHUNK_FILE_OFFSET, 0);
	thrift_begin_struct(thrift, COLUMN_CHUNK_META_DATA);
	thrift_write_i32(thrift, COLUMN_META_TYPE, column->type.physical);

	thrift_begin_list(thrift, COLUMN_META_ENCODINGS, THRIFT_I32,
					  has_dictionary ? 3 : 2);
	if (has_dictionary)
		thrift_write_i32(thrift, THRIFT_ITEM, ENCODING_PLAIN);
	thrift_write_i32(thrift, THRIFT_ITEM, ENCODING_RLE);
	thrift_write_i32(thrift, THRIFT_ITEM, chunk->encoding);

	thrift_begin_list(thrift, COLUMN_META_PATH, THRIFT_BINARY,
					  column->is_list ? 3 : 1);
	write_string(thrift, THRIFT_ITEM, column->name);
	if (column->is_list)
	{
		write_string(thrift, THRIFT_ITEM, "list");
		write_string(thrift, THRIFT_ITEM, "element");
	}

	thrift_write_i32(thrift, COLUMN_META_CODEC, writer->pages.codec);
	thrift_write_i64(thrift, COLUMN_META_NUM_VALUES, chunk->entries);
	thrift_write_i64(thrift, COLUMN_META_UNCOMPRESSED_SIZE,
					 chunk->uncompressed_bytes);
	thrift_write_i64(thrift, COLUMN_META_COMPRESSED_SIZE, chunk->stored_bytes);
	thrift_write_i64(thrift, COLUMN_META_DATA_PAGE_OFFSET,
					 offset + chunk->dictionary_bytes);
	if (has_dictionary)
		thrift_write_i64(thrift, COLUMN_META_DICTIONARY_PAGE_OFFSET, offset);
	thrift_begin_struct(thrift, COLUMN_META_STATISTICS);
	statistics_write(&chunk->statistics, column, thrift);
	thrift_end_struct(thrift);
	thrift_end_struct(thrift);
	thrift_end_struct(thrift);
}

static void
describe_row_group(FormatWriter *base, const void *entry, int64 offset,
				   StringInfo out)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	ThriftWriter *thrift = &writer->footer;
	const GroupSummary *group = entry;
	int64 stored_bytes = 0;
	int64 uncompressed_bytes = 0;
	int start = out->len;

	thrift->out = out;
	thrift_begin_struct(thrift, THRIFT_ITEM);
	thrift_begin_list(thrift, ROW_GROUP_COLUMNS, THRIFT_STRUCT, base->columns);
	for (int i = 0; i < base->columns; i++)
	{
		describe_chunk(writer, &writer->store->columns[i], &group->chunks[i],
					   offset + stored_bytes);
		stored_bytes += group->chunks[i].stored_bytes;
		uncompressed_bytes += group->chunks[i].uncompressed_bytes;
	}
	thrift_write_i64(thrift, ROW_GROUP_TOTAL_BYTE_SIZE, uncompressed_bytes);
	thrift_write_i64(thrift, ROW_GROUP_NUM_ROWS, group->rows);
	thrift_write_i64(thrift, ROW_GROUP_FILE_OFFSET, offset);
	thrift_write_i64(thrift, ROW_GROUP_COMPRESSED_SIZE, stored_bytes);
	thrift_end_struct(thrift);
	writer->footer_bytes += out->len - start;
}

static void
write_type_names(ThriftWriter *thrift, const RowStore *store)
{
	StringInfoData json;

	initStringInfo(&json);
	for (int i = 0; i < store->ncolumns; i++)
	{
		appendStringInfoChar(&json, i == 0 ? '{' : ',');
		escape_json(&json, store->columns[i].label);
		appendStringInfoChar(&json, ':');
		escape_json(&json, store->columns[i].type_name);
	}
	appendStringInfoChar(&json, '}');

	thrift_begin_list(thrift, FOOTER_KEY_VALUES, THRIFT_STRUCT, 1);
	thrift_begin_struct(thrift, THRIFT_ITEM);
	write_string(thrift, KEY_VALUE_KEY, PARQUET_TYPES_KEY);
	write_string(thrift, KEY_VALUE_VALUE,
				 pg_server_to_any(json.data, json.len, PG_UTF8));
	thrift_end_struct(thrift);
	pfree(json.data);
}

/* The footer after its row groups, and the file's last bytes. */
static FileBytes
end_file(FormatWriter *base, ContentSum content, StringInfo out)
{
	ParquetWriter *writer = (ParquetWriter *) base;
	ThriftWriter *thrift = &writer->footer;
	int start = out->len;
	char length[sizeof(int64)];

	thrift->out = out;
	write_type_names(thrift, writer->store);
	write_string(thrift, FOOTER_CREATED_BY, "pg_starload");

	/* Without these, readers must ignore the statistics' bounds. */
	thrift_begin_list(thrift, FOOTER_COLUMN_ORDERS, THRIFT_STRUCT,
					  base->columns);
	for (int i = 0; i < base->columns; i++)
		write_choice(thrift, THRIFT_ITEM, TYPE_DEFINED_ORDER);
	thrift_end_struct(thrift);

	writer->footer_bytes += out->len - start;
	if (writer->footer_bytes > PG_INT32_MAX)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the footer of a Parquet file would be larger than 2 GB"),
			errhint("Pass max_rows or max_bytes to write smaller files."));
	store_little_endian(length, writer->footer_bytes);
	appendBinaryStringInfo(out, length, sizeof(int32));
	appendStringInfoString(out, PARQUET_MAGIC);
	return (FileBytes){out, start, out->len - start};
}

/* Tell the splitter what a file and a row group take beside their values. */
static void
measure_overhead(ParquetWriter *writer)
{
	FormatWriter *base = &writer->base;
	StringInfoData empty_file;

	initStringInfo(&empty_file);
	begin_file(base, &empty_file);
	begin_footer(base, 0, 0, &empty_file);
	end_file(base, (ContentSum){0}, &empty_file);
	base->header_bytes = empty_file.len + COUNTS_OVERHEAD;
	pfree(empty_file.data);

	base->piece_bytes = ROW_GROUP_OVERHEAD;
	for (int i = 0; i < base->columns; i++)
	{
		const WrittenColumn *column = &writer->store->columns[i];

		base->piece_bytes +=
			CHUNK_OVERHEAD + strlen(column->name) +
			2 * (column->width > 0 ? column->width : MAX_BOUND_BYTES);
	}
}

FormatWriter *
parquet_writer_create(const FormatOptions *options, TupleDesc desc)
{
	ParquetWriter *writer = palloc0(sizeof(ParquetWriter));

	if (desc->natts == 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a Parquet file must have at least one column"),
			errhint(
				"Export a source with columns, or choose another format."));

	writer->base = (FormatWriter){
		.columns = desc->natts,
		.add_row = add_row,
		.begin = begin_file,
		.chunk = write_row_group,
		.end = end_file,
		.group_bytes =
			Max(ROW_GROUP_BYTES, (Size) desc->natts * COLUMN_CHUNK_BYTES),
		.entry_size = offsetof(GroupSummary, chunks) +
					  desc->natts * sizeof(ChunkSummary),
		.begin_index = begin_footer,
		.add_to_index = describe_row_group};
	writer->store = row_store_create(desc);
	writer->pages.codec = codecs[options->compression];
	writer->pages.codec_state = codec_state_create();
	initStringInfo(&writer->pages.page);
	initStringInfo(&writer->pages.compressed);

	writer->column_context =
		AllocSetContextCreate(CurrentMemoryContext, "starload Parquet column",
							  ALLOCSET_DEFAULT_SIZES);
	measure_overhead(writer);
	return &writer->base;
}
