/*
 * directory.c
 *	  A directory of the server as an export's destination.
 *
 * A set is built in a hidden directory, its stage, and then published.
 * The stage of /data/sales.csv is /data/.sales.csv.starload.  It holds
 *
 *	lock	flock()ed by the export that owns the stage, in whatever database
 *			or cluster; the kernel lets go of it when the process dies
 *	new.N	member N of the new set (see file.h), until it is moved out
 *	old.N	member N of the set that is being replaced, once it is moved in
 *
 * Publishing moves the old members in, manifest first, and then the new ones
 * out, in ascending order and manifest last.  So a manifest stands only beside
 * a whole set, and the stage always tells how far things got: while it holds
 * the new manifest, the moves can and must be undone.  clear_stage() does
 * that, after an error as well as for the next export after a crash, and may
 * itself be interrupted at any point.
 */
#include "postgres.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "export/directory.h"
#include "export/manifest.h"

#define LOCK_NAME "lock"
#define OLD_PREFIX "old."

typedef struct ExportStage
{
	Destination base; /* its address is directory; a worker has only this */
	char directory[MAXPGPATH];
	ExportSet old;
	int lock; /* descriptor of the lock file, or -1 */
	ResourceOwner owner;
	dlist_node link;
} ExportStage;

/* A source query can itself call export, so several may be open. */
static dlist_head open_stages = DLIST_STATIC_INIT(open_stages);

static char *
stage_member(const char *directory, int member, char result[MAXPGPATH])
{
	snprintf(result, MAXPGPATH, "%s/new.%d", directory, member);
	return result;
}

static char *
old_member(const ExportStage *stage, int member, char result[MAXPGPATH])
{
	snprintf(result, MAXPGPATH, "%s/" OLD_PREFIX "%d", stage->directory,
			 member);
	return result;
}

static bool
exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

static bool
is_staged(const ExportStage *stage, int member)
{
	char path[MAXPGPATH];

	return exists(stage_member(stage->directory, member, path));
}

/* Rename a file, if it is there. */
static bool
move(const char *from, const char *to, int elevel)
{
	if (rename(from, to) == 0 || errno == ENOENT)
		return true;
	ereport(elevel, errcode_for_file_access(),
			errmsg("could not rename file \"%s\" to \"%s\": %m", from, to));
	return false;
}

static bool
withdraw_new(const ExportStage *stage, int member, int elevel)
{
	char from[MAXPGPATH];
	char to[MAXPGPATH];

	return move(path_member(&stage->base.path, member, from),
				stage_member(stage->directory, member, to), elevel);
}

static bool
restore_old(const ExportStage *stage, int member, int elevel)
{
	char from[MAXPGPATH];
	char to[MAXPGPATH];

	return move(old_member(stage, member, from),
				path_member(&stage->base.path, member, to), elevel);
}

static bool
restore_unless_manifest(const ExportStage *stage, const char *entry,
						int elevel)
{
	int member;

	return sscanf(entry, OLD_PREFIX "%d", &member) != 1 ||
		   member == MEMBER_MANIFEST || restore_old(stage, member, elevel);
}

static bool
remove_file(const char *path, int elevel)
{
	if (unlink(path) == 0 || errno == ENOENT)
		return true;
	ereport(elevel, errcode_for_file_access(),
			errmsg("could not remove file \"%s\": %m", path));
	return false;
}

static bool
remove_unless_lock(const ExportStage *stage, const char *entry, int elevel)
{
	char path[MAXPGPATH];

	return strcmp(entry, LOCK_NAME) == 0 ||
		   remove_file(path_join(path, stage->directory, entry), elevel);
}

static bool
for_each_entry(const ExportStage *stage,
			   bool (*action)(const ExportStage *, const char *, int),
			   int elevel)
{
	DIR *directory = AllocateDir(stage->directory);
	struct dirent *entry;
	bool done = directory != NULL;

	while ((entry = ReadDirExtended(directory, stage->directory, elevel)))
		if (entry->d_name[0] != '.' && !action(stage, entry->d_name, elevel))
			done = false;
	FreeDir(directory);
	return done;
}

