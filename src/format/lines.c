/*
 * lines.c
 *	  Rows as lines of CSV, text or JSON.
 *
 * A row first makes room for all of its columns at their inline size, and then
 * writes through a bare pointer.  A value that values.h or copy_if_plain()
 * declines goes through the type's output function or to_json(), so the fast
 * paths never have to decide anything that is hard.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "format/escape.h"
#include "format/format.h"
#include "format/json_loss.h"
#include "format/values.h"

typedef enum ValueKind
{
	VALUE_INT2,
	VALUE_INT4,
	VALUE_INT8,
	VALUE_FLOAT4,
	VALUE_FLOAT8,
	VALUE_NUMERIC,
	VALUE_BOOL,
	VALUE_DATE, /* JSON quotes this kind and the later ones */
	VALUE_TIMESTAMP,
	VALUE_TIMESTAMPTZ,
	VALUE_UUID,
	VALUE_TEXT,
	VALUE_OTHER
} ValueKind;

typedef struct OutputColumn
{
	ValueKind kind;
	bool is_number;
	Oid type;	   /* without domains */
	bool may_lose; /* see json_loss.c */
	const char *label;
	StringInfoData name; /* as the header or a JSON key has it */
	TimeCache cache;
	FmgrInfo output; /* the type's output function, or to_json() */
} OutputColumn;

typedef struct LineWriter
{
	FormatWriter base;
	Compressor *compressor; /* NULL for none */
	StringInfoData header;
	FormatOptions options;
	Escaper escaper;
	bool values_are_plain; /* does nothing from values.h need escaping? */
	StringInfoData null;
	int row_room;
	MemoryContext value_context;
	OutputColumn columns[FLEXIBLE_ARRAY_MEMBER];
} LineWriter;

static ValueKind
kind_of_type(Oid type)
{
	switch (type)
	{
		case INT2OID:
			return VALUE_INT2;
		case INT4OID:
			return VALUE_INT4;
		case INT8OID:
			return VALUE_INT8;
		case FLOAT4OID:
			return VALUE_FLOAT4;
		case FLOAT8OID:
			return VALUE_FLOAT8;
		case NUMERICOID:
			return VALUE_NUMERIC;
		case BOOLOID:
			return VALUE_BOOL;
		case DATEOID:
			return VALUE_DATE;
		case TIMESTAMPOID:
			return VALUE_TIMESTAMP;
		case TIMESTAMPTZOID:
			return VALUE_TIMESTAMPTZ;
		case UUIDOID:
			return VALUE_UUID;
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return VALUE_TEXT;
		default:
			return VALUE_OTHER;
	}
}

static void
prepare_column(LineWriter *writer, OutputColumn *column,
			   Form_pg_attribute source)
{
	Oid type = getBaseType(source->atttypid);
	const char *name = NameStr(source->attname);

	column->label = name;
	column->type = type;
	column->kind = kind_of_type(type);
	column->is_number = column->kind <= VALUE_NUMERIC || type == MONEYOID;
	if (!starload_bulk)
		column->kind = VALUE_OTHER;
	if (column->kind != VALUE_OTHER)
		elog(DEBUG1, "formatting column \"%s\" inline", name);
	column->cache.day = PG_INT32_MIN;
	initStringInfo(&column->name);
	append_escaped(&writer->escaper, &column->name, name, strlen(name), false);

	if (writer->options.kind == FORMAT_JSONL)
	{
		/* to_json() learns its argument's type from the calling expression. */
		FuncExpr *call =
			makeFuncExpr(F_TO_JSON, JSONOID,
						 list_make1(makeNullConst(type, -1, InvalidOid)),
						 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

		column->may_lose = type_is_array(type) || type_is_rowtype(type);
		fmgr_info(F_TO_JSON, &column->output);
		fmgr_info_set_expr((Node *) call, &column->output);
		appendStringInfoChar(&column->name, ':');
	}
	else
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(type, &function, &is_varlena);
		fmgr_info(function, &column->output);
	}
}

/* Append what every file starts with, which may be nothing. */
static void
format_header(LineWriter *writer, StringInfo out)
{
	bool excel = writer->options.kind == FORMAT_EXCEL;

	if (excel)
		appendStringInfoString(out, "\xEF\xBB\xBF");
	if (!writer->options.header)
		return;

	for (int i = 0; i < writer->base.columns; i++)
	{
		StringInfo name = &writer->columns[i].name;

		if (i > 0)
			appendStringInfoChar(out, writer->options.delimiter);
		appendBinaryStringInfo(out, name->data, name->len);
	}
	appendStringInfoString(out, excel ? "\r\n" : "\n");
}

/* Make room at out, which points into buffer and may have to move. */
static inline char *
make_room(StringInfo buffer, char *out, int room)
{
	if (likely(room < buffer->data + buffer->maxlen - out))
		return out;
	buffer->len = out - buffer->data;
	enlargeStringInfo(buffer, room);
	return buffer->data + buffer->len;
}

