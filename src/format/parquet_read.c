/*
 * parquet_read.c
 *	  The reader of Parquet files.
 *
 * A row group is a chunk.  Each wanted column steps through its own pages,
 * and a row takes the next value of each, so a row group's size does not
 * matter.  The pages of other columns are never touched.
 *
 * Small values are made a batch at a time.  Lists, and values that take
 * memory of their own, are made only when their row comes.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/json.h"
#include "base/settings.h"
#include "base/sql.h"
#include "format/parquet_datum.h"
#include "format/parquet_page.h"

/* The batches of all columns together should stay in the CPU's cache. */
#define BATCH_VALUES 8192
#define MIN_BATCH 16

/* About what a list's element takes, apart from its bytes. */
#define ELEMENT_OVERHEAD 16

typedef struct ColumnReader
{
	FileValue *value; /* its place in the row */
	TypeReading reading;
	PageCursor pages;

	/* A batch of entries. */
	int count;
	int next;
	uint32 *repetitions; /* NULL unless it is a list */
	uint32 *definitions;
	bool is_made; /* are the batch's values in made? */
	FileValue *made;
	MemoryContext context; /* of those values */
} ColumnReader;

typedef struct ParquetReader
{
	FileReader base;
	ReaderInput input;
	MemoryContext context;
	FileFooter footer;
	PageSource source;
	int64 rows_before; /* in the row groups before this one */

	/* From the first chunk on. */
	int nwanted;
	ColumnReader *wanted;
	int batch_size;
	FileValue *row;
	int64 line;
	MemoryContext row_context;
	Size list_bytes; /* in this row */
} ParquetReader;

/* The footer's types, as JsonMembers. */
static List *
read_recorded_types(const ParquetReader *reader)
{
	const char *text = reader->footer.types;
	MemoryContext context = CurrentMemoryContext;
	Jsonb *volatile types = NULL;

	if (text == NULL)
		return NIL;
	PG_TRY();
	{
		types =
			json_parse(pg_any_to_server(text, (int) strlen(text), PG_UTF8));
	}
	PG_CATCH();
	{
		(void) error_take_if_about_data(context);
	}
	PG_END_TRY();
	if (types == NULL || !JB_ROOT_IS_OBJECT(types))
		parquet_damaged(
			&reader->input,
			"Its record of PostgreSQL's types is not a JSON object.");
	return json_members(&types->root);
}

/*
 * Other programs keep the footer's record when they change a column's type.
 * So it counts only where the file has text, or for a time's precision.
 */
static bool
recorded_type_fits(const char *recorded, const char *own, bool is_text)
{
	const char *open = strchr(recorded, '(');
	const char *close = open ? strchr(open, ')') : NULL;

	if (is_text)
		return strchr(own, '[') == NULL || strchr(recorded, '[') != NULL;
	return close && strncmp(recorded, own, open - recorded) == 0 &&
		   strcmp(close + 1, own + (open - recorded)) == 0;
}

static FileColumn
describe_column(const SchemaField *field, List *recorded_types)
{
	FileColumn column = {.name = field->name, .typmod = -1};
	TypeReading reading = parquet_type_reading(&field->type);
	Oid type;

	if (field->shape == SHAPE_NESTED || reading.make == NULL)
		return column;

	type = field->shape == SHAPE_LIST ? get_array_type(reading.type) :
										reading.type;
	if (!reading.is_text)
	{
		column.type = type;
		column.typmod = reading.typmod;
	}
	column.implies_utc =
		reading.type == TIMESTAMPOID &&
		(field->type.implies_utc || field->type.physical == PARQUET_INT96);
	column.declared = format_type_with_typemod(type, reading.typmod);
	foreach_ptr(JsonMember, member, recorded_types)
		if (member->value.type == jbvString &&
			strcmp(member->name, field->name) == 0 &&
			recorded_type_fits(json_string(&member->value), column.declared,
							   reading.is_text))
			column.declared = json_string(&member->value);
	return column;
}

