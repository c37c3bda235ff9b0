/*
 * parquet_buffer.c
 *	  Room for Parquet's pages, within the memory budget.
 *
 * A row needs a page of every column at once, and a page is decompressed
 * whole.  Their sizes are the writer's choice, and can add up to gigabytes.
 * Past its share of the budget, a buffer is therefore a temporary file that
 * is mapped into memory, which the kernel can write out and drop.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "utils/memutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "batch/mapped_file.h"
#include "format/parquet_buffer.h"

struct BufferPool
{
	MemoryContext context;
	Size in_memory;
	Size in_files;
	List *mapped; /* PageBuffers */
	MemoryContextCallback cleanup;
};

static void
unmap_buffers(void *arg)
{
	BufferPool *pool = arg;

	foreach_ptr(PageBuffer, buffer, pool->mapped)
		munmap(buffer->data, buffer->size);
}

/* The result lives as long as the current memory context. */
BufferPool *
buffer_pool_create(void)
{
	BufferPool *pool = palloc0(sizeof(BufferPool));

	pool->context = CurrentMemoryContext;
	pool->cleanup.func = unmap_buffers;
	pool->cleanup.arg = pool;
	MemoryContextRegisterResetCallback(pool->context, &pool->cleanup);
	return pool;
}

static void
release_buffer(BufferPool *pool, PageBuffer *buffer)
{
	if (buffer->mapped)
	{
		pool->mapped = list_delete_ptr(pool->mapped, buffer);
		pool->in_files -= buffer->size;
		munmap(buffer->data, buffer->size);
	}
	else if (buffer->data)
	{
		pool->in_memory -= buffer->size;
		pfree(buffer->data);
	}
	*buffer = (PageBuffer){0};
}

/* Make room for size bytes.  What the buffer held is lost. */
char *
buffer_reserve(BufferPool *pool, PageBuffer *buffer, Size size)
{
	MemoryContext caller;

	if (size + BUFFER_SLACK <= buffer->size)
		return buffer->data;
	release_buffer(pool, buffer);

	/* A column's next page is often a little larger. */
	size += size / 16 + BUFFER_SLACK;
	caller = MemoryContextSwitchTo(pool->context);
	if (pool->in_memory + size <= memory_budget() / 2)
	{
		buffer->data = palloc_extended(size, MCXT_ALLOC_HUGE);
		pool->in_memory += size;
	}
	else
	{
		buffer->data = map_temporary_file(
			size, pool->in_files,
			"Raise it or maintenance_work_mem, or write the Parquet file with smaller pages.");
		buffer->mapped = true;
		pool->in_files += size;
		pool->mapped = lappend(pool->mapped, buffer);
	}
	buffer->size = size;
	MemoryContextSwitchTo(caller);
	return buffer->data;
}
