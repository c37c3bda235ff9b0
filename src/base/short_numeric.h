/*
 * short_numeric.h
 *	  Making a numeric from an integer and a scale, without its functions.
 */
#ifndef STARLOAD_BASE_SHORT_NUMERIC_H
#define STARLOAD_BASE_SHORT_NUMERIC_H

#include "base/compat.h"

/* The stored form of a short numeric; see numeric.c. */
#define SHORT_FORMAT 0x8000
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_MAX_SCALE 63
#define SHORT_WEIGHT_MASK 0x7F
#define GROUP_DIGITS 4
#define GROUP_BASE 10000
#define MAX_GROUPS 5

/* So many digits fit an int64, even when padded to whole groups. */
#define SHORT_NUMERIC_DIGITS 15

static const int64 powers_of_ten[SHORT_NUMERIC_DIGITS + 1] = {
	1,
	10,
	100,
	1000,
	10000,
	100000,
	1000000,
	10000000,
	100000000,
	1000000000,
	10000000000,
	100000000000,
	1000000000000,
	10000000000000,
	100000000000000,
	1000000000000000};

/* The numeric that is number / 10^decimals, shown with this scale. */
static inline Datum
short_numeric(int64 number, int decimals, int scale, bool negative)
{
	int padding = -decimals & (GROUP_DIGITS - 1);
	int weight = -(decimals + padding) / GROUP_DIGITS - 1;
	uint16 words[1 + MAX_GROUPS];
	int first = lengthof(words);
	Size size;
	char *result;

	/* Groups come from the last to the first, and trailing zeroes go. */
	for (number *= powers_of_ten[padding]; number > 0;
		 number /= GROUP_BASE, weight++)
		if (first < lengthof(words) || number % GROUP_BASE != 0)
			words[--first] = (uint16) (number % GROUP_BASE);

	words[first - 1] = SHORT_FORMAT | scale << SHORT_SCALE_SHIFT;
	if (first < lengthof(words))
		words[first - 1] |=
			(negative ? SHORT_NEGATIVE : 0) | (weight & SHORT_WEIGHT_MASK);
	first--;

	size = sizeof(uint16) * (lengthof(words) - first);
	result = palloc(VARHDRSZ + size);
	SET_VARSIZE(result, VARHDRSZ + size);
	memcpy(VARDATA(result), words + first, size);
	return PointerGetDatum(result);
}

#endif /* STARLOAD_BASE_SHORT_NUMERIC_H */