static void
require_readable(const ParquetReader *reader, const SchemaField *field,
				 const TypeReading *reading)
{
	if (field->shape == SHAPE_NESTED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("column \"%s\" of Parquet file \"%s\" is nested",
					   field->name, reader->input.path),
				errdetail(
					"Only flat columns and lists of flat values can be read."),
				errhint("Leave the column out, or write it as JSON."));
	if (reading->make == NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"column \"%s\" of Parquet file \"%s\" has a type that cannot be read",
				field->name, reader->input.path),
			errdetail(
				"Its logical type does not suit the way that it is stored."),
			errhint("Leave the column out, or write it as text."));
}

static void
prepare_column(ParquetReader *reader, ColumnReader *column, int index)
{
	const SchemaField *field = &reader->footer.schema.fields[index];

	column->value = &reader->row[index];
	column->reading = parquet_type_reading(&field->type);
	require_readable(reader, field, &column->reading);
	column->pages.source = &reader->source;
	column->pages.field = field;
	column->definitions = palloc(sizeof(uint32) * reader->batch_size);
	if (field->shape == SHAPE_LIST)
		column->repetitions = palloc(sizeof(uint32) * reader->batch_size);
	column->made = palloc0(sizeof(FileValue) * reader->batch_size);
	column->context = AllocSetContextCreate(
		reader->context, "Parquet values", 0,
		Max(ALLOCSET_SMALL_INITSIZE, MAXALIGN(reader->batch_size * 64)),
		ALLOCSET_DEFAULT_MAXSIZE);
}

static void
prepare_wanted_columns(ParquetReader *reader)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->context);
	const FileReader *base = &reader->base;
	int next = 0;

	for (int i = 0; i < base->ncolumns; i++)
		reader->nwanted += base->columns[i].wanted;
	reader->batch_size = Min(
		DECODE_BATCH, Max(MIN_BATCH, BATCH_VALUES / Max(reader->nwanted, 1)));
	reader->row = palloc0(sizeof(FileValue) * base->ncolumns);
	reader->wanted = palloc0(sizeof(ColumnReader) * reader->nwanted);
	for (int i = 0; i < base->ncolumns; i++)
		if (base->columns[i].wanted)
			prepare_column(reader, &reader->wanted[next++], i);
	reader->row_context = AllocSetContextCreate(reader->context, "Parquet row",
												ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(caller);
}

static inline void
make_value(const ParquetReader *reader, const ColumnReader *column,
		   StoredValue stored, int64 line, FileValue *out)
{
	const SchemaField *field = column->pages.field;
	const char *problem;

	out->isnull = false;
	problem = column->reading.make(&field->type, stored, out);
	if (unlikely(problem != NULL))
		ereport(
			ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg(
				"could not read column \"%s\" in row %lld of Parquet file \"%s\"",
				field->name, (long long) line, reader->input.path),
			errdetail_internal("%s", problem),
			errhint("Correct the value, or leave the column out."));
}

/* For a flat column, whose next entry is in the current row. */
static void
make_batch(const ParquetReader *reader, ColumnReader *column)
{
	uint32 value_level = column->pages.field->value_level;
	StoredValue stored[DECODE_BATCH];
	int nvalues = 0;
	MemoryContext caller;

	for (int i = 0; i < column->count; i++)
		nvalues += column->definitions[i] == value_level;
	pages_read_values(&column->pages, stored, nvalues);

	MemoryContextReset(column->context);
	caller = MemoryContextSwitchTo(column->context);
	for (int i = 0, next = 0; i < column->count; i++)
	{
		if (column->definitions[i] == value_level)
			make_value(reader, column, stored[next++], reader->line + i,
					   &column->made[i]);
		else
			column->made[i].isnull = true;
	}
	MemoryContextSwitchTo(caller);
}

