/*
 * crash_at_rename.c
 *	  A library for LD_PRELOAD that kills an export between two of its renames.
 *
 * CRASH_AT_RENAME names a file.  While that exists, a process may make as many
 * renames in an export's hidden directories as the file has bytes.
 */
#include "c.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

PGDLLEXPORT int
rename(const char *from, const char *to)
{
	static off_t made = 0;
	const char *limit = getenv("CRASH_AT_RENAME");
	struct stat status;

	if (limit != NULL && stat(limit, &status) == 0 &&
		(strstr(from, ".starload/") || strstr(to, ".starload/")) &&
		made++ == status.st_size)
		(void) raise(SIGKILL);
	return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
