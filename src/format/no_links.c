/*
 * no_links.c
 *	  System calls on files that follow no symbolic link to a directory.
 *
 * path_resolve() checks a directory once, and gives its name without links.
 * Whoever can write above it could then put a link in its place, and lead the
 * call out of its confinement.  So each use walks down from the root, and
 * fails at a link.  A relative path is one of the server's own, in which a
 * tablespace is a link.
 *
 * Only no_links_open_transient() can raise an error, so the rest are safe
 * during an abort.
 */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "storage/fd.h"

#include "format/no_links.h"

/* Passing through a directory needs no right to list it. */
#ifdef O_PATH
#define PASS_THROUGH O_PATH
#else
#define PASS_THROUGH O_SEARCH
#endif

typedef struct Entry
{
	int directory; /* a descriptor, AT_FDCWD, or -1 if it cannot be reached */
	const char *name;
} Entry;

/* Close a directory, and pass on the outcome of a call on it. */
static int
release(int directory, int result)
{
	int cause = errno;

	if (directory >= 0)
		close(directory);
	errno = cause;
	return result;
}

static Entry
locate(const char *path)
{
	const int flags = PASS_THROUGH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int directory;
	const char *slash;

	if (!is_absolute_path(path))
		return (Entry){AT_FDCWD, path};
	directory = open("/", flags);
	for (; directory >= 0 && (slash = strchr(path, '/')); path = slash + 1)
	{
		char part[MAXPGPATH];

		snprintf(part, sizeof(part), "%.*s", (int) (slash - path), path);
		if (*part != '\0')
			directory = release(directory, openat(directory, part, flags));
	}
	return (Entry){directory, *path != '\0' ? path : "."};
}

/* Gives the result of call, which may use "at", or else -1. */
#define RETURN_AT(path, call)                                                 \
	do                                                                        \
	{                                                                         \
		Entry at = locate(path);                                              \
                                                                              \
		return at.directory == -1 ? -1 : release(at.directory, (call));       \
	} while (0)

/* The file itself may be a link, unless flags has O_NOFOLLOW. */
int
no_links_open(const char *path, int flags, mode_t mode)
{
	RETURN_AT(path, openat(at.directory, at.name, flags | O_CLOEXEC, mode));
}

/*
 * For CloseTransientFile(), and closed by an abort.  fd.c tracks only what it
 * has opened, so the file takes over the number of such a descriptor.
 */
int
no_links_open_transient(const char *path, int flags, mode_t mode)
{
	int tracked = OpenTransientFile(DEVNULL, O_RDONLY);
	int opened = tracked < 0 ? -1 : no_links_open(path, flags, mode);
	int cause;

	if (opened >= 0 && release(opened, dup2(opened, tracked)) >= 0)
		return tracked;
	cause = errno;
	if (tracked >= 0)
		(void) CloseTransientFile(tracked);
	errno = cause;
	return -1;
}

/* The caller must closedir() it, also after an error. */
DIR *
no_links_opendir(const char *path)
{
	int opened = no_links_open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
	DIR *listing = opened < 0 ? NULL : fdopendir(opened);

	if (listing == NULL)
		(void) release(opened, 0);
	return listing;
}

int
no_links_stat(const char *path, struct stat *status)
{
	RETURN_AT(path, fstatat(at.directory, at.name, status, 0));
}

int
no_links_lstat(const char *path, struct stat *status)
{
	RETURN_AT(path,
			  fstatat(at.directory, at.name, status, AT_SYMLINK_NOFOLLOW));
}

int
no_links_mkdir(const char *path, mode_t mode)
{
	RETURN_AT(path, mkdirat(at.directory, at.name, mode));
}

int
no_links_rmdir(const char *path)
{
	RETURN_AT(path, unlinkat(at.directory, at.name, AT_REMOVEDIR));
}

int
no_links_unlink(const char *path)
{
	RETURN_AT(path, unlinkat(at.directory, at.name, 0));
}

static int
rename_to(Entry from, const char *to)
{
	RETURN_AT(to, renameat(from.directory, from.name, at.directory, at.name));
}

int
no_links_rename(const char *from, const char *to)
{
	RETURN_AT(from, rename_to(at, to));
}

static int
link_to(Entry from, const char *to)
{
	RETURN_AT(to, linkat(from.directory, from.name, at.directory, at.name, 0));
}

int
no_links_link(const char *from, const char *to)
{
	RETURN_AT(from, link_to(at, to));
}
