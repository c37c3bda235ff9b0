/*
 * parquet_types.h
 *	  The Parquet type in which each PostgreSQL type is written.
 */
#ifndef STARLOAD_FORMAT_PARQUET_TYPES_H
#define STARLOAD_FORMAT_PARQUET_TYPES_H

#include "catalog/pg_attribute.h"
#include "fmgr.h"

#include "format/parquet.h"

/* How a Datum becomes a Parquet value. */
typedef enum Storing
{
	STORE_BOOL,
	STORE_INT2,
	STORE_4_BYTES,
	STORE_8_BYTES,
	STORE_DATE,
	STORE_TIMESTAMP,
	STORE_DECIMAL,
	STORE_UUID,
	STORE_BYTEA,
	STORE_TEXT,
	STORE_OUTPUT /* what the type's output function prints */
} Storing;

typedef struct WrittenColumn
{
	const char *label;	   /* in the server's encoding */
	const char *name;	   /* in UTF-8 */
	const char *type_name; /* PostgreSQL's, without domains */
	ParquetType type;	   /* of the elements, in a list */
	Storing storing;
	int width; /* of a PLAIN value; 0 if it varies, and 1 for a boolean */
	FmgrInfo output;

	bool is_list;
	int16 element_length;
	bool element_by_value;
	char element_align;
} WrittenColumn;

static inline bool
holds_strings(const WrittenColumn *column)
{
	return column->type.physical >= PARQUET_BYTE_ARRAY;
}

static inline bool
holds_floats(const WrittenColumn *column)
{
	return column->type.physical == PARQUET_FLOAT ||
		   column->type.physical == PARQUET_DOUBLE;
}

extern void written_column_init(WrittenColumn *column,
								Form_pg_attribute source);

#endif /* STARLOAD_FORMAT_PARQUET_TYPES_H */
