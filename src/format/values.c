/*
 * values.c
 *	  The table behind the inline output of numbers.
 */
#include "postgres.h"

#include "format/values.h"

uint32 digit_table[10000];

/* Call this before any function of values.h. */
void
digit_table_fill(void)
{
	if (digit_table[lengthof(digit_table) - 1] != 0)
		return;
	for (int i = 0; i < lengthof(digit_table); i++)
		digit_table[i] = split_pairs(i / 100 | (i % 100) << 16);
}