/* Put back whatever an unfinished publish_set() has moved. */
static bool
undo_moves(const ExportStage *stage, int elevel)
{
	int member = 1;

	while (member <= EXPORT_MAX_FILES + 1 && !is_staged(stage, member))
		member++;
	if (member > EXPORT_MAX_FILES + 1)
		return true; /* someone else has emptied the stage */

	while (--member >= MEMBER_SUMS)
		if (!is_staged(stage, member) && !withdraw_new(stage, member, elevel))
			return false;

	return for_each_entry(stage, restore_unless_manifest, elevel) &&
		   fsync_fname_ext(stage->base.path.directory, true, false, elevel) ==
			   0 &&
		   restore_old(stage, MEMBER_MANIFEST, elevel);
}

/* Empty the stage.  If that fails, what is left is for the next export. */
static bool
clear_stage(const ExportStage *stage, int elevel)
{
	char manifest[MAXPGPATH];

	stage_member(stage->directory, MEMBER_MANIFEST, manifest);
	if (exists(manifest) &&
		!(undo_moves(stage, elevel) && remove_file(manifest, elevel)))
		return false;
	return for_each_entry(stage, remove_unless_lock, elevel);
}

/* Remove the stage and free it.  This never throws an error. */
static void
stage_close(ExportStage *stage)
{
	char lock[MAXPGPATH];

	HOLD_INTERRUPTS();
	dlist_delete(&stage->link);
	if (stage->lock >= 0)
	{
		if (clear_stage(stage, WARNING))
			remove_file(path_join(lock, stage->directory, LOCK_NAME), WARNING);
		close(stage->lock);
	}

	/* This rightly fails if another export has moved in. */
	(void) rmdir(stage->directory);
	pfree(stage);
	RESUME_INTERRUPTS();
}

/*
 * An abort ends the parallel workers before it releases resources, so none of
 * them can add a file behind our back.  It also runs when the session is
 * terminated, which PG_CATCH() does not.
 */
static void
close_abandoned_stages(ResourceReleasePhase phase, bool commit, bool top_level,
					   void *arg)
{
	dlist_mutable_iter iter;

	if (phase != RESOURCE_RELEASE_AFTER_LOCKS)
		return;
	dlist_foreach_modify(iter, &open_stages)
	{
		ExportStage *stage = dlist_container(ExportStage, link, iter.cur);

		if (stage->owner == CurrentResourceOwner)
			stage_close(stage);
	}
}

/* Only a directory of our own account is trusted to say what to move. */
static void
make_directory(const ExportStage *stage)
{
	struct stat status;

	if (mkdir(stage->directory, S_IRWXU) == 0)
		return;
	if (errno != EEXIST)
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not write to directory \"%s\": %m",
				   stage->base.path.directory),
			errhint(
				"The server's account needs the right to write there, and free space."));

	if (lstat(stage->directory, &status) == 0 &&
		(!S_ISDIR(status.st_mode) || status.st_uid != geteuid()))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_FILE),
				errmsg("\"%s\" is in the way of the export", stage->directory),
				errdetail("It is not a directory of the server's account."),
				errhint("Remove it, or export to another path."));
}

/* False if the stage's last owner removed it while we were getting in. */
static bool
take_lock(ExportStage *stage)
{
	char path[MAXPGPATH];
	struct stat locked;
	struct stat current;
	int fd = BasicOpenFile(path_join(path, stage->directory, LOCK_NAME),
						   O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC);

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
						   stage->base.path.directory, stage->base.path.name),
					errhint("Wait for it to end, or export to another path."));
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not lock file \"%s\": %m", path));
	}

	if (fstat(fd, &locked) != 0 || lstat(path, &current) != 0 ||
		locked.st_ino != current.st_ino)
	{
		close(fd);
		return false;
	}
	stage->lock = fd;
	return true;
}

static int
first_member(ExportSet set)
{
	return set.has_sums ? MEMBER_SUMS : 1;
}

static void
retire_old(const ExportStage *stage, int member)
{
	char from[MAXPGPATH];
	char to[MAXPGPATH];

	CHECK_FOR_INTERRUPTS();
	move(path_member(&stage->base.path, member, from),
		 old_member(stage, member, to), ERROR);
}

