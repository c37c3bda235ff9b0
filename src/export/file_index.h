/*
 * file_index.h
 *	  Keeping what each file's index will say, until the file is complete.
 */
#ifndef STARLOAD_EXPORT_FILE_INDEX_H
#define STARLOAD_EXPORT_FILE_INDEX_H

#include "storage/fd.h"

/* One process's end of the temporary file that holds all entries. */
typedef struct IndexStore
{
	File file;
	int entry_size;
} IndexStore;

/* Where an entry is in the store, and what it describes. */
typedef struct IndexLink
{
	int64 number;	/* in the store, from 0 */
	int64 previous; /* the number of the file's entry before, if any */
	int64 offset;	/* of the piece in its file */
} IndexLink;

extern IndexStore index_store_create(int entry_size, char *path);
extern IndexStore index_store_attach(int entry_size, const char *path);
extern void index_store_put(IndexStore store, IndexLink link,
							const void *entry);
extern IndexLink *index_store_links(IndexStore store, int64 last, int count);
extern void index_store_get(IndexStore store, int64 number, void *entry);

#endif /* STARLOAD_EXPORT_FILE_INDEX_H */
