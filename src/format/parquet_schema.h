/*
 * parquet_schema.h
 *	  The columns of a Parquet file, from the schema in its footer.
 */
#ifndef STARLOAD_FORMAT_PARQUET_SCHEMA_H
#define STARLOAD_FORMAT_PARQUET_SCHEMA_H

#include "format/parquet.h"
#include "format/thrift_read.h"

typedef enum FieldShape
{
	SHAPE_FLAT,
	SHAPE_LIST,
	SHAPE_NESTED /* anything else, which we do not read */
} FieldShape;

/*
 * A top-level field.  Each entry in its pages has a definition level, which
 * says how much of the path to the value is there.  In a list, an entry one
 * below element_level is an empty list, and a lower one is a null list.
 */
typedef struct SchemaField
{
	char *name;
	FieldShape shape;
	int64 leaf;		  /* its place among a row group's column chunks */
	ParquetType type; /* of the value, or of a list's elements */
	int element_level;
	int value_level; /* that of a value that is not null */
} SchemaField;

typedef struct FileSchema
{
	int nfields;
	SchemaField *fields;
	int64 nleaves;
} FileSchema;

extern FileSchema parquet_read_schema(ThriftReader *reader, ThriftField list);

#endif /* STARLOAD_FORMAT_PARQUET_SCHEMA_H */
