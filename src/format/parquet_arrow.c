/*
 * parquet_arrow.c
 *	  The durations in a Parquet file that Arrow wrote.
 *
 * Parquet has no type for a duration, so pandas and Polars write a plain
 * integer.  Its unit is only in Arrow's own schema, which the footer holds as
 * a FlatBuffers message in base64.  A table there begins with the distance
 * back to a list of where its members are; a member that is a table, a string
 * or a vector holds the distance on to that.
 *
 * Position 0 stands for whatever is missing or out of bounds, and reads as 0,
 * so a damaged schema just names no duration.
 */
#include "postgres.h"

#include "common/base64.h"
#include "mb/pg_wchar.h"

#include "format/parquet_arrow.h"

/* The members of Arrow's Message, Schema, Field and Duration */
#define MESSAGE_HEADER 2
#define SCHEMA_FIELDS 1
#define FIELD_NAME 0
#define FIELD_TYPE_TAG 2
#define FIELD_TYPE 3
#define FIELD_CHILDREN 5
#define DURATION_UNIT 0

#define TAG_DURATION 18
#define DEFAULT_UNIT 1

static const int unit_nanoseconds[] = {1000000000, 1000000, 1000, 1};

typedef struct Message
{
	uint8 *bytes;
	int64 length;
} Message;

static uint32
number_at(const Message *message, int64 at, int width)
{
	uint32 number = 0;

	while (at > 0 && at + width <= message->length && width > 0)
		number = number << BITS_PER_BYTE | message->bytes[at + --width];
	return number;
}

static int64
follow(const Message *message, int64 at)
{
	uint32 distance = number_at(message, at, sizeof(uint32));

	return distance == 0 ? 0 : at + distance;
}

static int64
member(const Message *message, int64 table, int number)
{
	int64 list = table - (int32) number_at(message, table, sizeof(int32));
	uint32 slot = sizeof(uint16) * (2 + number);
	uint32 offset = slot < number_at(message, list, sizeof(uint16)) ?
						number_at(message, list + slot, sizeof(uint16)) :
						0;

	return offset == 0 ? 0 : table + offset;
}

static int64
child(const Message *message, int64 table, int number)
{
	return follow(message, member(message, table, number));
}

static int64
element(const Message *message, int64 vector, uint32 index)
{
	if (index >= number_at(message, vector, sizeof(uint32)))
		return 0;
	return follow(message, vector + (int64) sizeof(uint32) * (1 + index));
}

static bool
is_string(const Message *message, int64 at, const char *wanted)
{
	int64 length = number_at(message, at, sizeof(uint32));

	at += sizeof(uint32);
	return length == (int64) strlen(wanted) &&
		   at + length <= message->length &&
		   memcmp(message->bytes + at, wanted, length) == 0;
}

/* The nanoseconds in a field's unit; 0 if it is no duration. */
static int
duration_unit(const Message *message, int64 field)
{
	int64 at =
		member(message, child(message, field, FIELD_TYPE), DURATION_UNIT);
	uint32 unit = at ? number_at(message, at, sizeof(uint16)) : DEFAULT_UNIT;

	if (number_at(message, member(message, field, FIELD_TYPE_TAG), 1) !=
			TAG_DURATION ||
		unit >= lengthof(unit_nanoseconds))
		return 0;
	return unit_nanoseconds[unit];
}

void
arrow_find_durations(FileSchema *schema, const char *base64)
{
	int size = (int) strlen(base64);
	Message message = {palloc0(size + 1)};
	int64 root;
	int64 fields;

	message.length = pg_b64_decode(base64, size, (void *) message.bytes, size);

	/* The message follows its length and, from Arrow 0.15 on, a marker. */
	root = number_at(&message, 1, 3) == 0xFFFFFF ? 8 : 4;
	root = child(&message, follow(&message, root), MESSAGE_HEADER);
	fields = child(&message, root, SCHEMA_FIELDS);

	for (int i = 0; i < schema->nfields; i++)
	{
		SchemaField *own = &schema->fields[i];
		int64 field = element(&message, fields, i);

		if (own->type.physical != PARQUET_INT64 ||
			own->type.logical != LOGICAL_NONE ||
			!is_string(
				&message, child(&message, field, FIELD_NAME),
				pg_server_to_any(own->name, (int) strlen(own->name), PG_UTF8)))
			continue;
		if (own->shape == SHAPE_LIST)
			field =
				element(&message, child(&message, field, FIELD_CHILDREN), 0);
		own->type.duration_unit = duration_unit(&message, field);
	}
	pfree(message.bytes);
}
