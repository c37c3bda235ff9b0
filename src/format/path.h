/*
 * path.h
 *	  Where a role may export to, and the names of a set's files.
 */
#ifndef STARLOAD_FORMAT_PATH_H
#define STARLOAD_FORMAT_PATH_H

#include "export/export.h"

/* A set's files are numbered from 1; these stand for its other members. */
#define MEMBER_MANIFEST (-1)
#define MEMBER_SUMS 0

/* Which members a set has, beside its manifest. */
typedef struct ExportSet
{
	int files; /* 0 if there is no set */
	bool has_sums;
} ExportSet;

typedef struct ExportPath
{
	char directory[MAXPGPATH]; /* with no symbolic link in it */
	char name[MAXPGPATH];	   /* the path's last part */
	int stem_length;		   /* where in name the number goes */
} ExportPath;

extern void path_resolve(ExportPath *path, const char *text);
extern ExportCompression path_compression(const char *text);
extern char *path_member_name(const ExportPath *path, int member,
							  char name[MAXPGPATH]);
extern char *path_member(const ExportPath *path, int member,
						 char result[MAXPGPATH]);
extern char *path_join(char result[MAXPGPATH], const char *directory,
					   const char *name);

#endif /* STARLOAD_FORMAT_PATH_H */
