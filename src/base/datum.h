/*
 * datum.h
 *	  Using a by-value Datum as a machine word.
 */
#ifndef STARLOAD_BASE_DATUM_H
#define STARLOAD_BASE_DATUM_H

/*
 * A Datum of a by-value type with this typlen, sign-extended.  The bits above
 * the type's width are not part of its value: a negative int4 has ones there
 * when it comes from a tuple, and zeros when it comes from hashtext().
 */
static inline int64
datum_word(Datum value, int length)
{
	int unused = 64 - 8 * length;

	return (int64) ((uint64) value << unused) >> unused;
}

#endif /* STARLOAD_BASE_DATUM_H */
