/*
 * split.h
 *	  The rule for which file each row goes to.
 */
#ifndef STARLOAD_EXPORT_SPLIT_H
#define STARLOAD_EXPORT_SPLIT_H

#include "nodes/pg_list.h"

#include "export/options.h"

/* All that the rule needs to know of the rows so far. */
typedef struct Splitter
{
	int files; /* begun so far */
	int header_bytes;
	int piece_bytes;  /* that each FileShare adds to its rows */
	int64 rows;		  /* in all files */
	int64 last_rows;  /* in the last file, unless rows are dealt */
	int64 last_bytes; /* likewise, with the header */
} Splitter;

/* Rows first, first + step, ... of a batch, which go to one file. */
typedef struct FileShare
{
	int file;
	bool begins_file;
	int first;
	int step;
	int rows;
} FileShare;

extern void splitter_init(Splitter *splitter, const ExportOptions *options,
						  const FormatWriter *writer);
extern int split_file_limit(const ExportOptions *options);
extern List *split_rows(Splitter *splitter, const ExportOptions *options,
						const uint32 *offsets, int rows);

#endif /* STARLOAD_EXPORT_SPLIT_H */
