/*
 * path.h
 *	  Which files of the server a role may name.
 */
#ifndef STARLOAD_FORMAT_PATH_H
#define STARLOAD_FORMAT_PATH_H

#include "format/compress.h"

/* A use of files.  Roles other than role are confined to a directory. */
typedef struct PathRule
{
	const char *noun; /* for messages: "export" */
	const char *verb; /* "export to" */
	Oid role;
	const char *setting; /* the name of the one that gives the directory */
} PathRule;

typedef struct ServerPath
{
	char directory[MAXPGPATH]; /* with no symbolic link; see no_links.c */
	char name[MAXPGPATH];	   /* the path's last part */
	int stem_length;		   /* of name, without its extensions */
} ServerPath;

extern void path_resolve(ServerPath *path, const char *text,
						 const PathRule *rule);
extern void path_set_name(ServerPath *path, const char *name,
						  const PathRule *rule);
extern Compression path_compression(const char *text);
extern char *path_join(char result[MAXPGPATH], const char *directory,
					   const char *name);

#endif /* STARLOAD_FORMAT_PATH_H */