static void
publish_new(const ExportStage *stage, int member)
{
	char from[MAXPGPATH];
	char to[MAXPGPATH];

	CHECK_FOR_INTERRUPTS();
	if (exists(path_member(&stage->base.path, member, to)))
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_FILE),
				errmsg("file \"%s\" already exists", to),
				errdetail("It belongs to no earlier export to this path."),
				errhint("Move it away, or export to another path."));
	if (rename(stage_member(stage->directory, member, from), to) != 0)
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not rename file \"%s\" to \"%s\": %m", from, to));
}

/*
 * Make the staged set durable.  MEMBER_SUMS is staged even if the set has
 * none.  Nothing is written between the syncs, so that on a journaling file
 * system they share one commit.
 */
static void
sync_set(Destination *self, ExportSet set, Progress *progress)
{
	char path[MAXPGPATH];

	/* One file more than the set has marks its end for undo_moves(). */
	file_write(stage_member(self->address, set.files + 1, path), 0, NULL, 0);

	for (int member = first_member(set); member <= set.files; member++)
	{
		file_sync(stage_member(self->address, member, path));
		progress_advance(progress, 0);
	}
	file_sync(stage_member(self->address, MEMBER_MANIFEST, path));
}

/*
 * Move the synced set into place, in exchange for the old one.  After a power
 * failure, each step must be on disk if any part of the next one is.
 */
static void
publish_set(Destination *self, ExportSet set)
{
	ExportStage *stage = (ExportStage *) self;
	ExportSet old = stage->old;

	if (old.files > 0)
	{
		directory_sync(stage->directory);
		retire_old(stage, MEMBER_MANIFEST);
		directory_sync(stage->base.path.directory);
		for (int member = first_member(old); member <= old.files; member++)
			retire_old(stage, member);
	}

	for (int member = first_member(set); member <= set.files; member++)
		publish_new(stage, member);
	directory_sync(stage->base.path.directory);
	publish_new(stage, MEMBER_MANIFEST);

	if (fsync_fname_ext(stage->base.path.directory, true, false, LOG) != 0)
	{
		int cause = errno;

		withdraw_new(stage, MEMBER_MANIFEST, WARNING);
		errno = cause;
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not fsync directory \"%s\": %m",
					   stage->base.path.directory));
	}
	stage_close(stage);
}

static void
write_member(Destination *self, int member, int64 offset, const char *data,
			 Size length)
{
	char path[MAXPGPATH];

	file_write(stage_member(self->address, member, path), offset, data,
			   length);
}

static void
flush_member(Destination *self, int member)
{
	char path[MAXPGPATH];

	file_start_sync(stage_member(self->address, member, path));
}

static char *
digest_member(Destination *self, int member)
{
	char path[MAXPGPATH];

	return file_sha256(stage_member(self->address, member, path));
}

/* A worker's end of the destination with this address. */
Destination *
directory_attach(const char *address)
{
	Destination *destination = palloc(sizeof(Destination));

	*destination = (Destination){.address = address,
								 write_member,
								 flush_member,
								 digest_member,
								 sync_set,
								 publish_set};
	return destination;
}

/*
 * Get the path's stage for ourselves, and clear away what a crashed export
 * left there.  An abort closes the stage.
 */
Destination *
directory_open(const ServerPath *path, bool replace)
{
	static bool registered = false;
	ExportStage *stage;

	if (!registered)
		RegisterResourceReleaseCallback(close_abandoned_stages, NULL);
	registered = true;

	stage = MemoryContextAlloc(TopMemoryContext, sizeof(ExportStage));
	stage->base = *directory_attach(stage->directory);
	stage->base.path = *path;
	snprintf(stage->directory, MAXPGPATH, "%s/.%s.starload", path->directory,
			 path->name);
	stage->lock = -1;
	stage->owner = CurrentResourceOwner;
	dlist_push_head(&open_stages, &stage->link);

	do
	{
		CHECK_FOR_INTERRUPTS();
		make_directory(stage);
	} while (!take_lock(stage));

	clear_stage(stage, ERROR);
	stage->old = find_old_set(path, replace);
	return &stage->base;
}
