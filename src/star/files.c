/*
 * files.c
 *	  Which files of a directory hold the rows of which table.
 *
 * A table's rows are in one file, "sales.csv", or in a numbered series,
 * "sales_0001.csv" or "sales_2009-03-26.csv".  An export's manifest stands for
 * all of them.  Any mixture of these is refused: it is most likely the same
 * rows twice, or yesterday's beside today's.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "common/string.h"

#include "base/compat.h"
#include "format/file_set.h"
#include "source/file_source.h"
#include "star/claim.h"
#include "star/files.h"

#define MANIFEST_ENDING ".manifest.json"

typedef struct StarFile
{
	const char *name;
	const char *ending; /* from the first dot */
	bool numbered;
	bool is_manifest;
	const StarTable *table;
} StarFile;

bool
source_is_directory(const char *text)
{
	struct stat status;

	return source_is_path(text) &&
		   (pg_str_endswith(text, "/") ||
			(strpbrk(strrchr(text, '/'), ".*?") == NULL &&
			 stat(text, &status) == 0 && S_ISDIR(status.st_mode)));
}

/* A stem, and what is left of it without each of the numbers that end it. */
static List *
names_in_stem(const char *stem, int length)
{
	List *names = list_make1(pnstrdup(stem, length));

	for (int at = length - 1; at > 0 && strchr("0123456789_-", stem[at]); at--)
		if (!isdigit((unsigned char) stem[at]) &&
			isdigit((unsigned char) stem[at + 1]))
			names = lappend(names, pnstrdup(stem, at));
	return names;
}

/* NULL if it belongs to no table. */
static StarFile *
claim_file(const Star *star, const char *directory, const char *name)
{
	StarFile *file = palloc(sizeof(StarFile));
	int length = (int) strcspn(name, ".");
	List *names = names_in_stem(name, length);
	char *path = psprintf("%s%s", directory, name);

	if (pg_str_endswith(name, ".sha256"))
		return NULL;
	*file = (StarFile){name, name + length, true,
					   pg_str_endswith(name, MANIFEST_ENDING),
					   star_claim_source(star, names, path)};
	if (file->table == NULL)
		return NULL;
	file->numbered = !star_claim_source(star, list_truncate(names, 1), path);
	return file;
}

static List *
files_of(const StarTable *table, List *files)
{
	List *manifests = NIL;
	List *others = NIL;

	foreach_ptr(StarFile, file, files)
	{
		if (file->table == table && file->is_manifest)
			manifests = lappend(manifests, file);
		else if (file->table == table)
			others = lappend(others, file);
	}
	return manifests ? manifests : others;
}

static void
take_files(StarTable *table, const char *directory, List *files)
{
	const StarFile *first = linitial(files);

	foreach_ptr(const StarFile, file, files)
	{
		if (file != first &&
			(file->is_manifest || !file->numbered || !first->numbered ||
			 strcmp(file->ending, first->ending) != 0))
			star_refuse_two_sources(table, first->name, file->name);
		table->files = lappend(table->files, unconstify(char *, file->name));
	}
	if (list_length(files) == 1)
	{
		table->files = NIL;
		table->load.spec->source_text =
			psprintf("%s%s", directory, first->name);
		return;
	}

	/* The pattern is for people to read; the list says which files count. */
	for (int same = (int) (first->ending - first->name);; same--)
	{
		if (strncmp(first->name, llast(table->files), same) != 0)
			continue;
		table->load.spec->source_text =
			psprintf("%s%.*s*%s", directory, same, first->name, first->ending);
		return;
	}
}

/* Set the source of each table that has files in the call's directory. */
void
star_find_files(const Star *star)
{
	const char *directory = pg_str_endswith(star->source, "/") ?
								star->source :
								psprintf("%s/", star->source);
	List *files = NIL;

	foreach_ptr(const char, name, directory_names(directory))
	{
		StarFile *file = claim_file(star, directory, name);

		if (file != NULL)
			files = lappend(files, file);
	}
	foreach_ptr(StarTable, table, star->tables)
	{
		List *own = files_of(table, files);

		if (own != NIL)
			take_files(table, directory, own);
	}
}
