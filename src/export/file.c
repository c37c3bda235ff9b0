/*
 * file.c
 *	  Naming, writing, syncing and reading back one file of an export.
 *
 * No descriptor outlives a call, so a set can have any number of files.  A
 * failed sync is an ERROR: pg_flush_data() and fsync_fname() would PANIC, as
 * befits the server's own files but not a full disk of exports.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/checksum_helper.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/fd.h"
#include "utils/builtins.h"

#include "export/file.h"
#include "format/no_links.h"

/* The most that is read or synced between checks for a cancel. */
#define READ_STEP (256 * 1024)
#define SYNC_STEP (16 * 1024 * 1024)

/*
 * Linux caches a larger write in contiguous memory, which a virtual machine is
 * slow to get back from its host.
 */
#define WRITE_STEP (128 * 1024)

/* Whole blocks of this size go to the disk while the export still runs. */
#define WRITEBACK_STEP (2 * 1024 * 1024)

/* These two allocate nothing, so they are safe during an abort. */
char *
path_member_name(const ServerPath *path, int member, char name[MAXPGPATH])
{
	if (member > 0)
		snprintf(name, MAXPGPATH, "%.*s_%04d%s", path->stem_length, path->name,
				 member, path->name + path->stem_length);
	else
		snprintf(name, MAXPGPATH, "%s%s", path->name,
				 member == MEMBER_MANIFEST ? ".manifest.json" : ".sha256");
	return name;
}

char *
path_member(const ServerPath *path, int member, char result[MAXPGPATH])
{
	char name[MAXPGPATH];

	return path_join(result, path->directory,
					 path_member_name(path, member, name));
}

static void
report_failure(const char *action, const char *path)
{
	bool full = errno == ENOSPC || errno == EDQUOT;

	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not %s file \"%s\": %m", action, path),
			full ? errhint("Free some space, or compress the export.") : 0);
}

/* Like COPY, make files that the server's other accounts can read. */
static int
open_file(const char *path, int flags)
{
	mode_t mask = umask(S_IWGRP | S_IWOTH);
	volatile int fd = -1;

	PG_TRY();
	{
		fd = no_links_open_transient(path, flags | O_NOFOLLOW | PG_BINARY,
									 0666);
	}
	PG_CATCH();
	{
		umask(mask);
		PG_RE_THROW();
	}
	PG_END_TRY();
	umask(mask);

	if (fd < 0)
		report_failure("open", path);
	return fd;
}

static void
close_file(int fd, const char *path)
{
	if (CloseTransientFile(fd) != 0)
		report_failure("close", path);
}

/* Send a range to the disk ahead of fsync().  Length 0 means all the rest. */
static void
write_back(int fd, const char *path, int64 offset, int64 length, bool wait)
{
#ifdef HAVE_SYNC_FILE_RANGE
	int flags = SYNC_FILE_RANGE_WRITE;

	if (wait)
		flags |= SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER;
	if (enableFsync && sync_file_range(fd, offset, length, flags) != 0 &&
		errno != ENOSYS)
		report_failure("write to", path);
#endif
}

/*
 * Write at an offset.  Whichever process comes first creates the file.  Only a
 * file that will be synced is worth sending to the disk early.
 */
void
file_write(const char *path, int64 offset, const char *data, Size length,
		   bool will_sync)
{
	int fd = open_file(path, O_WRONLY | O_CREAT);
	int64 first_block = offset / WRITEBACK_STEP;

	while (length > 0)
	{
		ssize_t written;

		CHECK_FOR_INTERRUPTS();
		errno = ENOSPC;
		pgstat_report_wait_start(WAIT_EVENT_COPY_FILE_WRITE);
		written = pwrite(fd, data, Min(length, WRITE_STEP), offset);
		pgstat_report_wait_end();
		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0)
			report_failure("write to", path);
		data += written;
		offset += written;
		length -= written;
	}

	if (will_sync && offset / WRITEBACK_STEP > first_block)
		write_back(fd, path, first_block * WRITEBACK_STEP,
				   (offset / WRITEBACK_STEP - first_block) * WRITEBACK_STEP,
				   false);
	close_file(fd, path);
}

/* Send what has been written so far, if anything, on its way to the disk. */
void
file_start_sync(const char *path)
{
	int fd = open_file(path, O_WRONLY | O_CREAT);

	CHECK_FOR_INTERRUPTS();
	write_back(fd, path, 0, 0, false);
	close_file(fd, path);
}

void
file_sync(const char *path)
{
	int fd = open_file(path, O_WRONLY);
	int64 size = lseek(fd, 0, SEEK_END);

	/* fsync() cannot be cancelled, so leave it little to do. */
	for (int64 offset = 0; offset + SYNC_STEP < size; offset += SYNC_STEP)
	{
		CHECK_FOR_INTERRUPTS();
		write_back(fd, path, offset, SYNC_STEP, true);
	}

	CHECK_FOR_INTERRUPTS();
	if (pg_fsync(fd) != 0)
		report_failure("fsync", path);
	close_file(fd, path);
}

void
directory_sync(const char *path)
{
	(void) fsync_fname_ext(path, true, false, ERROR);
}

/* Append the file's next bytes to contents; false at its end. */
static bool
read_more(int fd, const char *path, StringInfo contents)
{
	ssize_t length;

	CHECK_FOR_INTERRUPTS();
	enlargeStringInfo(contents, READ_STEP);
	length = read(fd, contents->data + contents->len, READ_STEP);
	if (length < 0)
		report_failure("read", path);
	contents->len += length;
	contents->data[contents->len] = '\0';
	return length > 0;
}

void
file_read(const char *path, StringInfo contents)
{
	int fd = open_file(path, O_RDONLY);

	while (read_more(fd, path, contents))
		continue;
	close_file(fd, path);
}

/* Pass the whole file to consume, a block at a time. */
void
file_read_blocks(const char *path,
				 void (*consume)(const char *data, int length))
{
	int fd = open_file(path, O_RDONLY);
	StringInfoData block;

	initStringInfo(&block);
	while (read_more(fd, path, &block))
	{
		consume(block.data, block.len);
		resetStringInfo(&block);
	}
	pfree(block.data);
	close_file(fd, path);
}

int64
file_size(const char *path)
{
	struct stat status;

	if (no_links_stat(path, &status) != 0)
		report_failure("stat", path);
	return status.st_size;
}

/*
 * The digest, in hexadecimal.  It is taken from the finished file because the
 * state of a SHA-256 cannot pass from one process to the next.
 */
char *
file_sha256(const char *path)
{
	int fd = open_file(path, O_RDONLY);
	char *hex = palloc0(PG_SHA256_DIGEST_STRING_LENGTH);
	uint8 digest[PG_CHECKSUM_MAX_LENGTH];
	pg_checksum_context context;
	StringInfoData block;
	bool failed = pg_checksum_init(&context, CHECKSUM_TYPE_SHA256) < 0;

	initStringInfo(&block);
	while (!failed && read_more(fd, path, &block))
	{
		failed =
			pg_checksum_update(&context, (uint8 *) block.data, block.len) < 0;
		resetStringInfo(&block);
	}
	if (failed || pg_checksum_final(&context, digest) < 0)
		elog(ERROR, "could not compute the checksum of file \"%s\"", path);

	pfree(block.data);
	close_file(fd, path);
	hex_encode((char *) digest, PG_SHA256_DIGEST_LENGTH, hex);
	return hex;
}
