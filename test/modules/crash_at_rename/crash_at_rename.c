/*
 * crash_at_rename.c
 *	  A library for LD_PRELOAD that kills an export between two of its renames.
 *
 * CRASH_AT_RENAME names a file.  While that exists, a process may call
 * renameat() as many times as the file has bytes.  The server itself calls
 * only rename().
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

__attribute__((visibility("default"))) int
renameat(int from_directory, const char *from, int to_directory,
		 const char *to)
{
	static off_t made = 0;
	const char *limit = getenv("CRASH_AT_RENAME");
	struct stat status;

	if (limit != NULL && stat(limit, &status) == 0 && made++ == status.st_size)
		(void) raise(SIGKILL);
	return renameat2(from_directory, from, to_directory, to, 0);
}
