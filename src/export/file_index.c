/*
 * file_index.c
 *	  Keeping what each file's index will say, until the file is complete.
 *
 * A format such as Parquet ends a file with an entry for each of its pieces.
 * Those are made by any process and grow with the export, so they wait in one
 * temporary file, which the caller owns and workers open by its name.  All are
 * of one size, and each is linked to the entry before it in its own file.
 */
#include "postgres.h"

#include <fcntl.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "export/file_index.h"

/* Sets path, of MAXPGPATH bytes.  Closing the file or an abort removes it. */
IndexStore
index_store_create(int entry_size, char *path)
{
	IndexStore store = {.entry_size = entry_size};

	PrepareTempTablespaces();
	store.file = OpenTemporaryFile(false);
	strlcpy(path, FilePathName(store.file), MAXPGPATH);
	return store;
}

/* For a worker, whose exit closes the file. */
IndexStore
index_store_attach(int entry_size, const char *path)
{
	IndexStore store = {PathNameOpenFile(path, O_RDWR | PG_BINARY),
						entry_size};

	if (store.file < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open temporary file \"%s\": %m", path));
	return store;
}

static off_t
place_of(IndexStore store, int64 number)
{
	return number * (off_t) (sizeof(IndexLink) + store.entry_size);
}

static void
write_at(IndexStore store, const void *data, int length, off_t place)
{
	errno = 0;
	if (FileWrite(store.file, (char *) data, length, place,
				  WAIT_EVENT_BUFFILE_WRITE) == length)
		return;
	if (errno == 0)
		errno = ENOSPC;
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not write to temporary file \"%s\": %m",
				   FilePathName(store.file)));
}

static void
read_at(IndexStore store, void *data, int length, off_t place)
{
	CHECK_FOR_INTERRUPTS();
	errno = EIO;
	if (FileRead(store.file, data, length, place, WAIT_EVENT_BUFFILE_READ) !=
		length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from temporary file \"%s\": %m",
					   FilePathName(store.file)));
}

void
index_store_put(IndexStore store, IndexLink link, const void *entry)
{
	off_t place = place_of(store, link.number);

	write_at(store, &link, sizeof(link), place);
	write_at(store, entry, store.entry_size, place + (off_t) sizeof(link));
}

/* A file's links in order, given how many it has and the last one's number. */
IndexLink *
index_store_links(IndexStore store, int64 last, int count)
{
	IndexLink *links = palloc(count * sizeof(IndexLink));

	for (int i = count - 1; i >= 0; i--)
	{
		read_at(store, &links[i], sizeof(IndexLink), place_of(store, last));
		last = links[i].previous;
	}
	return links;
}

void
index_store_get(IndexStore store, int64 number, void *entry)
{
	read_at(store, entry, store.entry_size,
			place_of(store, number) + (off_t) sizeof(IndexLink));
}
