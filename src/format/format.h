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
	FORMAT_EXCEL,
	FORMAT_PARQUET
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
	int rows;
	void *index_entry; /* for the file's index; NULL if there is none */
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

	/* What a file and each run of rows add to the rows, before compression */
	int header_bytes;
	int piece_bytes;

	/* The size that a run should have if it is a row group, or else 0 */
	Size group_bytes;

	void (*add_row)(FormatWriter *writer, const Datum *values,
					const bool *nulls, StringInfo rows);
	FileBytes (*begin)(FormatWriter *writer, StringInfo out);
	FileBytes (*chunk)(FormatWriter *writer, FileBytes rows, StringInfo out);
	FileBytes (*end)(FormatWriter *writer, ContentSum content, StringInfo out);

	/*
	 * Unless entry_size is 0, a file has an index before its end, made in one
	 * process from the entry of each result of chunk() and that result's
	 * place.
	 */
	int entry_size;
	void (*begin_index)(FormatWriter *writer, int64 rows, int entries,
						StringInfo out);
	void (*add_to_index)(FormatWriter *writer, const void *entry, int64 offset,
						 StringInfo out);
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
extern FormatWriter *parquet_writer_create(const FormatOptions *options,
										   TupleDesc desc);

#endif /* STARLOAD_FORMAT_FORMAT_H */
