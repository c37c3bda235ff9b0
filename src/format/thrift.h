/*
 * thrift.h
 *	  Thrift's compact protocol, in which Parquet's metadata is written.
 */
#ifndef STARLOAD_FORMAT_THRIFT_H
#define STARLOAD_FORMAT_THRIFT_H

#include "lib/stringinfo.h"

typedef enum ThriftType
{
	THRIFT_STOP,
	THRIFT_TRUE,
	THRIFT_FALSE,
	THRIFT_I8,
	THRIFT_I16,
	THRIFT_I32,
	THRIFT_I64,
	THRIFT_DOUBLE,
	THRIFT_BINARY,
	THRIFT_LIST,
	THRIFT_SET,
	THRIFT_MAP,
	THRIFT_STRUCT,
	THRIFT_UUID
} ThriftType;

#define THRIFT_MAX_DEPTH 32

/* In a list's header, this count means that the real one follows. */
#define THRIFT_LONG_LIST 15

/* In place of a field's number: an item of a list, or the outermost struct. */
#define THRIFT_ITEM 0

/* Start from {.out = buffer}. */
typedef struct ThriftWriter
{
	StringInfo out;
	int depth;
	int last_field[THRIFT_MAX_DEPTH]; /* of each open struct */
} ThriftWriter;

extern void append_varint(StringInfo out, uint64 value);
extern void append_zigzag(StringInfo out, int64 value);

extern void thrift_begin_struct(ThriftWriter *writer, int field);
extern void thrift_end_struct(ThriftWriter *writer);
extern void thrift_begin_list(ThriftWriter *writer, int field, ThriftType type,
							  int count);
extern void thrift_write_bool(ThriftWriter *writer, int field, bool value);
extern void thrift_write_i8(ThriftWriter *writer, int field, int8 value);
extern void thrift_write_i32(ThriftWriter *writer, int field, int32 value);
extern void thrift_write_i64(ThriftWriter *writer, int field, int64 value);
extern void thrift_write_binary(ThriftWriter *writer, int field,
								const char *data, int length);

#endif /* STARLOAD_FORMAT_THRIFT_H */
