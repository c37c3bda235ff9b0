/*
 * thrift.c
 *	  Writing Thrift's compact protocol.
 *
 * A struct is a series of fields, then a zero byte.  A field's header holds
 * its type, and how far its number is from that of the field before.
 */
#include "postgres.h"

#include "format/thrift.h"

#define MAX_FIELD_STEP 15

/* Seven bits to a byte, the lowest first. */
void
append_varint(StringInfo out, uint64 value)
{
	for (; value >= 0x80; value >>= 7)
		appendStringInfoCharMacro(out, (char) (value | 0x80));
	appendStringInfoCharMacro(out, (char) value);
}

/* The sign goes in the lowest bit, so that small negatives are short too. */
void
append_zigzag(StringInfo out, int64 value)
{
	append_varint(out, ((uint64) value << 1) ^ (value < 0 ? ~(uint64) 0 : 0));
}

static void
begin_field(ThriftWriter *writer, int field, ThriftType type)
{
	int step = field - writer->last_field[writer->depth];

	if (field == THRIFT_ITEM)
		return;
	if (step > 0 && step <= MAX_FIELD_STEP)
		appendStringInfoChar(writer->out, (char) (step << 4 | type));
	else
	{
		appendStringInfoChar(writer->out, (char) type);
		append_zigzag(writer->out, field);
	}
	writer->last_field[writer->depth] = field;
}

void
thrift_begin_struct(ThriftWriter *writer, int field)
{
	Assert(writer->depth + 1 < THRIFT_MAX_DEPTH);
	begin_field(writer, field, THRIFT_STRUCT);
	writer->last_field[++writer->depth] = 0;
}

void
thrift_end_struct(ThriftWriter *writer)
{
	appendStringInfoChar(writer->out, THRIFT_STOP);
	writer->depth--;
}

/* The items follow, each as THRIFT_ITEM.  Nothing ends a list. */
void
thrift_begin_list(ThriftWriter *writer, int field, ThriftType type, int count)
{
	begin_field(writer, field, THRIFT_LIST);
	appendStringInfoChar(writer->out,
						 (char) (Min(count, THRIFT_LONG_LIST) << 4 | type));
	if (count >= THRIFT_LONG_LIST)
		append_varint(writer->out, count);
}

/* For fields only: the value is part of the header. */
void
thrift_write_bool(ThriftWriter *writer, int field, bool value)
{
	Assert(field != THRIFT_ITEM);
	begin_field(writer, field, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void
thrift_write_i8(ThriftWriter *writer, int field, int8 value)
{
	begin_field(writer, field, THRIFT_I8);
	appendStringInfoChar(writer->out, (char) value);
}

void
thrift_write_i32(ThriftWriter *writer, int field, int32 value)
{
	begin_field(writer, field, THRIFT_I32);
	append_zigzag(writer->out, value);
}

void
thrift_write_i64(ThriftWriter *writer, int field, int64 value)
{
	begin_field(writer, field, THRIFT_I64);
	append_zigzag(writer->out, value);
}

void
thrift_write_binary(ThriftWriter *writer, int field, const char *data,
					int length)
{
	begin_field(writer, field, THRIFT_BINARY);
	append_varint(writer->out, length);
	appendBinaryStringInfo(writer->out, data, length);
}
