/*
 * file_set.c
 *	  The files that a path stands for, and opening one of them.
 *
 * Each file is confined on its own, since a name that a pattern or a manifest
 * gives may be a symbolic link.  A file is opened again by whoever reads it,
 * and must be the one that was listed, unchanged, from then to its end.
 */
#include "postgres.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "catalog/pg_authid.h"
#include "common/string.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "format/file_set.h"
#include "format/no_links.h"
#include "format/path.h"

#define CHECKSUM_BLOCK_BYTES (256 * 1024)

static const PathRule import_rule = {"import", "import from",
									 ROLE_PG_READ_SERVER_FILES,
									 "starload.import_directory"};

static const struct
{
	const char *ending;
	ReadFormat format;
} endings[] = {{".tsv", READ_TSV},	   {".tab", READ_TSV},
			   {".jsonl", READ_JSONL}, {".ndjson", READ_JSONL},
			   {".json", READ_JSONL},  {".parquet", READ_PARQUET}};

static const ReaderOpen readers[] = {
	[READ_CSV] = csv_reader_open,		  [READ_TSV] = csv_reader_open,
	[READ_TEXT] = csv_reader_open,		  [READ_JSONL] = jsonl_reader_open,
	[READ_PARQUET] = parquet_reader_open,
};

/* Check that the caller may read path, and return its real directory. */
char *
input_directory(const char *path)
{
	ServerPath resolved;

	path_resolve(&resolved, path, &import_rule);
	return pstrdup(resolved.directory);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static List *
read_matching(DIR *listing, const char *directory, const char *pattern)
{
	const struct dirent *entry;
	List *names = NIL;

	while ((entry = ReadDir(listing, directory)) != NULL &&
		   list_length(names) <= MAX_INPUT_FILES)
	{
		struct stat status;

		CHECK_FOR_INTERRUPTS();
		if (fnmatch(pattern, entry->d_name, FNM_PERIOD) == 0 &&
			!(fstatat(dirfd(listing), entry->d_name, &status,
					  AT_SYMLINK_NOFOLLOW) == 0 &&
			  S_ISDIR(status.st_mode)))
			names = lappend(names, pstrdup(entry->d_name));
	}
	return names;
}

/* Only * and ? are special, and neither matches the dot of a hidden file. */
static List *
matching_names(const char *directory, const char *pattern)
{
	StringInfo escaped = makeStringInfo();
	List *volatile names = NIL;
	DIR *listing;

	for (; *pattern != '\0'; pattern++)
		appendStringInfo(escaped, strchr("[\\", *pattern) ? "\\%c" : "%c",
						 *pattern);
	listing = no_links_opendir(directory);
	PG_TRY();
	{
		names = read_matching(listing, directory, escaped->data);
	}
	PG_FINALLY();
	{
		if (listing != NULL)
			closedir(listing);
	}
	PG_END_TRY();
	if (list_length(names) > MAX_INPUT_FILES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("more than %d files in \"%s\" match", MAX_INPUT_FILES,
				   directory),
			errhint("Load them in several calls, with narrower patterns."));
	list_sort(names, compare_names);
	return names;
}

/* The names of the files in a directory that the caller may read, in order. */
List *
directory_names(const char *directory)
{
	return matching_names(input_directory(psprintf("%s/*", directory)), "*");
}

/* directory is the result of input_directory(). */
InputFiles *
file_set_of_names(const char *directory, List *names,
				  const ReadOptions *options)
{
	InputFiles *set = palloc0(file_set_size(list_length(names)));

	set->follows_links = has_privs_of_role(GetUserId(), import_rule.role);
	strlcpy(set->directory, directory, MAXPGPATH);
	set->options = *options;
	foreach_ptr(const char, name, names)
	{
		InputFile *file = &set->files[set->nfiles++];
		char *path = psprintf("%s/%s", directory, name);
		ServerPath resolved;
		struct stat status;

		CHECK_FOR_INTERRUPTS();
		path_resolve(&resolved, path, &import_rule);

		/* The name may have become a link since it was checked. */
		if ((set->follows_links ? no_links_stat(path, &status) :
								  no_links_lstat(path, &status)) != 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not access file \"%s\": %m", path),
					errhint("The file must be on the database server."));
		if (!S_ISREG(status.st_mode))
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("\"%s\" is not a regular file", path));
		strlcpy(file->name, name, sizeof(file->name));
		file->size = status.st_size;
		file->device = status.st_dev;
		file->inode = status.st_ino;
		file->modified = status.st_mtim;
		file->rows = -1;
		set->bytes += file->size;
		pfree(path);
	}
	return set;
}

