/*
 * parquet_buffer.h
 *	  Room for Parquet's pages, within the memory budget.
 */
#ifndef STARLOAD_FORMAT_PARQUET_BUFFER_H
#define STARLOAD_FORMAT_PARQUET_BUFFER_H

#include "nodes/pg_list.h"

/* So many bytes may be read past a buffer's end, to load a word at a time. */
#define BUFFER_SLACK 16

/* Start from {0}.  It must not move, and must live as long as its pool. */
typedef struct PageBuffer
{
	char *data;
	Size size;
	bool mapped;
} PageBuffer;

typedef struct BufferPool BufferPool;

extern BufferPool *buffer_pool_create(void);
extern char *buffer_reserve(BufferPool *pool, PageBuffer *buffer, Size size);

#endif /* STARLOAD_FORMAT_PARQUET_BUFFER_H */
