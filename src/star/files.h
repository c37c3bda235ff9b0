/*
 * files.h
 *	  Which files of a directory hold the rows of which table.
 */
#ifndef STARLOAD_STAR_FILES_H
#define STARLOAD_STAR_FILES_H

#include "star/tables.h"

extern bool source_is_directory(const char *text);
extern void star_find_files(const Star *star);

#endif /* STARLOAD_STAR_FILES_H */
