/*
 * directory.c
 *	  A directory of the server as an export's destination.
 */
#include "postgres.h"

#include "export/directory.h"
#include "export/manifest.h"
#include "export/stage.h"

typedef struct Directory
{
	Destination base;	/* its address is the stage's directory */
	ExportStage *stage; /* NULL in a worker */
	ExportSet old;
} Directory;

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

static void
sync_set(Destination *self, ExportSet set, Progress *progress)
{
	stage_sync(((Directory *) self)->stage, set, progress);
}

static void
publish_set(Destination *self, ExportSet set)
{
	Directory *directory = (Directory *) self;

	stage_publish(directory->stage, set, directory->old);
	stage_close(directory->stage);
}

/* A worker's end of the destination with this address. */
Destination *
directory_attach(const char *address)
{
	Directory *directory = palloc0(sizeof(Directory));

	directory->base = (Destination){.address = address,
									write_member,
									flush_member,
									digest_member,
									sync_set,
									publish_set};
	return &directory->base;
}

Destination *
directory_open(const ServerPath *path, bool replace)
{
	ExportStage *stage = stage_open(path);
	Directory *directory = (Directory *) directory_attach(stage->directory);

	directory->base.path = *path;
	directory->stage = stage;
	directory->old = find_old_set(path, replace);
	return &directory->base;
}