/* Is there another entry in the row group?  Earlier values become invalid. */
static bool
has_entry(const ParquetReader *reader, ColumnReader *column)
{
	if (column->next < column->count)
		return true;
	column->next = 0;
	column->count = pages_read_levels(&column->pages, column->repetitions,
									  column->definitions, reader->batch_size);
	column->is_made =
		column->count > 0 && column->repetitions == NULL &&
		!column->reading.copies &&
		column->pages.values.encoding != ENCODING_DELTA_BYTE_ARRAY;
	if (column->is_made)
		make_batch(reader, column);
	return column->count > 0;
}

/* Returns the length of the stored value, if it is a byte array. */
static int
take_entry(const ParquetReader *reader, ColumnReader *column, FileValue *out)
{
	uint32 level = column->definitions[column->next++];
	StoredValue stored = {0};

	if (level > column->pages.field->value_level)
		column_damaged(&column->pages, "A page's levels are not valid.");
	out->isnull = true;
	if (level == column->pages.field->value_level)
	{
		pages_read_values(&column->pages, &stored, 1);
		make_value(reader, column, stored, reader->line, out);
	}
	return stored.length;
}

/* A few bytes of a page can stand for a list of any length. */
static void
add_element(ParquetReader *reader, ColumnReader *column, ArrayBuildState *list)
{
	FileValue element = {0};

	reader->list_bytes +=
		take_entry(reader, column, &element) + (Size) ELEMENT_OVERHEAD;
	if (reader->list_bytes > memory_budget() / 4)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg(
				"list in column \"%s\" in row %lld of Parquet file \"%s\" is too long",
				column->pages.field->name, (long long) reader->line,
				reader->input.path),
			errdetail(
				"The lists of one row may take a quarter of maintenance_work_mem."),
			errhint("Raise maintenance_work_mem, or leave the column out."));
	if (column->reading.is_text && !element.isnull)
		element.datum = PointerGetDatum(
			cstring_to_text_with_len(element.text, element.length));
	accumArrayResult(list, element.datum, element.isnull, list->element_type,
					 CurrentMemoryContext);
	if (!list->typbyval && !element.isnull)
		pfree(DatumGetPointer(element.datum));
}

/* A list of text as JSON, or as the text of whatever array it is for. */
static char *
list_as_text(const FileColumn *column, Oid element_type, Datum list)
{
	ArrayIterator iterator;
	StringInfoData literal;
	Datum element;
	bool isnull;

	/* json is stored as text is, and is then not quoted again. */
	if (column->as_json)
	{
		ARR_ELEMTYPE(DatumGetArrayTypeP(list)) = element_type;
		return TextDatumGetCString(DirectFunctionCall1(array_to_json, list));
	}
	if (column->array_delimiter == '\0')
		return OidOutputFunctionCall(F_ARRAY_OUT, list);

	initStringInfo(&literal);
	iterator = array_create_iterator(DatumGetArrayTypeP(list), 0, NULL);
	while (array_iterate(iterator, &element, &isnull))
	{
		if (literal.len > 0)
			appendStringInfoChar(&literal, column->array_delimiter);
		if (isnull)
			appendStringInfoString(&literal, "NULL");
		else
			append_quoted_item(&literal, TextDatumGetCString(element));
	}
	return psprintf("{%s}", literal.data);
}

static void
take_list(ParquetReader *reader, ColumnReader *column)
{
	uint32 element_level = column->pages.field->element_level;
	uint32 level = column->definitions[column->next];
	FileValue *out = column->value;
	ArrayBuildState *list = initArrayResult(
		column->reading.is_text ? TEXTOID : column->reading.type,
		CurrentMemoryContext, false);

	if (column->repetitions[column->next] != 0)
		column_damaged(&column->pages,
					   "A row begins in the middle of a list.");
	if (level < element_level)
		column->next++;
	else
	{
		do
		{
			if (column->definitions[column->next] < element_level)
				column_damaged(&column->pages,
							   "A list goes on without an element.");
			add_element(reader, column, list);
		} while (has_entry(reader, column) &&
				 column->repetitions[column->next] != 0);
	}

	out->isnull = level + 1 < element_level;
	out->datum = makeArrayResult(list, CurrentMemoryContext);
	if (column->reading.is_text)
	{
		out->text = list_as_text(&reader->base.columns[out - reader->row],
								 column->reading.type, out->datum);
		out->length = (int) strlen(out->text);
	}
}