/* A value that to_json() would change is a string, as PostgreSQL prints it. */
static void
append_literal(LineWriter *writer, Oid type, Datum value, StringInfo buffer)
{
	int level = settings_print_exactly();
	Oid function;
	bool is_varlena;
	char *literal;

	getTypeOutputInfo(type, &function, &is_varlena);
	literal = OidOutputFunctionCall(function, value);
	settings_restore(level);
	append_escaped(&writer->escaper, buffer, literal, strlen(literal), false);
}

/*
 * A json value keeps its line breaks, which can only be between tokens.  A
 * JSON null gets a space before it, which tells it from an SQL one.
 */
static void
append_json(LineWriter *writer, OutputColumn *column, Datum value,
			StringInfo buffer)
{
	text *json = DatumGetTextPP(FunctionCall1(&column->output, value));
	char *data = VARDATA_ANY(json);
	int length = VARSIZE_ANY_EXHDR(json);

	for (char *at = data; (at = memchr(at, '\n', data + length - at));)
		*at = ' ';
	for (char *at = data; (at = memchr(at, '\r', data + length - at));)
		*at = ' ';
	if (length == 4 && memcmp(data, "null", length) == 0)
		appendStringInfoChar(buffer, ' ');
	append_converted(&writer->escaper, buffer, data, length);
}

static void
name_column(void *column)
{
	errcontext("exporting column \"%s\"", ((OutputColumn *) column)->label);
}

/* Write any value at out.  If end is set, its bare text is there already. */
static pg_noinline char *
put_any_value(LineWriter *writer, OutputColumn *column, Datum value,
			  StringInfo buffer, char *out, char *end)
{
	MemoryContext previous = MemoryContextSwitchTo(writer->value_context);
	ErrorContextCallback context = {error_context_stack, name_column, column};

	error_context_stack = &context;
	buffer->len = out - buffer->data;
	if (column->kind == VALUE_TEXT)
	{
		text *string = DatumGetTextPP(value);

		append_escaped(&writer->escaper, buffer, VARDATA_ANY(string),
					   VARSIZE_ANY_EXHDR(string), false);
	}
	else if (column->may_lose && to_json_loses(column->type, value))
		append_literal(writer, column->type, value, buffer);
	else if (writer->options.kind == FORMAT_JSONL)
		append_json(writer, column, value, buffer);
	else
	{
		char *string = end != NULL ?
						   pnstrdup(out, end - out) :
						   OutputFunctionCall(&column->output, value);
		int length = strlen(string);

		enlargeStringInfo(buffer, length);
		if (copy_if_plain(&writer->escaper, buffer->data + buffer->len, string,
						  length))
			buffer->len += length;
		else
			append_escaped(&writer->escaper, buffer, string, length,
						   column->is_number &&
							   strcmp(string, "-Infinity") != 0);
	}

	error_context_stack = context.previous;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(writer->value_context);
	return make_room(buffer, buffer->data + buffer->len, writer->row_room);
}

/* Write a value of fixed size without JSON's quotes, or return NULL. */
static pg_attribute_always_inline char *
put_bare_value(char *out, OutputColumn *column, Datum value, bool json)
{
	switch (column->kind)
	{
		case VALUE_INT2:
			return put_integer(out, DatumGetInt16(value));
		case VALUE_INT4:
			return put_integer(out, DatumGetInt32(value));
		case VALUE_INT8:
			return put_integer(out, DatumGetInt64(value));
		case VALUE_FLOAT4:
			return put_float4(out, DatumGetFloat4(value));
		case VALUE_FLOAT8:
			return put_float8(out, DatumGetFloat8(value));
		case VALUE_NUMERIC:
			return put_numeric(out, DatumGetPointer(value));
		case VALUE_BOOL:
			return put_bool(out, DatumGetBool(value), json);
		case VALUE_DATE:
			return put_date(out, DatumGetDateADT(value), &column->cache, json);
		case VALUE_TIMESTAMP:
			return put_timestamp(out, DatumGetTimestamp(value), &column->cache,
								 json);
		case VALUE_TIMESTAMPTZ:
			return put_timestamptz(out, DatumGetTimestampTz(value),
								   &column->cache, json);
		case VALUE_UUID:
			return put_uuid(out, DatumGetUUIDP(value));
		default:
			return NULL;
	}
}

static pg_attribute_always_inline char *
put_value(LineWriter *writer, OutputColumn *column, Datum value,
		  StringInfo buffer, char *out, bool json)
{
	bool quoted = json && column->kind >= VALUE_DATE;
	char *end = NULL;

	if (column->kind != VALUE_TEXT)
	{
		end = put_bare_value(out + quoted, column, value, json);
		if (unlikely(!writer->values_are_plain))
			return put_any_value(writer, column, value, buffer, out, end);
	}
	else if (!VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
			 !VARATT_IS_COMPRESSED(DatumGetPointer(value)))
	{
		Pointer string = DatumGetPointer(value);
		int length = VARSIZE_ANY_EXHDR(string);

		out = make_room(buffer, out, length + writer->row_room);
		if (copy_if_plain(&writer->escaper, out + quoted, VARDATA_ANY(string),
						  length))
			end = out + quoted + length;
	}

	if (unlikely(end == NULL))
		return put_any_value(writer, column, value, buffer, out, NULL);
	if (quoted)
		*out = *end++ = '"';
	return end;
}

