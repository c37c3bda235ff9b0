/*
 * files.c
 *	  Which files of a directory hold the rows of which table.
 *
 * A table's rows are in one file, "sales.csv", or in a numbered series,
 * "sales_0001.csv" or "sales_2009-03-26.csv".  An export's manifest stands for
 * all of them.  Any mixture of these is refused: it is most likely the same
 * rows twice, or yesterday's beside today's.  So is a file whose name only
 * begins with a table's, "sales (1).csv", since its rows would be lost.
 */
#include "postgres.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "common/string.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "format/file_set.h"
#include "schema/catalog.h"
#include "source/file_source.h"
#include "star/claim.h"
#include "star/files.h"
#include "star/options.h"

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

/* Does a table's entry of options name this file, or a pattern for it? */
static bool
is_given_source(const Star *star, const char *path)
{
	foreach_ptr(const StarTable, table, star->tables)
		if (star_table_is_loaded(table) &&
			star_option_is_given(table, "source") &&
			fnmatch(table->load.spec->source_text, path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

/* The tables in the star's schemas.  Partitions have no files of their own. */
static List *
neighboring_tables(const Star *star)
{
	Connection *connection = connection_open(NULL);
	int level = connection_begin_catalog();
	List *schemas = NIL;
	List *rows;

	foreach_ptr(const StarTable, table, star->tables)
		schemas = list_append_unique_oid(
			schemas, get_rel_namespace(table->load.spec->target));
	rows = catalog_query(
		connection,
		"SELECT relname, oid FROM pg_class WHERE relnamespace = ANY (%s)"
		" AND relkind IN ('r', 'p', 'f') AND NOT relispartition",
		oid_array(schemas));
	connection_end_catalog(level);
	connection_close(connection);
	return rows;
}

/* May a table's name end here, as in "sales (1)", "sales2" or "salesLate"? */
static bool
starts_word(const char *at)
{
	unsigned char before = at[-1];
	unsigned char here = at[0];

	return !IS_HIGHBIT_SET(here) &&
		   (!isalnum(here) || !isdigit(before) != !isdigit(here) ||
			(islower(before) && isupper(here)));
}

/*
 * The table of the star whose name begins this file's; NULL if there is none,
 * or another table's name fits better, as for "sales_item.csv".
 */
static const StarTable *
table_that_begins(const Star *star, List *neighbors, const char *name)
{
	for (int length = (int) strcspn(name, "."); length > 0; length--)
	{
		char *start;

		if (!starts_word(name + length))
			continue;
		start = pnstrdup(name, length);
		foreach_row(row, neighbors)
			if (names_match(start, row[0]))
				return star_table(star, value_oid(row[1]));
	}
	return NULL;
}

/* names are the files that no table has claimed. */
static void
check_unread_files(const Star *star, const char *directory, List *names)
{
	List *neighbors = neighboring_tables(star);
	StringInfo idle = makeStringInfo();
	List *unread = NIL;

	foreach_ptr(char, name, names)
	{
		const StarTable *table;

		CHECK_FOR_INTERRUPTS();
		if (is_given_source(star, psprintf("%s%s", directory, name)))
			continue;
		table = table_that_begins(star, neighbors, name);
		if (table == NULL)
			unread = lappend(unread, name);
		else if (!star_option_is_given(table, "source"))
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("cannot tell whether file \"%s%s\" has rows for %s",
					   directory, name, table->name),
				errdetail(
					"Its name begins with the table's, but goes on with more than a number."),
				errhint(
					"Rename or remove the file, or give a file or a pattern as \"source\" in the table's entry of options."));
	}

	/* A misspelled name leaves a dimension without a file, and the reverse. */
	foreach_ptr(const StarTable, table, star->tables)
		if (!star_table_is_loaded(table) &&
			!star_option_is_given(table, "source"))
			append_item(idle, "%s", table->name);
	if (unread != NIL && idle->len > 0)
		ereport(
			NOTICE, errmsg("found no file for %s", idle->data),
			errdetail_plural(
				"No table of the call reads %d file, \"%s\".",
				"No table of the call reads %d files, such as \"%s\".",
				list_length(unread), list_length(unread),
				(char *) linitial(unread)),
			errhint(
				"Name a file after its table, or give \"source\" in the table's entry of options; null means none."));
}

/* Set the source of each table that has files in the call's directory. */
void
star_find_files(const Star *star)
{
	const char *directory = pg_str_endswith(star->source, "/") ?
								star->source :
								psprintf("%s/", star->source);
	List *files = NIL;
	List *unclaimed = NIL;

	foreach_ptr(char, name, directory_names(directory))
	{
		StarFile *file;

		if (pg_str_endswith(name, ".sha256"))
			continue;
		file = claim_file(star, directory, name);
		if (file != NULL)
			files = lappend(files, file);
		else
			unclaimed = lappend(unclaimed, name);
	}
	foreach_ptr(StarTable, table, star->tables)
	{
		List *own = files_of(table, files);

		if (own != NIL)
			take_files(table, directory, own);
	}
	if (unclaimed != NIL)
		check_unread_files(star, directory, unclaimed);
}
