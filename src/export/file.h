/*
 * file.h
 *	  Writing, syncing and reading back one file of an export.
 */
#ifndef STARLOAD_EXPORT_FILE_H
#define STARLOAD_EXPORT_FILE_H

#include "lib/stringinfo.h"

extern void file_write(const char *path, int64 offset, const char *data,
					   Size length);
extern void file_start_sync(const char *path);
extern void file_sync(const char *path);
extern void directory_sync(const char *path);
extern void file_read(const char *path, StringInfo contents);
extern char *file_sha256(const char *path);

#endif /* STARLOAD_EXPORT_FILE_H */
