/*
 * export.h
 *	  Splitting a table or query into numbered files.
 */
#ifndef STARLOAD_EXPORT_EXPORT_H
#define STARLOAD_EXPORT_EXPORT_H

#include "nodes/pg_list.h"

#define EXPORT_MAX_FILES 100000
#define EXPORT_MAX_NULL_LENGTH 255

typedef enum ExportFormat
{
	EXPORT_CSV,
	EXPORT_TEXT,
	EXPORT_JSONL,
	EXPORT_EXCEL
} ExportFormat;

typedef enum ExportCompression
{
	EXPORT_UNCOMPRESSED,
	EXPORT_GZIP,
	EXPORT_ZSTD,
	EXPORT_COMPRESSION_BY_PATH
} ExportCompression;

typedef enum ExportChecksum
{
	EXPORT_NO_CHECKSUM,
	EXPORT_CRC32C,
	EXPORT_SHA256
} ExportChecksum;

/* The words for the values above, each list ending with NULL. */
extern const char *const export_format_names[];
extern const char *const export_compression_names[];
extern const char *const export_checksum_names[];

/* What decides the files' bytes.  It holds no pointer: workers get a copy. */
typedef struct ExportOptions
{
	int64 max_rows;	 /* 0 for no limit */
	int64 max_bytes; /* 0 for no limit */
	int files;		 /* 0 unless rows are dealt round-robin */
	ExportFormat format;
	ExportCompression compression;
	ExportChecksum checksum;
	bool header;

	/* Set by options_complete() */
	int encoding;
	char delimiter;
	char null_as[EXPORT_MAX_NULL_LENGTH + 1];
} ExportOptions;

typedef struct ExportRequest
{
	const char *source;
	const char *path;
	const char *delimiter; /* NULL for the format's own */
	const char *null_as;   /* likewise */
	bool replace;
	int jobs; /* 0 to choose */
	ExportOptions options;
} ExportRequest;

typedef struct ExportedFile
{
	int number;
	char *path;
	int64 rows;
	int64 bytes;
	char *digest; /* hexadecimal; NULL without a checksum */
} ExportedFile;

extern List *export_run(ExportRequest *request);

#endif /* STARLOAD_EXPORT_EXPORT_H */
