/*
 * format.c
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

#include "format/escape.h"
#include "format/format.h"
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

typedef struct Column
{
	ValueKind kind;
	bool is_number;
	const char *label;
	StringInfoData name; /* as the header or a JSON key has it */
	TimeCache cache;
	FmgrInfo output; /* the type's output function, or to_json() */
} Column;

struct Formatter
{
	ExportOptions options;
	Escaper escaper;
	bool values_are_plain; /* does nothing from values.h need escaping? */
	StringInfoData null;
	int row_room;
	MemoryContext value_context;
	int count;
	Column columns[FLEXIBLE_ARRAY_MEMBER];
};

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
prepare_column(Formatter *formatter, Column *column, Form_pg_attribute source)
{
	Oid type = getBaseType(source->atttypid);
	const char *name = NameStr(source->attname);

	column->label = name;
	column->kind = kind_of_type(type);
	column->is_number = column->kind <= VALUE_NUMERIC || type == MONEYOID;
	column->cache.day = PG_INT32_MIN;
	initStringInfo(&column->name);
	append_escaped(&formatter->escaper, &column->name, name, strlen(name),
				   false);

	if (formatter->options.format == EXPORT_JSONL)
	{
		/* to_json() learns its argument's type from the calling expression. */
		FuncExpr *call =
			makeFuncExpr(F_TO_JSON, JSONOID,
						 list_make1(makeNullConst(type, -1, InvalidOid)),
						 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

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

Formatter *
formatter_create(const ExportOptions *options, TupleDesc desc)
{
	Formatter *formatter =
		palloc0(offsetof(Formatter, columns) + desc->natts * sizeof(Column));
	const char *null_as = options->null_as;
	int null_length = strlen(null_as);

	digit_table_fill();
	formatter->options = *options;
	formatter->count = desc->natts;
	escaper_init(&formatter->escaper, &formatter->options, desc->natts);
	formatter->values_are_plain =
		strchr(VALUE_CHARACTERS, options->delimiter) == NULL &&
		(null_length == 0 || strspn(null_as, VALUE_CHARACTERS) < null_length);
	formatter->value_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload export value", ALLOCSET_DEFAULT_SIZES);

	initStringInfo(&formatter->null);
	if (options->format == EXPORT_EXCEL && null_length > 1 &&
		text_is_formula(null_as, null_length))
		appendStringInfoChar(&formatter->null, '\'');
	append_converted(&formatter->escaper, &formatter->null, null_as,
					 null_length);

	formatter->row_room = sizeof("{}\r\n");
	for (int i = 0; i < desc->natts; i++)
	{
		Column *column = &formatter->columns[i];

		prepare_column(formatter, column, TupleDescAttr(desc, i));
		formatter->row_room += column->name.len + sizeof("\"\",") +
							   Max(VALUE_ROOM, formatter->null.len);
	}
	return formatter;
}

/* Append what every file starts with, which may be nothing. */
void
format_header(Formatter *formatter, StringInfo out)
{
	bool excel = formatter->options.format == EXPORT_EXCEL;

	if (excel)
		appendStringInfoString(out, "\xEF\xBB\xBF");
	if (!formatter->options.header)
		return;

	for (int i = 0; i < formatter->count; i++)
	{
		StringInfo name = &formatter->columns[i].name;

		if (i > 0)
			appendStringInfoChar(out, formatter->options.delimiter);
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

/* A json value keeps its line breaks, which can only be between tokens. */
static void
append_json(Formatter *formatter, Column *column, Datum value,
			StringInfo buffer)
{
	text *json = DatumGetTextPP(FunctionCall1(&column->output, value));
	char *data = VARDATA_ANY(json);
	int length = VARSIZE_ANY_EXHDR(json);

	for (char *at = data; (at = memchr(at, '\n', data + length - at));)
		*at = ' ';
	for (char *at = data; (at = memchr(at, '\r', data + length - at));)
		*at = ' ';
	append_converted(&formatter->escaper, buffer, data, length);
}

static void
append_field(Formatter *formatter, Column *column, StringInfo buffer,
			 const char *data, int length)
{
	enlargeStringInfo(buffer, length);
	if (formatter->options.format != EXPORT_JSONL &&
		copy_if_plain(&formatter->escaper, buffer->data + buffer->len, data,
					  length))
		buffer->len += length;
	else
		append_escaped(&formatter->escaper, buffer, data, length,
					   column->is_number && strcmp(data, "-Infinity") != 0);
}

static void
name_column(void *column)
{
	errcontext("exporting column \"%s\"", ((Column *) column)->label);
}

/* Write any value at out.  If end is set, its bare text is there already. */
static pg_noinline char *
put_any_value(Formatter *formatter, Column *column, Datum value,
			  StringInfo buffer, char *out, char *end)
{
	MemoryContext previous = MemoryContextSwitchTo(formatter->value_context);
	ErrorContextCallback context = {error_context_stack, name_column, column};

	error_context_stack = &context;
	buffer->len = out - buffer->data;
	if (column->kind == VALUE_TEXT)
	{
		text *string = DatumGetTextPP(value);

		append_escaped(&formatter->escaper, buffer, VARDATA_ANY(string),
					   VARSIZE_ANY_EXHDR(string), false);
	}
	else if (formatter->options.format == EXPORT_JSONL)
		append_json(formatter, column, value, buffer);
	else
	{
		char *string = end != NULL ?
						   pnstrdup(out, end - out) :
						   OutputFunctionCall(&column->output, value);

		append_field(formatter, column, buffer, string, strlen(string));
	}

	error_context_stack = context.previous;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(formatter->value_context);
	return make_room(buffer, buffer->data + buffer->len, formatter->row_room);
}

/* Write a value of fixed size without JSON's quotes, or return NULL. */
static pg_attribute_always_inline char *
put_bare_value(char *out, Column *column, Datum value, bool json)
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
put_value(Formatter *formatter, Column *column, Datum value, StringInfo buffer,
		  char *out, bool json)
{
	bool quoted = json && column->kind >= VALUE_DATE;
	char *end = NULL;

	if (column->kind != VALUE_TEXT)
	{
		end = put_bare_value(out + quoted, column, value, json);
		if (unlikely(!formatter->values_are_plain))
			return put_any_value(formatter, column, value, buffer, out, end);
	}
	else if (!VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
			 !VARATT_IS_COMPRESSED(DatumGetPointer(value)))
	{
		Pointer string = DatumGetPointer(value);
		int length = VARSIZE_ANY_EXHDR(string);

		out = make_room(buffer, out, length + formatter->row_room);
		if (copy_if_plain(&formatter->escaper, out + quoted,
						  VARDATA_ANY(string), length))
			end = out + quoted + length;
	}

	if (unlikely(end == NULL))
		return put_any_value(formatter, column, value, buffer, out, NULL);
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
append_row(Formatter *formatter, const Datum *values, const bool *nulls,
		   StringInfo buffer, bool json)
{
	char delimiter = formatter->options.delimiter;
	int count = formatter->count;
	char *out =
		make_room(buffer, buffer->data + buffer->len, formatter->row_room);

	if (json)
		*out++ = '{';
	for (int i = 0; i < count; i++)
	{
		Column *column = &formatter->columns[i];

		if (json)
			out = put_string(out, &column->name);
		if (nulls[i])
			out = put_string(out, &formatter->null);
		else
			out = put_value(formatter, column, values[i], buffer, out, json);
		*out++ = delimiter;
	}
	if (count > 0)
		out--;

	if (json)
		*out++ = '}';
	else if (formatter->options.format == EXPORT_EXCEL)
		*out++ = '\r';
	*out++ = '\n';
	buffer->len = out - buffer->data;
}

int
formatter_width(const Formatter *formatter)
{
	return formatter->count;
}

/* Append a line for a row. */
void
format_row(Formatter *formatter, const Datum *values, const bool *nulls,
		   StringInfo out)
{
	if (formatter->options.format == EXPORT_JSONL)
		append_row(formatter, values, nulls, out, true);
	else
		append_row(formatter, values, nulls, out, false);
}
