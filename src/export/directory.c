/*
 * directory.c
 *	  A directory of the server as an export's destination.
 *
 * A set is built in a hidden directory, its stage, and then published.
 * The stage of /data/sales.csv is /data/.sales.csv.starload.  It holds
 *
 *	lock	held by the export that owns the stage (see stage_lock.c)
 *	new.N	member N of the new set (see file.h), until it is moved out
 *	old.N	member N of the set that is being replaced, once it is moved in
 *
 * Publishing moves the old members in, manifest first, and then the new ones
 * out, in ascending order and manifest last.  So a manifest stands only beside
 * a whole set, and the stage always tells how far things got: while it holds
 * the new manifest, the moves can and must be undone.  clear_stage() does
 * that, after an error as well as for the next export after a crash, and may
 * itself be interrupted at any point.
 *
 * The sets of one call take each step together, so that not even a crash
 * leaves one's new manifest beside another's old one.
 */
#include "postgres.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "base/compat.h"
#include "export/directory.h"
#include "export/manifest.h"
#include "export/stage_lock.h"
#include "format/no_links.h"

#define OLD_PREFIX "old."

typedef struct ExportStage
{
	Destination base; /* its address is directory; a worker has only this */
	char directory[MAXPGPATH];
	ExportSet old;
	StageLock lock;
	bool unconfirmed; /* is the manifest out, while the call may still fail? */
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

	return no_links_lstat(path, &status) == 0;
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
	if (no_links_rename(from, to) == 0 || errno == ENOENT)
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
	if (no_links_unlink(path) == 0 || errno == ENOENT)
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
	DIR *directory = no_links_opendir(stage->directory);
	volatile bool done = directory != NULL;

	PG_TRY();
	{
		const struct dirent *entry;

		while ((entry = ReadDirExtended(directory, stage->directory, elevel)))
			if (entry->d_name[0] != '.' &&
				!action(stage, entry->d_name, elevel))
				done = false;
	}
	PG_FINALLY();
	{
		if (directory != NULL)
			closedir(directory);
	}
	PG_END_TRY();
	return done;
}

/* Put back whatever an unfinished publish_sets() has moved. */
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
	if (stage->unconfirmed)
		withdraw_new(stage, MEMBER_MANIFEST, WARNING);
	if (stage->lock.held && clear_stage(stage, WARNING))
		remove_file(path_join(lock, stage->directory, LOCK_NAME), WARNING);
	if (stage->lock.descriptor >= 0)
		close(stage->lock.descriptor);

	/* This rightly fails if another export has moved in. */
	(void) no_links_rmdir(stage->directory);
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
	require_no_file(path_member(&stage->base.path, member, to));
	if (no_links_rename(stage_member(stage->directory, member, from), to) != 0)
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
sync_set(Destination *self, Progress *progress)
{
	ExportSet set = self->set;
	char path[MAXPGPATH];

	/* One file more than the set has marks its end for undo_moves(). */
	file_write(stage_member(self->address, set.files + 1, path), 0, NULL, 0,
			   true);

	for (int member = first_member(set); member <= set.files; member++)
	{
		file_sync(stage_member(self->address, member, path));
		progress_advance(progress, 0);
	}
	file_sync(stage_member(self->address, MEMBER_MANIFEST, path));
}

static void
retire_manifests(List *stages, const char *directory)
{
	bool any = false;

	foreach_ptr(ExportStage, stage, stages)
	{
		if (stage->old.files == 0)
			continue;
		directory_sync(stage->directory);
		retire_old(stage, MEMBER_MANIFEST);
		any = true;
	}
	if (any)
		directory_sync(directory);
}

static void
exchange_files(const ExportStage *stage)
{
	ExportSet set = stage->base.set;

	for (int member = first_member(stage->old); member <= stage->old.files;
		 member++)
		retire_old(stage, member);
	for (int member = first_member(set); member <= set.files; member++)
		publish_new(stage, member);
}

/*
 * Move the synced sets into place, in exchange for the old ones.  After a
 * power failure, each step must be on disk if any part of the next one is.
 */
static void
publish_sets(List *stages)
{
	const char *directory = ((Destination *) linitial(stages))->path.directory;

	retire_manifests(stages, directory);
	foreach_ptr(ExportStage, stage, stages)
		exchange_files(stage);
	directory_sync(directory);
	foreach_ptr(ExportStage, stage, stages)
	{
		publish_new(stage, MEMBER_MANIFEST);
		stage->unconfirmed = true;
	}
	directory_sync(directory);

	/* The first stage goes last, since the others share its lock. */
	HOLD_INTERRUPTS();
	for (int i = list_length(stages) - 1; i >= 0; i--)
	{
		ExportStage *stage = list_nth(stages, i);

		stage->unconfirmed = false;
		stage_close(stage);
	}
	RESUME_INTERRUPTS();
}

static void
write_member(Destination *self, int member, int64 offset, const char *data,
			 Size length)
{
	char path[MAXPGPATH];

	file_write(stage_member(self->address, member, path), offset, data, length,
			   true);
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

	*destination = (Destination){.kind = DESTINATION_DIRECTORY,
								 .address = address,
								 write_member,
								 flush_member,
								 digest_member,
								 sync_set,
								 publish_sets};
	return destination;
}

/*
 * Get the path's stage for ourselves, and clear away what a crashed export
 * left there.  An abort closes the stage.  first is NULL, or the call's first
 * destination, in the same directory.
 */
Destination *
directory_open(const ServerPath *path, bool replace, Destination *first)
{
	static bool registered = false;
	ExportStage *stage;

	if (!registered)
		RegisterResourceReleaseCallback(close_abandoned_stages, NULL);
	registered = true;

	stage = MemoryContextAllocZero(TopMemoryContext, sizeof(ExportStage));
	stage->base = *directory_attach(stage->directory);
	stage->base.path = *path;
	snprintf(stage->directory, MAXPGPATH, "%s/.%s.starload", path->directory,
			 path->name);
	stage->lock = (StageLock){stage->directory, .descriptor = -1};
	stage->owner = CurrentResourceOwner;
	dlist_push_head(&open_stages, &stage->link);

	stage_lock(&stage->lock, path,
			   first ? &((ExportStage *) first)->lock : NULL);
	clear_stage(stage, ERROR);
	stage->old = find_old_set(path, replace);
	return &stage->base;
}
