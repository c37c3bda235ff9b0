/*
 * parquet_encode.h
 *	  Writing values in Parquet's encodings.
 */
#ifndef STARLOAD_FORMAT_PARQUET_ENCODE_H
#define STARLOAD_FORMAT_PARQUET_ENCODE_H

#include "format/parquet_columns.h"

typedef struct Dictionary
{
	ColumnValues distinct; /* without entries */
	uint32 *indexes;	   /* into those, for each value of the column */
} Dictionary;

extern int64 plain_size(const ColumnValues *from);
extern int64 delta_size(const ColumnValues *from);
extern bool delta_fits(const WrittenColumn *column, int64 least,
					   int64 greatest);
extern bool dictionary_build(const ColumnValues *from, int64 to_beat,
							 Dictionary *dictionary);

extern void encode_plain(const ColumnValues *from, StringInfo out);
extern void encode_delta(const ColumnValues *from, StringInfo out);
extern void encode_levels(const uint8 *levels, int count, int highest,
						  StringInfo out);
extern void encode_indexes(const uint32 *indexes, int count, int distinct,
						   StringInfo out);

/* The bytes of one value in a PLAIN page. */
static inline int
plain_value_size(const ColumnValues *from, int64 value)
{
	int width = from->column->width;

	return width > 0 ? width : (int) sizeof(int32) + string_length(value);
}

#endif /* STARLOAD_FORMAT_PARQUET_ENCODE_H */
