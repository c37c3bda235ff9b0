/*
 * manifest_read.h
 *	  What an export's manifest says about its files.
 */
#ifndef STARLOAD_FORMAT_MANIFEST_READ_H
#define STARLOAD_FORMAT_MANIFEST_READ_H

#include "format/file_set.h"

typedef struct Manifest
{
	InputFiles *files;
	List *names; /* of the columns, as C strings */
	List *types; /* likewise */

	/* Settings that shaped the values; NULL if they are not recorded */
	char *date_style;
	char *time_zone;
	char *interval_style;
	char *lc_monetary;
} Manifest;

extern bool path_is_manifest(const char *path);
extern Manifest *manifest_read(const char *path);

#endif /* STARLOAD_FORMAT_MANIFEST_READ_H */
