/*
 * stage_lock.c
 *	  Keeping other exports out of a set's hidden directory.
 *
 * The directory has a file that its owner locks with flock(), in whatever
 * database or cluster.  The kernel lets go of it when the process dies.
 *
 * A call may have more sets than a process may have open files.  So the lock
 * files of its later sets become hard links to that of the first.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"

#include "export/stage_lock.h"
#include "format/no_links.h"

/* Only a directory of our own account is trusted to say what to move. */
static void
make_directory(const char *directory, const ServerPath *set)
{
	struct stat status;

	if (no_links_mkdir(directory, S_IRWXU) == 0)
		return;
	if (errno != EEXIST)
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not write to directory \"%s\": %m", set->directory),
			errhint(
				"The server's account needs the right to write there, and free space."));

	if (no_links_lstat(directory, &status) == 0 &&
		(!S_ISDIR(status.st_mode) || status.st_uid != geteuid()))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_FILE),
				errmsg("\"%s\" is in the way of the export", directory),
				errdetail("It is not a directory of the server's account."),
				errhint("Remove it, or export to another path."));
}

static bool
is_file(int fd, const char *path)
{
	struct stat opened;
	struct stat named;

	return fstat(fd, &opened) == 0 && no_links_lstat(path, &named) == 0 &&
		   opened.st_ino == named.st_ino;
}

/* False if the stage's last owner removed it while we were getting in. */
static bool
take_lock(StageLock *lock, const ServerPath *set)
{
	char path[MAXPGPATH];
	int fd = no_links_open(path_join(path, lock->directory, LOCK_NAME),
						   O_RDWR | O_CREAT | O_NOFOLLOW, S_IRUSR | S_IWUSR);

	if (fd < 0 && errno == ENOENT)
		return false;
	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
	{
		int cause = errno;

		if (fd >= 0)
			close(fd);
		errno = cause;
		if (cause == EWOULDBLOCK)
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("another export to \"%s/%s\" is running",
						   set->directory, set->name),
					errhint("Wait for it to end, or export to another path."));
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not lock file \"%s\": %m", path));
	}

	if (!is_file(fd, path))
	{
		close(fd);
		return false;
	}
	lock->descriptor = fd;
	return true;
}

/* Where the file system has no hard links, the lock stays as it is. */
static void
share_lock(StageLock *lock, const char *path, const StageLock *first)
{
	char shared[MAXPGPATH];
	char next[MAXPGPATH];

	path_join(shared, first->directory, LOCK_NAME);
	path_join(next, lock->directory, "next." LOCK_NAME);
	if (no_links_link(shared, next) != 0 || no_links_rename(next, path) != 0)
		return;
	close(lock->descriptor);
	lock->descriptor = -1;
}

/* Make the directory and lock it.  first is NULL for a call's first set. */
void
stage_lock(StageLock *lock, const ServerPath *set, const StageLock *first)
{
	char path[MAXPGPATH];

	path_join(path, lock->directory, LOCK_NAME);
	while (!lock->held)
	{
		CHECK_FOR_INTERRUPTS();
		make_directory(lock->directory, set);

		/* A crash may have left the two linked already. */
		lock->held = (first != NULL && is_file(first->descriptor, path)) ||
					 take_lock(lock, set);
	}
	if (first != NULL && lock->descriptor >= 0)
		share_lock(lock, path, first);
}
