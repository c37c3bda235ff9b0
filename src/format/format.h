/*
 * format.h
 *	  What every file format provides.
 */
#ifndef STARLOAD_FORMAT_FORMAT_H
#define STARLOAD_FORMAT_FORMAT_H

#include "access/tupdesc.h"

#include "format/compress.h"

#define MAX_NULL_LENGTH 255

typedef enum FormatKind
{
	FORMAT_CSV,
	FORMAT_TEXT,
	FORMAT_JSONL,
	FORMAT_EXCEL
} FormatKind;

/* The words for those values, ending with NULL. */
extern const char *const format_names[];

/* What decides a file's bytes.  It holds no pointer: workers get a copy. */
typedef struct FormatOptions
{
	FormatKind kind;
	Compression compression;
	bool header;

	/* Set by the format's complete_options() */
	int encoding;
	char delimiter;
	char null_as[MAX_NULL_LENGTH + 1];
} FormatOptions;

/* Bytes for a file, in a buffer that can move as it grows. */
typedef struct FileBytes
{
	StringInfo buffer;
	int start;
	int length;
	ContentSum content;
} FileBytes;

/*
 * One process's means of writing files.  add_row() collects rows in a buffer,
 * which may be cut between any two of them.  A file is the result of begin(),
 * of chunk() for each run of rows, and of end(), which gets the sum of their
 * contents.  Any process may make any of these; new bytes are appended to out.
 */
typedef struct FormatWriter FormatWriter;
struct FormatWriter
{
	int columns;
	int header_bytes; /* before compression */
	void (*add_row)(FormatWriter *writer, const Datum *values,
					const bool *nulls, StringInfo rows);
	FileBytes (*begin)(FormatWriter *writer, StringInfo out);
	FileBytes (*chunk)(FormatWriter *writer, FileBytes rows, StringInfo out);
	FileBytes (*end)(FormatWriter *writer, ContentSum content, StringInfo out);
};

typedef struct Format
{
	/* delimiter and null_as are the user's, or NULL for the format's own. */
	void (*complete_options)(FormatOptions *options, const char *delimiter,
							 const char *null_as);
	FormatWriter *(*create_writer)(const FormatOptions *options,
								   TupleDesc desc);
	bool delimited;		/* has it a delimiter and a null string? */
	bool casts_to_json; /* may it call a type's cast to json? */
	int64 max_rows;		/* in one file; 0 for no limit */
} Format;

/* By FormatKind. */
extern const Format formats[];

extern FormatWriter *line_writer_create(const FormatOptions *options,
										TupleDesc desc);

#endif /* STARLOAD_FORMAT_FORMAT_H */
