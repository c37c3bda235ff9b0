/*
 * parquet_schema.c
 *	  The columns of a Parquet file, from the schema in its footer.
 *
 * The schema is a tree, written as a list with each group before its
 * children.  Only leaves have data.  We follow a field no deeper than a list
 * goes, and below that only count the leaves, so nesting costs nothing.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "format/parquet_schema.h"

#define MAX_NAME_BYTES 1024

typedef struct SchemaElement
{
	char *name;
	bool is_leaf;
	int nchildren;
	ParquetRepetition repetition;
	ParquetType type;
} SchemaElement;

typedef struct SchemaWalk
{
	ThriftReader *reader;
	int64 left;	   /* elements of the list that are unread */
	int64 pending; /* those of them that are known to be in this field */
	int64 nleaves;
} SchemaWalk;

#define INTEGER_TYPE(width, sign)                                             \
	{                                                                         \
		.logical = LOGICAL_INTEGER, .bits = (width), .is_signed = (sign)      \
	}

/*
 * The specification takes the older times to be in UTC.  Writers have used
 * them for local times as well, and other readers give them no zone.  So
 * UTC counts only where a timestamp must get one.
 */
static const ParquetType converted_types[] = {
	[CONVERTED_UTF8] = {.logical = LOGICAL_STRING},
	[CONVERTED_MAP] = {.logical = LOGICAL_MAP},
	[CONVERTED_MAP_KEY_VALUE] = {.logical = LOGICAL_MAP},
	[CONVERTED_LIST] = {.logical = LOGICAL_LIST},
	[CONVERTED_ENUM] = {.logical = LOGICAL_ENUM},
	[CONVERTED_DECIMAL] = {.logical = LOGICAL_DECIMAL},
	[CONVERTED_DATE] = {.logical = LOGICAL_DATE},
	[CONVERTED_TIME_MILLIS] = {.logical = LOGICAL_TIME,
							   .unit = PARQUET_MILLIS},
	[CONVERTED_TIME_MICROS] = {.logical = LOGICAL_TIME,
							   .unit = PARQUET_MICROS},
	[CONVERTED_TIMESTAMP_MILLIS] = {.logical = LOGICAL_TIMESTAMP,
									.unit = PARQUET_MILLIS,
									.implies_utc = true},
	[CONVERTED_TIMESTAMP_MICROS] = {.logical = LOGICAL_TIMESTAMP,
									.unit = PARQUET_MICROS,
									.implies_utc = true},
	[CONVERTED_UINT_8] = INTEGER_TYPE(8, false),
	[CONVERTED_UINT_16] = INTEGER_TYPE(16, false),
	[CONVERTED_UINT_32] = INTEGER_TYPE(32, false),
	[CONVERTED_UINT_64] = INTEGER_TYPE(64, false),
	[CONVERTED_INT_8] = INTEGER_TYPE(8, true),
	[CONVERTED_INT_16] = INTEGER_TYPE(16, true),
	[CONVERTED_INT_32] = INTEGER_TYPE(32, true),
	[CONVERTED_INT_64] = INTEGER_TYPE(64, true),
	[CONVERTED_JSON] = {.logical = LOGICAL_JSON},
	[CONVERTED_BSON] = {.logical = LOGICAL_BSON},
	[CONVERTED_INTERVAL] = {.logical = LOGICAL_INTERVAL},
};

static void
require_schema(const ThriftReader *reader, bool valid)
{
	if (!valid)
		parquet_damaged(reader->input, "The schema is not valid.");
}

static ParquetUnit
read_unit(ThriftReader *reader, ThriftField field)
{
	int unit = 0;

	thrift_enter_struct(reader, field);
	foreach_thrift_field(member, reader)
	{
		unit = member.number;
		thrift_skip(reader, member);
	}
	return unit;
}

static void
read_parameter(ThriftReader *reader, ThriftField field, ParquetType *type)
{
	bool decimal = type->logical == LOGICAL_DECIMAL;
	bool integer = type->logical == LOGICAL_INTEGER;
	bool time =
		type->logical == LOGICAL_TIME || type->logical == LOGICAL_TIMESTAMP;

	if (decimal && field.number == DECIMAL_TYPE_SCALE)
		type->scale = thrift_read_count(reader, field);
	else if (decimal && field.number == DECIMAL_TYPE_PRECISION)
		type->precision = thrift_read_count(reader, field);
	else if (integer && field.number == INT_TYPE_BITS)
		type->bits = thrift_read_count(reader, field);
	else if (integer && field.number == INT_TYPE_IS_SIGNED)
		type->is_signed = thrift_read_bool(reader, field);
	else if (time && field.number == TIME_TYPE_IS_UTC)
		type->is_utc = thrift_read_bool(reader, field);
	else if (time && field.number == TIME_TYPE_UNIT)
		type->unit = read_unit(reader, field);
	else
		thrift_skip(reader, field);
}

/* A type that is newer than we are counts as none, as the format intends. */
static ParquetType
read_logical_type(ThriftReader *reader, ThriftField field)
{
	ParquetType type = {0};

	thrift_enter_struct(reader, field);
	foreach_thrift_field(member, reader)
	{
		bool known = member.number > 0 && member.number <= LOGICAL_FLOAT16;

		type.logical = known ? member.number : LOGICAL_NONE;
		thrift_enter_struct(reader, member);
		foreach_thrift_field(parameter, reader)
			read_parameter(reader, parameter, &type);
	}
	return type;
}

