/*
 * parse_options.h
 *	  The "parse" argument: how the source spells its values.
 */
#ifndef STARLOAD_SOURCE_PARSE_OPTIONS_H
#define STARLOAD_SOURCE_PARSE_OPTIONS_H

#include "utils/jsonb.h"

#include "format/reader.h"

#define MAX_NULL_SPELLINGS 32
#define MAX_NULL_SPELLING_BYTES 63

typedef enum DayOrder
{
	DAY_ORDER_UNKNOWN,
	DAY_ORDER_DMY,
	DAY_ORDER_MDY
} DayOrder;

typedef enum KeyTrim
{
	TRIM_UNDECIDED,
	TRIM_YES,
	TRIM_NO
} KeyTrim;

typedef struct NullSpelling
{
	uint8 length;
	char text[MAX_NULL_SPELLING_BYTES];
} NullSpelling;

/*
 * All zeroes are the defaults.  Only verbatim options hold a pointer, so
 * memcpy() hands any others to a worker.
 */
typedef struct ParseOptions
{
	DayOrder date_order;
	char decimal;	/* both are set, or only decimal, or neither */
	char thousands; /* a space stands for every kind of space */
	KeyTrim trim;
	bool verbatim; /* an output function wrote the text, so no rule applies */
	const struct WrittenStyle *style; /* of verbatim text, or NULL */
	int nnulls;
	NullSpelling nulls[MAX_NULL_SPELLINGS];
	ReadOptions file;
} ParseOptions;

extern const ParseOptions default_parse_options;
extern const ParseOptions verbatim_parse_options;

extern const ParseOptions *parse_options_from_json(Jsonb *json);
extern bool spells_null(const ParseOptions *options, const char *text,
						int length);

#endif /* STARLOAD_SOURCE_PARSE_OPTIONS_H */
