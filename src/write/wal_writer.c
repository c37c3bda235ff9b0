/*
 * wal_writer.c
 *	  Having the WAL writer keep up with a large write.
 *
 * Left alone it wakes five times a second at most, while a load fills the WAL
 * buffers in a fraction of that.  The loading process then has to write and
 * sync them itself.  Waking the WAL writer more often moves that work to
 * another core.  The commit still waits until everything is on disk.
 *
 * A timer does the waking, since much of the WAL comes from index builds and
 * statements that do not return to us in between.
 */
#include "postgres.h"

#include "storage/latch.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/settings.h"
#include "write/wal_writer.h"

#define WAKE_EVERY_MS 5

/* This runs in a signal handler. */
static void
wake_wal_writer(void)
{
	Latch *latch = compat_wal_writer_latch();

	if (latch != NULL)
		SetLatch(latch);
}

void
with_wal_writer(void (*work)(void *arg), void *arg)
{
	static TimeoutId timer = MAX_TIMEOUTS;

	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, wake_wal_writer);
	if (!starload_bulk || get_timeout_active(timer))
	{
		work(arg);
		return;
	}

	elog(DEBUG1, "keeping the WAL writer awake");
	PG_TRY();
	{
		enable_timeout_every(
			timer,
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), WAKE_EVERY_MS),
			WAKE_EVERY_MS);
		work(arg);
	}
	PG_FINALLY();
	{
		disable_timeout(timer, false);
	}
	PG_END_TRY();
}
