/*
 * typed_files.h
 *	  The rows of files, in the types that the files record.
 */
#ifndef STARLOAD_SOURCE_TYPED_FILES_H
#define STARLOAD_SOURCE_TYPED_FILES_H

#include "source/source.h"

extern TupleDesc recorded_columns(const RowSource *files);
extern RowSource *typed_files_open(const char *path, int jobs);

#endif /* STARLOAD_SOURCE_TYPED_FILES_H */
