/*
 * file_rows.h
 *	  Turning files into rows of the wanted values, in any process.
 */
#ifndef STARLOAD_SOURCE_FILE_ROWS_H
#define STARLOAD_SOURCE_FILE_ROWS_H

#include "batch/batch.h"
#include "format/file_set.h"
#include "source/source.h"

/* Where a value comes from, if not from a column of the files. */
#define FROM_NOWHERE (-1)
#define FROM_FILE_NAME (-2)
#define FROM_LINE_NUMBER (-3)

typedef enum JsonUse
{
	JSON_AS_TEXT,
	JSON_AS_IS,
	JSON_WITH_COMMA,  /* a number takes the decimal comma that parse expects */
	JSON_AS_CONTAINER /* for an array or a row; needs the caller's catalog */
} JsonUse;

typedef struct FileValuePlan
{
	int column;	   /* an index into the plan's columns, or a FROM_ */
	Oid file_type; /* as in FileColumn */
	JsonUse json;
	char array_delimiter; /* as in FileColumn */
	ValueRequest request;
} FileValuePlan;

static inline bool
value_is_json(const FileValuePlan *value)
{
	return value->json == JSON_AS_IS || value->json == JSON_AS_CONTAINER;
}

typedef struct FilePlan
{
	const InputFiles *set;
	const ParseOptions *parse;
	List *wanted;  /* C strings, as in FileRequest */
	List *columns; /* C strings: the first file's */
	int nvalues;
	FileValuePlan *values;
	int ntuple; /* if not 0, a parsed row has only so many values */
} FilePlan;

/* row has one more value than the plan: NULL, or its fault as text. */
typedef struct FileSink FileSink;
struct FileSink
{
	/* This runs in a memory context that lasts for a few rows. */
	void (*put_row)(FileSink *sink, SourceRow *row, int64 line);

	/* position is in the file.  ends_turn says that the next is another's. */
	void (*end_chunk)(FileSink *sink, int64 position, bool ends_turn);
	void (*end_file)(FileSink *sink);
};

extern TupleDesc file_columns_desc(const FileReader *reader, List *names);
extern RowLayout file_row_layout(const FilePlan *plan, bool is_parsed);
extern void file_rows_read(const FilePlan *plan, int process, int nprocesses,
						   FileSink *sink);

#endif /* STARLOAD_SOURCE_FILE_ROWS_H */