static inline char *
put_string(char *out, const StringInfoData *string)
{
	memcpy(out, string->data, string->len);
	return out + string->len;
}

/* The compiler makes one copy of this for JSON and one for the rest. */
static pg_attribute_always_inline void
append_row(LineWriter *writer, const Datum *values, const bool *nulls,
		   StringInfo buffer, bool json)
{
	char delimiter = writer->options.delimiter;
	int count = writer->base.columns;
	char *out =
		make_room(buffer, buffer->data + buffer->len, writer->row_room);

	if (json)
		*out++ = '{';
	for (int i = 0; i < count; i++)
	{
		OutputColumn *column = &writer->columns[i];

		if (json)
			out = put_string(out, &column->name);
		if (nulls[i])
			out = put_string(out, &writer->null);
		else
			out = put_value(writer, column, values[i], buffer, out, json);
		*out++ = delimiter;
	}
	if (count > 0)
		out--;

	if (json)
		*out++ = '}';
	else if (writer->options.kind == FORMAT_EXCEL)
		*out++ = '\r';
	*out++ = '\n';
	buffer->len = out - buffer->data;
}

static void
add_json_row(FormatWriter *base, const Datum *values, const bool *nulls,
			 StringInfo rows)
{
	append_row((LineWriter *) base, values, nulls, rows, true);
}

static void
add_delimited_row(FormatWriter *base, const Datum *values, const bool *nulls,
				  StringInfo rows)
{
	append_row((LineWriter *) base, values, nulls, rows, false);
}

static FileBytes
compress_lines(LineWriter *writer, FileBytes lines, bool begins_file,
			   StringInfo out)
{
	FileBytes result = {out, out->len};

	if (writer->compressor == NULL)
		return lines;
	result.content =
		compress_piece(writer->compressor, lines.buffer->data + lines.start,
					   lines.length, begins_file, out);
	result.length = out->len - result.start;
	return result;
}

static FileBytes
begin_file(FormatWriter *base, StringInfo out)
{
	LineWriter *writer = (LineWriter *) base;

	return compress_lines(writer,
						  (FileBytes){&writer->header, 0, writer->header.len},
						  true, out);
}

static FileBytes
write_chunk(FormatWriter *base, FileBytes rows, StringInfo out)
{
	return compress_lines((LineWriter *) base, rows, false, out);
}

static FileBytes
end_file(FormatWriter *base, ContentSum content, StringInfo out)
{
	int start = out->len;

	if (((LineWriter *) base)->options.compression == COMPRESSION_GZIP)
		gzip_trailer(content, out);
	return (FileBytes){out, start, out->len - start};
}

FormatWriter *
line_writer_create(const FormatOptions *options, TupleDesc desc)
{
	LineWriter *writer = palloc0(offsetof(LineWriter, columns) +
								 desc->natts * sizeof(OutputColumn));
	const char *null_as = options->null_as;
	int null_length = strlen(null_as);

	digit_table_fill();
	writer->options = *options;
	writer->base = (FormatWriter){.columns = desc->natts,
								  .add_row = options->kind == FORMAT_JSONL ?
												 add_json_row :
												 add_delimited_row,
								  .begin = begin_file,
								  .chunk = write_chunk,
								  .end = end_file};
	escaper_init(&writer->escaper, &writer->options, desc->natts);
	writer->values_are_plain =
		strchr(VALUE_CHARACTERS, options->delimiter) == NULL &&
		(null_length == 0 || strspn(null_as, VALUE_CHARACTERS) < null_length);
	writer->value_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload export value", ALLOCSET_DEFAULT_SIZES);

	initStringInfo(&writer->null);
	append_converted(&writer->escaper, &writer->null, null_as, null_length);
	if (options->kind == FORMAT_EXCEL && null_length > 1)
	{
		const char *guarded =
			guard_formulas(pstrdup(writer->null.data), &writer->null.len);

		resetStringInfo(&writer->null);
		appendStringInfoString(&writer->null, guarded);
	}

	writer->row_room = sizeof("{}\r\n");
	for (int i = 0; i < desc->natts; i++)
	{
		OutputColumn *column = &writer->columns[i];

		prepare_column(writer, column, TupleDescAttr(desc, i));
		writer->row_room += column->name.len + sizeof("\"\",") +
							Max(VALUE_ROOM, writer->null.len);
	}

	initStringInfo(&writer->header);
	format_header(writer, &writer->header);
	writer->base.header_bytes = writer->header.len;
	if (options->compression != COMPRESSION_NONE)
		writer->compressor = compressor_create(options->compression);
	return &writer->base;
}
