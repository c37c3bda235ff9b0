/*
 * parse_inline.h
 *	  Reading the commonest spellings of common types without their input
 *	  functions.
 */
#ifndef STARLOAD_SOURCE_PARSE_INLINE_H
#define STARLOAD_SOURCE_PARSE_INLINE_H

#include "source/parse_options.h"

typedef struct InlineTarget
{
	Oid type; /* not a domain */
	int32 typmod;
	DayOrder date_order;
} InlineTarget;

/* text is trimmed and not empty.  Returns false to decline it. */
typedef bool (*InlineParser)(const InlineTarget *target, const char *text,
							 int length, Datum *value);

extern InlineParser inline_parser_for(Oid type);

#endif /* STARLOAD_SOURCE_PARSE_INLINE_H */
