/*
 * stalls.c
 *	  Sparing a process that fills many pages its page faults and WAL writes.
 *
 * Both measures are hints: they change no data, and the commit flushes the WAL
 * as always.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "write/stalls.h"

/* On a read fault, Linux maps so much of the memory around the address. */
#define FAULT_AROUND_BUFFERS (64 * 1024 / BLCKSZ)

/* The WAL writer is woken when so much of the WAL buffers has been filled. */
#define WAL_BUFFERS_FRACTION 4

/*
 * A backend's first write to each 4 kB of shared buffers is a page fault,
 * unless they are huge pages.  Free buffers are mostly handed out in the order
 * of their addresses, up or down, so a read on either side maps the next ones
 * many at a time.  The byte that is read is not used, so it needs no pin.
 */
static void
map_nearby_buffers(Buffer buffer)
{
	for (int step = -2; step <= 2; step++)
	{
		Buffer nearby = buffer + step * FAULT_AROUND_BUFFERS;

		if (nearby > 0 && nearby <= NBuffers)
			(void) *(volatile char *) BufferGetBlock(nearby);
	}
}

/*
 * The WAL writer sleeps for longer than a load takes to fill the WAL buffers,
 * and the load would then write and sync them itself.  Ask it to flush our
 * records, as an asynchronous commit does.
 */
static void
wake_wal_writer(void)
{
	static XLogRecPtr last_request = InvalidXLogRecPtr;

	if (XactLastRecEnd <
		last_request + (Size) XLOGbuffers * XLOG_BLCKSZ / WAL_BUFFERS_FRACTION)
		return;
	last_request = XactLastRecEnd;
	elog(DEBUG2, "waking the WAL writer");
	XLogSetAsyncXactLSN(last_request);
}

/* Call this after every few pages that are added to a table. */
void
avoid_write_stalls(Buffer last_filled)
{
	if (last_filled > 0)
		map_nearby_buffers(last_filled);
	wake_wal_writer();
}