static SchemaElement
read_element(SchemaWalk *walk)
{
	ThriftReader *reader = walk->reader;
	SchemaElement element = {0};
	int64 physical = -1;
	int64 length = 0;
	int64 converted = -1;
	int64 precision = 0;
	int64 scale = 0;

	require_schema(reader, walk->left-- > 0);
	foreach_thrift_field(field, reader)
	{
		if (field.number == ELEMENT_TYPE)
			physical = thrift_read_count(reader, field);
		else if (field.number == ELEMENT_TYPE_LENGTH)
			length = thrift_read_integer(reader, field);
		else if (field.number == ELEMENT_REPETITION)
			element.repetition = thrift_read_count(reader, field);
		else if (field.number == ELEMENT_NAME && element.name == NULL)
			element.name = thrift_read_string(reader, field, MAX_NAME_BYTES);
		else if (field.number == ELEMENT_NUM_CHILDREN)
			element.nchildren = thrift_read_count(reader, field);
		else if (field.number == ELEMENT_CONVERTED_TYPE)
			converted = thrift_read_integer(reader, field);
		else if (field.number == ELEMENT_SCALE)
			scale = thrift_read_integer(reader, field);
		else if (field.number == ELEMENT_PRECISION)
			precision = thrift_read_integer(reader, field);
		else if (field.number == ELEMENT_LOGICAL_TYPE)
			element.type = read_logical_type(reader, field);
		else
			thrift_skip(reader, field);
	}
	if (element.name == NULL)
		parquet_damaged(
			reader->input,
			psprintf(
				"A name in the schema is missing, holds a zero byte, or is longer than %d bytes.",
				MAX_NAME_BYTES));
	require_schema(reader, element.repetition <= PARQUET_REPEATED &&
							   physical <= PARQUET_FIXED_LEN_BYTE_ARRAY &&
							   length == (int) length &&
							   scale == (int) scale &&
							   precision == (int) precision);

	if (element.type.logical == LOGICAL_NONE && converted >= 0 &&
		converted < lengthof(converted_types))
	{
		element.type = converted_types[converted];
		element.type.precision = (int) precision;
		element.type.scale = (int) scale;
	}
	element.is_leaf = element.nchildren == 0 && physical >= 0;
	element.type.physical = Max(physical, 0);
	element.type.length = (int) length;

	walk->pending += element.nchildren - 1;
	walk->nleaves += element.is_leaf;
	require_schema(reader, walk->pending <= walk->left);
	return element;
}

/* Older writers gave these names to a group that is itself the element. */
static bool
names_a_tuple(const char *name, const char *list_name)
{
	Size length = strlen(list_name);

	return strcmp(name, "array") == 0 ||
		   (strncmp(name, list_name, length) == 0 &&
			strcmp(name + length, "_tuple") == 0);
}

static void
describe_list(SchemaField *field, const SchemaElement *top,
			  const SchemaElement *leaf)
{
	field->shape = SHAPE_LIST;
	field->type = leaf->type;
	field->element_level = (top->repetition == PARQUET_OPTIONAL) + 1;
	field->value_level =
		field->element_level + (leaf->repetition == PARQUET_OPTIONAL);
}

/* A list's repeated child is its element, or a group around the element. */
static void
read_list(SchemaWalk *walk, SchemaField *field, const SchemaElement *top)
{
	SchemaElement child = read_element(walk);

	if (child.repetition == PARQUET_REPEATED && child.is_leaf)
		describe_list(field, top, &child);
	else if (child.repetition == PARQUET_REPEATED && child.nchildren == 1 &&
			 !names_a_tuple(child.name, top->name))
	{
		SchemaElement element = read_element(walk);

		if (element.is_leaf && element.repetition != PARQUET_REPEATED)
			describe_list(field, top, &element);
		pfree(element.name);
	}
	pfree(child.name);
}

static SchemaField
read_field(SchemaWalk *walk)
{
	SchemaField field = {.shape = SHAPE_NESTED, .leaf = walk->nleaves};
	SchemaElement top;
	int length;

	walk->pending = 1;
	top = read_element(walk);
	length = (int) strlen(top.name);
	if (pg_encoding_verifymbstr(PG_UTF8, top.name, length) != length)
		parquet_damaged(walk->reader->input, "A column's name is not UTF-8.");
	field.name = pg_any_to_server(top.name, length, PG_UTF8);

	if (top.is_leaf && top.repetition == PARQUET_REPEATED)
		describe_list(&field, &top, &top);
	else if (top.is_leaf)
	{
		field.shape = SHAPE_FLAT;
		field.type = top.type;
		field.value_level = top.repetition == PARQUET_OPTIONAL;
	}
	else if (top.type.logical == LOGICAL_LIST && top.nchildren == 1 &&
			 top.repetition != PARQUET_REPEATED)
		read_list(walk, &field, &top);

	while (walk->pending > 0)
		pfree(read_element(walk).name);
	return field;
}

FileSchema
parquet_read_schema(ThriftReader *reader, ThriftField list)
{
	SchemaWalk walk = {.reader = reader, .pending = 1};
	FileSchema schema = {0};

	walk.left = thrift_enter_structs(reader, list);
	schema.nfields = read_element(&walk).nchildren;
	require_schema(reader, schema.nfields > 0);
	reader_check_width(reader->input, schema.nfields);

	schema.fields = palloc(sizeof(SchemaField) * schema.nfields);
	for (int i = 0; i < schema.nfields; i++)
		schema.fields[i] = read_field(&walk);
	require_schema(reader, walk.left == 0);
	schema.nleaves = walk.nleaves;
	return schema;
}
