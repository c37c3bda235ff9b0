/*
 * file_set.h
 *	  The files that a path stands for, and opening one of them.
 */
#ifndef STARLOAD_FORMAT_FILE_SET_H
#define STARLOAD_FORMAT_FILE_SET_H

#include "common/checksum_helper.h"

#include "format/reader.h"

#define MAX_INPUT_FILES 100000

/* A file as it was when it was listed.  It holds no pointer. */
typedef struct InputFile
{
	char name[256];
	int64 size;
	uint64 device;
	uint64 inode;
	struct timespec modified;
	int64 rows; /* by the manifest, or -1 */
	char digest[PG_SHA256_DIGEST_STRING_LENGTH];
} InputFile;

/* Nor does this, so workers get a copy of file_set_size() bytes. */
typedef struct InputFiles
{
	char directory[MAXPGPATH];
	bool follows_links; /* may a file be a symbolic link? */
	ReadOptions options;
	pg_checksum_type checksum;
	int64 bytes;
	int nfiles;
	InputFile files[FLEXIBLE_ARRAY_MEMBER];
} InputFiles;

/* A file that is being read.  Its reader is in context. */
typedef struct OpenFile
{
	const InputFile *listed;
	ReaderInput input;
	FileReader *reader;
	MemoryContext context;
} OpenFile;

static inline Size
file_set_size(int nfiles)
{
	return offsetof(InputFiles, files) + sizeof(InputFile) * nfiles;
}

extern char *input_directory(const char *path);
extern List *directory_names(const char *directory);
extern InputFiles *file_set_of_names(const char *directory, List *names,
									 const ReadOptions *options);
extern InputFiles *file_set_of_pattern(const char *path,
									   const ReadOptions *options);
extern ReadOptions file_set_options(const InputFiles *set, int number);

extern OpenFile *input_file_open(const InputFiles *set, int number,
								 List *names);
extern FileReader *input_file_begin(OpenFile *file);
extern void input_file_verify(const OpenFile *file, pg_checksum_type type);
extern void input_file_close(OpenFile *file);

#endif /* STARLOAD_FORMAT_FILE_SET_H */
