/*
 * thrift_read.h
 *	  Reading Thrift's compact protocol from a Parquet file.
 */
#ifndef STARLOAD_FORMAT_THRIFT_READ_H
#define STARLOAD_FORMAT_THRIFT_READ_H

#include "format/reader.h"
#include "format/thrift.h"

#define THRIFT_WINDOW 1024

typedef struct ThriftReader
{
	const ReaderInput *input;
	int64 position;
	int64 end;
	int64 window_start;
	int64 window_end;
	uint8 window[THRIFT_WINDOW];
} ThriftReader;

typedef struct ThriftField
{
	int number;
	ThriftType type;
} ThriftField;

/* The body must read or skip each field's value. */
#define foreach_thrift_field(field, reader)                                   \
	for (ThriftField field = {0}; thrift_next_field(reader, &(field));)

extern void parquet_damaged(const ReaderInput *input, const char *detail)
	__attribute__((noreturn));

extern void thrift_start(ThriftReader *reader, const ReaderInput *input,
						 int64 position, int64 end);
extern bool thrift_next_field(ThriftReader *reader, ThriftField *field);
extern void thrift_skip(ThriftReader *reader, ThriftField field);
extern void thrift_enter_struct(ThriftReader *reader, ThriftField field);
extern int64 thrift_enter_structs(ThriftReader *reader, ThriftField field);
extern bool thrift_read_bool(ThriftReader *reader, ThriftField field);
extern int64 thrift_read_integer(ThriftReader *reader, ThriftField field);
extern int64 thrift_read_size(ThriftReader *reader, ThriftField field);
extern int thrift_read_count(ThriftReader *reader, ThriftField field);
extern char *thrift_read_string(ThriftReader *reader, ThriftField field,
								int max_length);

/* The sign is in the lowest bit. */
static inline int64
zigzag_decode(uint64 value)
{
	return (int64) ((value >> 1) ^ (0 - (value & 1)));
}

#endif /* STARLOAD_FORMAT_THRIFT_READ_H */
