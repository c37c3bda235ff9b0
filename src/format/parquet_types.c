/*
 * parquet_types.c
 *	  The Parquet type in which each PostgreSQL type is written.
 *
 * A type that Parquet has no exact equivalent of is written as text.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "format/parquet_types.h"

/* The digits that 4, 8 and 16 bytes hold.  Readers round longer decimals. */
#define INT32_DIGITS 9
#define INT64_DIGITS 18
#define INT128_DIGITS 38

typedef struct TypeMapping
{
	Oid type;
	Storing storing;
	ParquetType parquet;
} TypeMapping;

#define STRING(meaning)                                                       \
	{                                                                         \
		PARQUET_BYTE_ARRAY, .logical = (meaning)                              \
	}
#define MICROSECONDS(meaning, utc)                                            \
	{                                                                         \
		PARQUET_INT64, .logical = (meaning), .unit = PARQUET_MICROS,          \
					   .is_utc = (utc)                                        \
	}

static const TypeMapping mappings[] = {
	{BOOLOID, STORE_BOOL, {PARQUET_BOOLEAN}},
	{INT2OID,
	 STORE_INT2,
	 {PARQUET_INT32, .logical = LOGICAL_INTEGER, .bits = 16,
	  .is_signed = true}},
	{INT4OID, STORE_4_BYTES, {PARQUET_INT32}},
	{INT8OID, STORE_8_BYTES, {PARQUET_INT64}},
	{FLOAT4OID, STORE_4_BYTES, {PARQUET_FLOAT}},
	{FLOAT8OID, STORE_8_BYTES, {PARQUET_DOUBLE}},
	{DATEOID, STORE_DATE, {PARQUET_INT32, .logical = LOGICAL_DATE}},
	{TIMEOID, STORE_8_BYTES, MICROSECONDS(LOGICAL_TIME, false)},
	{TIMESTAMPOID, STORE_TIMESTAMP, MICROSECONDS(LOGICAL_TIMESTAMP, false)},
	{TIMESTAMPTZOID, STORE_TIMESTAMP, MICROSECONDS(LOGICAL_TIMESTAMP, true)},
	{UUIDOID,
	 STORE_UUID,
	 {PARQUET_FIXED_LEN_BYTE_ARRAY, UUID_LEN, LOGICAL_UUID}},
	{BYTEAOID, STORE_BYTEA, STRING(LOGICAL_NONE)},
	{TEXTOID, STORE_TEXT, STRING(LOGICAL_STRING)},
	{VARCHAROID, STORE_TEXT, STRING(LOGICAL_STRING)},
	{BPCHAROID, STORE_TEXT, STRING(LOGICAL_STRING)},
	{JSONOID, STORE_TEXT, STRING(LOGICAL_JSON)},
	{JSONBOID, STORE_OUTPUT, STRING(LOGICAL_JSON)}};

/* Parquet's scale lies between 0 and the precision; a numeric's need not. */
static ParquetType
decimal_type(int32 typmod)
{
	int precision = (typmod - VARHDRSZ) >> 16;
	int scale = (((typmod - VARHDRSZ) & 0x7FF) ^ 0x400) - 0x400;
	ParquetType type = {.logical = LOGICAL_DECIMAL,
						.precision = Max(precision - Min(scale, 0), scale),
						.scale = Max(scale, 0)};

	if (type.precision <= INT32_DIGITS)
		type.physical = PARQUET_INT32;
	else if (type.precision <= INT64_DIGITS)
		type.physical = PARQUET_INT64;
	else
	{
		type.physical = PARQUET_FIXED_LEN_BYTE_ARRAY;
		type.length = sizeof(int128);
	}
	return type;
}

static TypeMapping
map_type(Oid type, int32 typmod)
{
	for (int i = 0; i < lengthof(mappings); i++)
		if (mappings[i].type == type)
			return mappings[i];
	if (type == NUMERICOID && typmod >= VARHDRSZ &&
		decimal_type(typmod).precision <= INT128_DIGITS)
		return (TypeMapping){type, STORE_DECIMAL, decimal_type(typmod)};
	return (TypeMapping){type, STORE_OUTPUT, STRING(LOGICAL_STRING)};
}

static int
plain_width(const ParquetType *type)
{
	switch (type->physical)
	{
		case PARQUET_BOOLEAN:
			return 1;
		case PARQUET_INT32:
		case PARQUET_FLOAT:
			return sizeof(int32);
		case PARQUET_INT64:
		case PARQUET_DOUBLE:
			return sizeof(int64);
		default:
			return type->length;
	}
}

void
written_column_init(WrittenColumn *column, Form_pg_attribute source)
{
	int32 typmod = source->atttypmod;
	Oid type = getBaseTypeAndTypmod(source->atttypid, &typmod);
	Oid element = get_element_type(type);
	TypeMapping mapping;
	Oid function;
	bool is_varlena;

	column->label = pstrdup(NameStr(source->attname));
	column->name =
		pg_server_to_any(column->label, strlen(column->label), PG_UTF8);

	/* int2vector and oidvector have elements, but are not their array types.
	 */
	column->is_list = OidIsValid(element) && get_array_type(element) == type;
	if (column->is_list)
	{
		get_typlenbyvalalign(element, &column->element_length,
							 &column->element_by_value,
							 &column->element_align);
		type = getBaseTypeAndTypmod(element, &typmod);
	}

	/* No type but the domain's can name an array of arrays. */
	column->type_name = psprintf("%s%s",
								 column->is_list && type_is_array(type) ?
									 format_type_with_typemod(element, -1) :
									 format_type_with_typemod(type, typmod),
								 column->is_list ? "[]" : "");

	mapping = map_type(type, typmod);
	column->storing = mapping.storing;
	column->type = mapping.parquet;
	column->width = plain_width(&column->type);
	getTypeOutputInfo(type, &function, &is_varlena);
	fmgr_info(function, &column->output);
}