static void
take_value(ParquetReader *reader, ColumnReader *column)
{
	MemoryContext caller = MemoryContextSwitchTo(reader->row_context);

	if (!has_entry(reader, column))
		column_damaged(&column->pages,
					   "It has fewer rows than its row group.");
	if (column->is_made)
		*column->value = column->made[column->next++];
	else if (column->repetitions)
		take_list(reader, column);
	else
		(void) take_entry(reader, column, column->value);
	MemoryContextSwitchTo(caller);
}

static void
start_column(const ParquetReader *reader, ColumnReader *column)
{
	const FileFooter *footer = &reader->footer;
	const ChunkLocation *chunk = &footer->chunks[column->value - reader->row];

	column->count = column->next = 0;
	pages_start(&column->pages, chunk);
	if (column->repetitions ? chunk->entries < footer->group_rows :
							  chunk->entries != footer->group_rows)
		column_damaged(&column->pages,
					   "It has another number of rows than its row group.");
}

static void
read_row_group(FileReader *base, FileRowCallback callback, void *arg)
{
	ParquetReader *reader = (ParquetReader *) base;
	ColumnReader *end = reader->wanted + reader->nwanted;

	for (ColumnReader *column = reader->wanted; column < end; column++)
		start_column(reader, column);
	for (int64 row = 0; row < reader->footer.group_rows; row++)
	{
		CHECK_FOR_INTERRUPTS();
		reader->line = reader->rows_before + row + 1;
		reader->list_bytes = 0;
		for (ColumnReader *column = reader->wanted; column < end; column++)
		{
			if (likely(column->next < column->count && column->is_made))
				*column->value = column->made[column->next++];
			else
				take_value(reader, column);
		}
		callback(reader->row, reader->line, NULL, arg);
		MemoryContextReset(reader->row_context);
	}
	for (ColumnReader *column = reader->wanted; column < end; column++)
		if (has_entry(reader, column))
			column_damaged(&column->pages,
						   "It has more rows than its row group.");
}

static bool
next_row_group(FileReader *base)
{
	ParquetReader *reader = (ParquetReader *) base;
	FileFooter *footer = &reader->footer;

	if (reader->row == NULL)
		prepare_wanted_columns(reader);
	reader->rows_before += footer->group_rows;
	footer->group_rows = 0;
	while (footer->group_rows == 0)
		if (!parquet_next_row_group(footer))
			return false;
	base->position =
		(int64) ((double) reader->rows_before / (double) footer->rows *
				 (double) reader->input.size);
	return true;
}

FileReader *
parquet_reader_open(const ReaderInput *input)
{
	ParquetReader *reader = palloc0(sizeof(ParquetReader));
	const FileSchema *schema = &reader->footer.schema;
	List *recorded_types;

	reader->input = *input;
	reader->context = CurrentMemoryContext;
	parquet_open_footer(&reader->footer, &reader->input);
	reader->source = (PageSource){.input = &reader->input,
								  .end = reader->footer.start,
								  .pool = buffer_pool_create(),
								  .codecs = codec_state_create()};

	recorded_types = read_recorded_types(reader);
	reader->base.ncolumns = schema->nfields;
	reader->base.columns = palloc(sizeof(FileColumn) * schema->nfields);
	for (int i = 0; i < schema->nfields; i++)
		reader->base.columns[i] =
			describe_column(&schema->fields[i], recorded_types);
	reader->base.estimated_rows = reader->footer.rows;
	reader->base.next_chunk = next_row_group;
	reader->base.read_chunk = read_row_group;
	return &reader->base;
}
