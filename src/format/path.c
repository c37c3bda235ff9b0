/*
 * path.c
 *	  Which files of the server a role may name.
 *
 * A role that is confined to a directory gets the same error for every path
 * outside it, so it cannot learn what exists there.
 */
#include "postgres.h"

#include <limits.h>
#include <sys/stat.h>

#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/guc.h"

#include "format/path.h"

/* These leave room for the longest names that are made from a path. */
#define MAX_NAME_LENGTH 240
#define MAX_PATH_LENGTH (MAXPGPATH - 64)

static const struct
{
	const char *ending;
	Compression compression;
} endings[] = {{".gz", COMPRESSION_GZIP},
			   {".gzip", COMPRESSION_GZIP},
			   {".zst", COMPRESSION_ZSTD},
			   {".zstd", COMPRESSION_ZSTD}};

/* The compression that the path's ending stands for. */
Compression
path_compression(const char *text)
{
	const char *ending = strrchr(text, '.');

	for (int i = 0; ending != NULL && i < lengthof(endings); i++)
		if (pg_strcasecmp(ending, endings[i].ending) == 0)
			return endings[i].compression;
	return COMPRESSION_NONE;
}

/* A dot that starts a name hides the file, and is no extension. */
static int
length_without_extension(const char *name, int length)
{
	for (int i = length - 1; i > 0; i--)
		if (name[i] == '.')
			return i;
	return length;
}

static int
stem_length(const char *name)
{
	int length = length_without_extension(name, strlen(name));

	if (path_compression(name) != COMPRESSION_NONE)
		length = length_without_extension(name, length);
	return length;
}

static void
refuse_path(const PathRule *rule, const char *text, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_NAME),
		errmsg("invalid %s path \"%s\"", rule->noun, text),
		errdetail_internal("%s", detail),
		errhint("Give a full path on the server, such as /data/sales.csv."));
}

static void
check_length(const PathRule *rule, const char *directory, const char *name)
{
	if (strlen(name) > MAX_NAME_LENGTH ||
		strlen(directory) + strlen(name) > MAX_PATH_LENGTH)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("%s path is too long", rule->noun),
				errdetail("A path may have %d bytes, and its last part %d.",
						  MAX_PATH_LENGTH, MAX_NAME_LENGTH));
}

static void
check_name(const PathRule *rule, const char *text, const char *name)
{
	if (*name == '\0' || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		refuse_path(rule, text, "It has no file name.");

	/* The checksum file has one name a line. */
	for (; *name != '\0'; name++)
		if ((unsigned char) *name < ' ')
			refuse_path(rule, text,
						"The file name holds a control character.");
}

/* Resolve directory, or else its nearest ancestor.  Returns 0, or errno. */
static int
resolve_nearest(const char *directory, char resolved[PATH_MAX])
{
	char *ancestor = pstrdup(directory);
	int cause;

	if (realpath(directory, resolved) != NULL)
		return 0;
	cause = errno;
	canonicalize_path(ancestor);
	do
		get_parent_directory(ancestor);
	while (realpath(ancestor, resolved) == NULL && strcmp(ancestor, "/") != 0);
	return cause;
}

static bool
lies_inside(const char *resolved, const char *root)
{
	char resolved_root[PATH_MAX];

	return is_absolute_path(root) && realpath(root, resolved_root) != NULL &&
		   (strcmp(resolved_root, "/") == 0 ||
			path_is_prefix_of_path(resolved_root, resolved));
}

/* resolved is the very directory that the call goes on to use. */
static void
check_right(const PathRule *rule, const char *text, const char *resolved)
{
	const char *root = GetConfigOption(rule->setting, false, false);
	struct stat status;

	if (has_privs_of_role(GetUserId(), rule->role))
		return;
	if (strstr(text, "/../") == NULL && lies_inside(resolved, root) &&
		(lstat(text, &status) != 0 || !S_ISLNK(status.st_mode)))
		return;

	ereport(
		ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
		errmsg("permission denied to %s \"%s\"", rule->verb, text),
		root[0] == '\0' ?
			errdetail("%s is not set.", rule->setting) :
			errdetail(
				"The path must lie inside the existing directory \"%s\", with no \"..\" and no symbolic link out of it.",
				root),
		errhint("A superuser can set %s for this role, or grant it %s.",
				rule->setting, GetUserNameFromId(rule->role, false)));
}

/* Check that the caller may use text, and that its directory exists. */
void
path_resolve(ServerPath *path, const char *text, const PathRule *rule)
{
	const char *name;
	char *directory;
	char resolved[PATH_MAX];
	struct stat status;
	int failure;

	if (!is_absolute_path(text))
		refuse_path(rule, text, "It is relative.");
	name = strrchr(text, '/') + 1;
	directory = pnstrdup(text, name - text);
	check_length(rule, directory, name);
	failure = resolve_nearest(directory, resolved);
	check_right(rule, text, resolved);
	check_name(rule, text, name);

	errno = failure;
	if (failure != 0)
		ereport(
			ERROR, errcode_for_file_access(),
			errmsg("could not access directory \"%s\": %m", directory),
			errhint(
				"The directory must exist on the database server, and the server's account must have access to it."));
	check_length(rule, resolved, name);
	if (stat(text, &status) == 0 && S_ISDIR(status.st_mode))
		refuse_path(rule, text, "It is a directory.");

	strlcpy(path->directory, resolved, MAXPGPATH);
	strlcpy(path->name, name, MAXPGPATH);
	path->stem_length = stem_length(name);
}

/* Name another file in the path's directory. */
void
path_set_name(ServerPath *path, const char *name, const PathRule *rule)
{
	Assert(strchr(name, '/') == NULL);
	check_length(rule, path->directory, name);
	check_name(rule, name, name);
	strlcpy(path->name, name, MAXPGPATH);
	path->stem_length = stem_length(name);
}

/* This allocates nothing, so it is safe during an abort. */
char *
path_join(char result[MAXPGPATH], const char *directory, const char *name)
{
	snprintf(result, MAXPGPATH, "%s/%s", directory, name);
	return result;
}
