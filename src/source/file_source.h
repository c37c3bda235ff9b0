/*
 * file_source.h
 *	  The rows of files on the server, in the files' order.
 */
#ifndef STARLOAD_SOURCE_FILE_SOURCE_H
#define STARLOAD_SOURCE_FILE_SOURCE_H

#include "source/file_reading.h"

typedef struct FileRequest
{
	const char *path; /* a file, a pattern or a manifest */
	const ParseOptions *parse;
	List *names; /* C strings: the columns that may be wanted */
	List *only;	 /* names of files beside path to read in its place, or NIL */
	bool positional; /* are names the columns of a file without a header? */
	bool with_file;	 /* add the column _file? */
	bool with_line;	 /* and _line? */
	int jobs;		 /* 0 for the default */
} FileRequest;

extern bool source_is_path(const char *text);
extern RowSource *file_source_open(const FileRequest *request);
extern const char *file_source_declared_type(const RowSource *source,
											 AttrNumber column);

#endif /* STARLOAD_SOURCE_FILE_SOURCE_H */
