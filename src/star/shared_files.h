/*
 * shared_files.h
 *	  Files that are parsed once for several loads.
 */
#ifndef STARLOAD_STAR_SHARED_FILES_H
#define STARLOAD_STAR_SHARED_FILES_H

#include "source/source.h"

extern RowSource *shared_files_create(RowSource *files, List *requests);

#endif /* STARLOAD_STAR_SHARED_FILES_H */
