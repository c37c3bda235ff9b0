/*
 * thrift_read.c
 *	  Reading Thrift's compact protocol from a Parquet file.
 *
 * The bytes come through a small window, so a footer of any size takes no
 * memory.  Every item takes at least a byte, so a damaged count soon runs
 * into the end.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/thrift_read.h"

#define UUID_BYTES 16

void
parquet_damaged(const ReaderInput *input, const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("Parquet file \"%s\" is damaged", input->path),
			errdetail_internal("%s", detail),
			errhint("Copy or write the file again."));
}

static void
require(const ThriftReader *reader, bool valid)
{
	if (unlikely(!valid))
		parquet_damaged(reader->input,
						psprintf("The metadata before byte %lld is not valid.",
								 (long long) reader->position));
}

void
thrift_start(ThriftReader *reader, const ReaderInput *input, int64 position,
			 int64 end)
{
	reader->input = input;
	reader->position = position;
	reader->end = end;
	reader->window_start = reader->window_end = position;
}

static uint8
read_byte(ThriftReader *reader)
{
	if (reader->position >= reader->window_end)
	{
		int64 length = Min(THRIFT_WINDOW, reader->end - reader->position);

		CHECK_FOR_INTERRUPTS();
		require(reader, length > 0);
		reader_read_at(reader->input, (char *) reader->window, length,
					   reader->position);
		reader->window_start = reader->position;
		reader->window_end = reader->position + length;
	}
	return reader->window[reader->position++ - reader->window_start];
}

static uint64
read_varint(ThriftReader *reader)
{
	uint64 value = 0;

	for (int shift = 0;; shift += 7)
	{
		uint8 byte = read_byte(reader);

		require(reader, shift < 64);
		value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return value;
	}
}

/* The number of bytes or items that follow. */
static int64
read_length(ThriftReader *reader)
{
	uint64 length = read_varint(reader);

	require(reader, length <= reader->end - reader->position);
	return (int64) length;
}

static int64
read_list_header(ThriftReader *reader, ThriftType *type)
{
	uint8 header = read_byte(reader);

	*type = header & 0x0F;
	return header >> 4 == THRIFT_LONG_LIST ? read_length(reader) : header >> 4;
}

/* Returns false at the struct's end. */
bool
thrift_next_field(ThriftReader *reader, ThriftField *field)
{
	uint8 header = read_byte(reader);
	int64 number;

	field->type = header & 0x0F;
	if (field->type == THRIFT_STOP)
		return false;
	number = header >> 4 ? field->number + (header >> 4) :
						   zigzag_decode(read_varint(reader));
	require(reader, number >= PG_INT16_MIN && number <= PG_INT16_MAX);
	field->number = (int) number;
	return true;
}

/* A boolean field has its value in its header, but an item takes a byte. */
static bool
is_boolean(ThriftType type)
{
	return type == THRIFT_TRUE || type == THRIFT_FALSE;
}

static void
skip_item(ThriftReader *reader, ThriftType type, int depth)
{
	int64 count;
	uint8 types;

	require(reader, depth < THRIFT_MAX_DEPTH);
	switch (type)
	{
		case THRIFT_TRUE:
		case THRIFT_FALSE:
		case THRIFT_I8:
			(void) read_byte(reader);
			break;
		case THRIFT_I16:
		case THRIFT_I32:
		case THRIFT_I64:
			(void) read_varint(reader);
			break;
		case THRIFT_DOUBLE:
		case THRIFT_UUID:
			count = type == THRIFT_UUID ? UUID_BYTES : sizeof(double);
			while (count-- > 0)
				(void) read_byte(reader);
			break;
		case THRIFT_BINARY:
			count = read_length(reader);
			reader->position += count;
			break;
		case THRIFT_LIST:
		case THRIFT_SET:
			for (count = read_list_header(reader, &type); count > 0; count--)
				skip_item(reader, type, depth + 1);
			break;
		case THRIFT_MAP:
			count = read_length(reader);
			for (types = count > 0 ? read_byte(reader) : 0; count > 0; count--)
			{
				skip_item(reader, types >> 4, depth + 1);
				skip_item(reader, types & 0x0F, depth + 1);
			}
			break;
		case THRIFT_STRUCT:
			foreach_thrift_field(field, reader)
				if (!is_boolean(field.type))
					skip_item(reader, field.type, depth + 1);
			break;
		default:
			require(reader, false);
	}
}

void
thrift_skip(ThriftReader *reader, ThriftField field)
{
	if (!is_boolean(field.type))
		skip_item(reader, field.type, 0);
}

/* Its fields follow. */
void
thrift_enter_struct(ThriftReader *reader, ThriftField field)
{
	require(reader, field.type == THRIFT_STRUCT);
}

/* Returns how many structs the list has.  Their fields follow. */
int64
thrift_enter_structs(ThriftReader *reader, ThriftField field)
{
	ThriftType type;
	int64 count;

	require(reader, field.type == THRIFT_LIST);
	count = read_list_header(reader, &type);
	require(reader, count == 0 || type == THRIFT_STRUCT);
	return count;
}

bool
thrift_read_bool(ThriftReader *reader, ThriftField field)
{
	require(reader, is_boolean(field.type));
	return field.type == THRIFT_TRUE;
}

/* An integer of any width. */
int64
thrift_read_integer(ThriftReader *reader, ThriftField field)
{
	require(reader, field.type >= THRIFT_I8 && field.type <= THRIFT_I64);
	if (field.type == THRIFT_I8)
		return (int8) read_byte(reader);
	return zigzag_decode(read_varint(reader));
}

/* One that is not negative. */
int64
thrift_read_size(ThriftReader *reader, ThriftField field)
{
	int64 value = thrift_read_integer(reader, field);

	require(reader, value >= 0);
	return value;
}

/* One that also fits in 32 bits. */
int
thrift_read_count(ThriftReader *reader, ThriftField field)
{
	int64 value = thrift_read_size(reader, field);

	require(reader, value <= PG_INT32_MAX);
	return (int) value;
}

/* Skips it, and returns NULL, if it is too long or holds a zero byte. */
char *
thrift_read_string(ThriftReader *reader, ThriftField field, int max_length)
{
	int64 length;
	char *result;

	require(reader, field.type == THRIFT_BINARY);
	length = read_length(reader);
	if (length > max_length)
	{
		reader->position += length;
		return NULL;
	}
	result = palloc0(length + 1);
	for (int i = 0; i < length; i++)
		result[i] = (char) read_byte(reader);
	if (strlen(result) == length)
		return result;
	pfree(result);
	return NULL;
}
