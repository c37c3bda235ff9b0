/*
 * byte_order.h
 *	  Sorting strings of bytes by one word of each.
 */
#ifndef STARLOAD_INDEX_BYTE_ORDER_H
#define STARLOAD_INDEX_BYTE_ORDER_H

#include "port/pg_bswap.h"

/* Keys such as CUSTOMER-000123 differ only after their first word. */
static inline int
common_prefix_length(const char *a, const char *b, int most)
{
	int length = 0;

	while (length < most && a[length] == b[length])
		length++;
	return length;
}

/* The eight bytes after prefix, as a number that sorts as they do. */
static inline uint64
ordering_word(const char *bytes, int prefix, int length)
{
	uint64 word = 0;

	if (length >= prefix + 8)
	{
		memcpy(&word, bytes + prefix, sizeof(word));
		return pg_ntoh64(word);
	}
	for (int at = prefix; at < prefix + 8; at++)
		word = word << 8 | (at < length ? (uint8) bytes[at] : 0);
	return word;
}

#endif /* STARLOAD_INDEX_BYTE_ORDER_H */
