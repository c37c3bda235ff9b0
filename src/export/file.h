/*
 * file.h
 *	  Naming, writing, syncing and reading back one file of an export.
 */
#ifndef STARLOAD_EXPORT_FILE_H
#define STARLOAD_EXPORT_FILE_H

#include "format/path.h"

#define EXPORT_MAX_FILES 100000

/* A set's files are numbered from 1; these stand for its other members. */
#define MEMBER_MANIFEST (-1)
#define MEMBER_SUMS 0

/* Which members a set has, beside its manifest. */
typedef struct ExportSet
{
	int files; /* 0 if there is no set */
	bool has_sums;
} ExportSet;

static inline int
first_member(ExportSet set)
{
	return set.has_sums ? MEMBER_SUMS : 1;
}

extern char *path_member_name(const ServerPath *path, int member,
							  char name[MAXPGPATH]);
extern char *path_member(const ServerPath *path, int member,
						 char result[MAXPGPATH]);
extern void file_write(const char *path, int64 offset, const char *data,
					   Size length, bool will_sync);
extern void file_start_sync(const char *path);
extern void file_sync(const char *path);
extern void directory_sync(const char *path);
extern void file_read(const char *path, StringInfo contents);
extern void file_read_blocks(const char *path,
							 void (*consume)(const char *data, int length));
extern int64 file_size(const char *path);
extern char *file_sha256(const char *path);

#endif /* STARLOAD_EXPORT_FILE_H */
