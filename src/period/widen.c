/*
 * widen.c
 *	  Which types can hold every value of which others.
 *
 * PostgreSQL's casts are no guide: the implicit one from bigint to real
 * rounds, and the one from timestamp to timestamptz depends on the session.
 * A value must also keep its meaning, so text does not hold a number.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "period/widen.h"

/* The digits of an exact number, on each side of the point. */
typedef struct Digits
{
	int whole;
	int fraction;
} Digits;

/* False if the type is not an integer or a numeric of limited size. */
static bool
read_digits(ColumnType type, Digits *digits)
{
	int32 packed = type.typmod - VARHDRSZ;

	if (type.oid == INT2OID)
		*digits = (Digits){5, 0};
	else if (type.oid == INT4OID)
		*digits = (Digits){10, 0};
	else if (type.oid == INT8OID)
		*digits = (Digits){19, 0};
	else if (type.oid == NUMERICOID && packed >= 0)
	{
		/* The scale is the low 11 bits, with a sign. */
		digits->fraction = ((packed & 0x7ff) ^ 0x400) - 0x400;
		digits->whole = (packed >> 16) - digits->fraction;
	}
	else
		return false;
	return true;
}

static bool
numeric_holds(ColumnType wide, ColumnType narrow)
{
	Digits room;
	Digits needed;

	if (!read_digits(narrow, &needed))
		return narrow.oid == NUMERICOID && wide.typmod < 0;
	return !read_digits(wide, &room) ||
		   (room.whole >= needed.whole && room.fraction >= needed.fraction);
}

/* For a modifier that is a greatest length, or none. */
static bool
length_holds(ColumnType wide, ColumnType narrow)
{
	return wide.typmod < 0 ||
		   (narrow.typmod >= 0 && wide.typmod >= narrow.typmod);
}

/* For times, where no modifier means the finest precision. */
static bool
precision_holds(ColumnType wide, ColumnType narrow)
{
	return wide.typmod == 6 || length_holds(wide, narrow);
}

bool
type_holds(ColumnType wide, ColumnType narrow)
{
	Oid from = narrow.oid;

	if (wide.oid == from && wide.typmod == narrow.typmod)
		return true;
	if (type_is_array(wide.oid) && type_is_array(from))
	{
		wide.oid = get_element_type(wide.oid);
		narrow.oid = get_element_type(from);
		return type_holds(wide, narrow);
	}

	switch (wide.oid)
	{
		case INT4OID:
		case FLOAT4OID:
			return from == INT2OID;
		case INT8OID:
			return from == INT2OID || from == INT4OID;
		case FLOAT8OID:
			return from == INT2OID || from == INT4OID || from == FLOAT4OID;
		case NUMERICOID:
			return numeric_holds(wide, narrow);
		case TEXTOID:
		case VARCHAROID:
			return (from == TEXTOID || from == VARCHAROID ||
					from == BPCHAROID) &&
				   length_holds(wide, narrow);
		case BPCHAROID:
			return from == BPCHAROID && length_holds(wide, narrow);
		case VARBITOID:
			return (from == VARBITOID || from == BITOID) &&
				   length_holds(wide, narrow);
		case TIMESTAMPOID:
			return from == DATEOID ||
				   (from == TIMESTAMPOID && precision_holds(wide, narrow));
		case TIMESTAMPTZOID:
		case TIMEOID:
		case TIMETZOID:
			return from == wide.oid && precision_holds(wide, narrow);
		case INETOID:
			return from == CIDROID;
		default:
			return from == wide.oid && wide.typmod < 0;
	}
}

/* What to suggest when neither holds the other.  Use it without a modifier. */
Oid
type_holding_both(ColumnType old, ColumnType new)
{
	ColumnType candidates[] = {{new.oid, -1}, {old.oid, -1}};

	for (int i = 0; i < lengthof(candidates); i++)
		if (type_holds(candidates[i], old) && type_holds(candidates[i], new))
			return candidates[i].oid;
	return new.oid;
}