/* One file, or those that match.  What describes an export never matches. */
InputFiles *
file_set_of_pattern(const char *path, const ReadOptions *options)
{
	char *directory = input_directory(path);
	const char *pattern = strrchr(path, '/') + 1;
	List *names = NIL;

	if (strpbrk(pattern, "*?") == NULL)
		return file_set_of_names(directory, list_make1(pstrdup(pattern)),
								 options);

	foreach_ptr(char, name, matching_names(directory, pattern))
		if (!pg_str_endswith(name, ".manifest.json") &&
			!pg_str_endswith(name, ".sha256"))
			names = lappend(names, name);
	if (names == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
				errmsg("no file matches \"%s\"", path),
				errhint("The files must be on the database server."));
	return file_set_of_names(directory, names, options);
}

/* The set's options, with what one file's ending adds. */
ReadOptions
file_set_options(const InputFiles *set, int number)
{
	ReadOptions options = set->options;
	char name[sizeof(set->files[0].name)];
	const char *ending;

	if (options.exact)
		return options;
	strlcpy(name, set->files[number].name, sizeof(name));
	options.compression = path_compression(name);
	if (options.compression != COMPRESSION_NONE)
		*strrchr(name, '.') = '\0';
	if (options.format != READ_BY_ENDING)
		return options;

	options.format = READ_CSV;
	ending = strrchr(name, '.');
	for (int i = 0; ending != NULL && i < lengthof(endings); i++)
		if (pg_strcasecmp(ending, endings[i].ending) == 0)
			options.format = endings[i].format;
	return options;
}

static void
require_unchanged(const OpenFile *file)
{
	struct stat status;

	if (fstat(file->input.descriptor, &status) != 0 ||
		status.st_dev != file->listed->device ||
		status.st_ino != file->listed->inode ||
		status.st_size != file->listed->size ||
		status.st_mtim.tv_sec != file->listed->modified.tv_sec ||
		status.st_mtim.tv_nsec != file->listed->modified.tv_nsec)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("file \"%s\" changed while it was read", file->input.path),
			errhint("Run the call again once the file is complete."));
}

/* names must last until the file is closed. */
OpenFile *
input_file_open(const InputFiles *set, int number, List *names)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload input file", ALLOCSET_DEFAULT_SIZES);
	OpenFile *file = MemoryContextAllocZero(context, sizeof(OpenFile));
	const InputFile *listed = &set->files[number];
	char *path = path_join(MemoryContextAlloc(context, MAXPGPATH),
						   set->directory, listed->name);
	int flags = O_RDONLY | O_NONBLOCK | (set->follows_links ? 0 : O_NOFOLLOW);

	file->context = context;
	file->listed = listed;
	file->input =
		(ReaderInput){path, no_links_open_transient(path, flags, 0),
					  listed->size, file_set_options(set, number), names};
	if (file->input.descriptor < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\": %m", path),
				errhint("The server's account must be able to read it."));
	require_unchanged(file);
	return file;
}

/* Make the file's reader, which learns its columns. */
FileReader *
input_file_begin(OpenFile *file)
{
	ReadFormat format = file->input.options.format;
	MemoryContext previous = MemoryContextSwitchTo(file->context);

	file->reader = readers[format](&file->input);
	MemoryContextSwitchTo(previous);
	return file->reader;
}

/* Compare the file's checksum with its manifest's. */
void
input_file_verify(const OpenFile *file, pg_checksum_type type)
{
	const ReaderInput *input = &file->input;
	char *block = palloc(CHECKSUM_BLOCK_BYTES);
	uint8 digest[PG_CHECKSUM_MAX_LENGTH];
	char hex[PG_SHA256_DIGEST_STRING_LENGTH] = "";
	pg_checksum_context context;
	bool failed = pg_checksum_init(&context, type) < 0;
	uint32 crc;

	for (int64 at = 0; !failed && at < input->size; at += CHECKSUM_BLOCK_BYTES)
	{
		int64 length = Min(input->size - at, CHECKSUM_BLOCK_BYTES);

		CHECK_FOR_INTERRUPTS();
		reader_read_at(input, block, length, at);
		failed = pg_checksum_update(&context, (uint8 *) block, length) < 0;
	}
	if (failed || pg_checksum_final(&context, digest) < 0)
		elog(ERROR, "could not compute the checksum of file \"%s\"",
			 input->path);
	pfree(block);

	memcpy(&crc, digest, sizeof(crc));
	if (type == CHECKSUM_TYPE_CRC32C)
		snprintf(hex, sizeof(hex), "%08x", crc);
	else
		hex_encode((char *) digest, PG_SHA256_DIGEST_LENGTH, hex);
	if (strcmp(hex, file->listed->digest) != 0)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("file \"%s\" does not have its manifest's checksum",
				   input->path),
			errhint(
				"Fetch the file again. To load a file that was edited, name it instead of the manifest."));
}

void
input_file_close(OpenFile *file)
{
	require_unchanged(file);
	CloseTransientFile(file->input.descriptor);
	MemoryContextDelete(file->context);
}
