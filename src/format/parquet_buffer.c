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

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "base/settings.h"
#include "format/parquet_buffer.h"

#define ZEROES_BYTES ((Size) 64 * 1024)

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

/* With holes in the file, a full disk would be a signal and not an error. */
static void
fill_file(File file, Size size)
{
	char *zeroes = palloc0(ZEROES_BYTES);

	for (Size done = 0; done < size; done += ZEROES_BYTES)
	{
		int length = (int) Min(ZEROES_BYTES, size - done);

		CHECK_FOR_INTERRUPTS();
		if (FileWrite(file, zeroes, length, (off_t) done,
					  WAIT_EVENT_BUFFILE_WRITE) != length)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m",
						   FilePathName(file)));
	}
	pfree(zeroes);
}

/*
 * The mapping outlives the file's name and descriptor.  PostgreSQL stops
 * counting a file once it is closed, so the limit is applied here.
 */
static char *
map_temporary_file(const BufferPool *pool, Size size)
{
	File file;
	char *data;

	if (temp_file_limit >= 0 &&
		pool->in_files + size > (Size) temp_file_limit * 1024)
		ereport(
			ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("temporary file size exceeds temp_file_limit (%dkB)",
				   temp_file_limit),
			errhint(
				"Raise it or maintenance_work_mem, or write the Parquet file with smaller pages."));
	PrepareTempTablespaces();
	file = OpenTemporaryFile(false);
	fill_file(file, size);
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
				FileGetRawDesc(file), 0);
	if (data == MAP_FAILED)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not map file \"%s\": %m", FilePathName(file)));
	FileClose(file);
	return data;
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
		buffer->data = map_temporary_file(pool, size);
		buffer->mapped = true;
		pool->in_files += size;
		pool->mapped = lappend(pool->mapped, buffer);
	}
	buffer->size = size;
	MemoryContextSwitchTo(caller);
	return buffer->data;
}
