/*
 * reader.h
 *	  What the reader of every file format provides.
 *
 * A file is a series of chunks, each a run of whole rows.  Several processes
 * share a file by each opening it, stepping through all of its chunks, and
 * reading only their own.  So every process must find the same chunks.
 *
 * A worker does not see its caller's transaction.  Readers therefore make
 * values of built-in types only, and hand over anything else as text.
 */
#ifndef STARLOAD_FORMAT_READER_H
#define STARLOAD_FORMAT_READER_H

#include "nodes/pg_list.h"

#include "format/format.h"

#define NO_HEADER (-1)
#define MAX_FILE_COLUMNS 1600

typedef enum ReadFormat
{
	READ_BY_ENDING,
	READ_CSV,
	READ_TSV,
	READ_TEXT, /* that of COPY */
	READ_JSONL,
	READ_PARQUET
} ReadFormat;

/* The words for the values from READ_CSV on, ending with NULL. */
extern const char *const read_format_names[];

/* All zeroes are the defaults.  It holds no pointer: workers get a copy. */
typedef struct ReadOptions
{
	ReadFormat format;
	char delimiter;
	char quote;
	bool unquoted; /* is no character a quote? */
	int header;	   /* its line, or NO_HEADER, or 0 to look for it */
	bool has_footer;
	int footer;
	bool has_encoding;
	int encoding;
	bool cuts_nanoseconds;

	/* A manifest has described the file, so nothing in it is skipped. */
	bool exact;
	bool has_mark; /* does it start with a byte order mark? */
	Compression compression;
	char null_as[MAX_NULL_LENGTH + 1];
} ReadOptions;

typedef struct FileColumn
{
	char *name;
	Oid type; /* of its Datums, or InvalidOid if its values are text */
	int32 typmod;
	char *declared;	  /* the SQL type that the file records for it, or NULL */
	bool implies_utc; /* are its timestamps without a zone meant as UTC? */

	/* The reader's user sets these before the first chunk. */
	bool wanted;
	bool as_json;		  /* is a string, or a list of them, to be JSON? */
	char array_delimiter; /* of the type that a list is for; 0 for a comma */
} FileColumn;

/* Text is valid in the database's encoding, and has no terminator. */
typedef struct FileValue
{
	const char *text;
	int length;
	bool isnull;
	bool is_json_number;
	Datum datum;
} FileValue;

/*
 * Receives a value for each of the file's columns; only the wanted ones need
 * be set.  line counts from 1, and is the row's number in a file without
 * lines.  fault is NULL, or says why the row is fit only to be rejected.
 */
typedef void (*FileRowCallback)(const FileValue *values, int64 line,
								const char *fault, void *arg);

typedef struct FileReader FileReader;
struct FileReader
{
	int ncolumns;
	FileColumn *columns;
	int64 estimated_rows;
	int64 position; /* about how many of the file's bytes are behind us */

	/* Step to the next chunk, cheaply.  Returns false if there is none. */
	bool (*next_chunk)(FileReader *reader);

	/* Pass on the current chunk's rows.  Each is valid during its callback. */
	void (*read_chunk)(FileReader *reader, FileRowCallback callback,
					   void *arg);
};

/* An open file.  Whoever made the reader closes it, and frees the memory. */
typedef struct ReaderInput
{
	const char *path; /* for messages */
	int descriptor;	  /* to be read with pread() */
	int64 size;
	ReadOptions options; /* with the format and the compression settled */
	List *names;		 /* C strings: the columns that the file may have */
} ReaderInput;

typedef FileReader *(*ReaderOpen)(const ReaderInput *input);

/* For the formats' own use. */
extern void reader_read_at(const ReaderInput *input, char *out, int64 length,
						   int64 offset);
extern void reader_check_width(const ReaderInput *input, int ncolumns);
extern bool reader_wants_name(const ReaderInput *input, const char *name);
extern void reader_name_columns(FileReader *reader, List *names);

extern FileReader *csv_reader_open(const ReaderInput *file);
extern FileReader *jsonl_reader_open(const ReaderInput *file);
extern List *jsonl_find_keys(FileReader *base);
extern FileReader *parquet_reader_open(const ReaderInput *input);

#endif /* STARLOAD_FORMAT_READER_H */
