/*
 * options.h
 *	  What an export is asked for, and what it reports.
 */
#ifndef STARLOAD_EXPORT_OPTIONS_H
#define STARLOAD_EXPORT_OPTIONS_H

#include "format/format.h"

typedef enum ExportChecksum
{
	EXPORT_NO_CHECKSUM,
	EXPORT_CRC32C,
	EXPORT_SHA256
} ExportChecksum;

/* The words for those values, ending with NULL. */
extern const char *const export_checksum_names[];

/* What decides the files' bytes.  It holds no pointer: workers get a copy. */
typedef struct ExportOptions
{
	int64 max_rows;	 /* 0 for no limit */
	int64 max_bytes; /* 0 for no limit */
	int files;		 /* 0 unless rows are dealt round-robin */
	FormatOptions format;
	ExportChecksum checksum;
} ExportOptions;

typedef struct ExportRequest
{
	const char *source;
	const char *server;	   /* NULL for this database */
	const char *path;	   /* for a download, only a file's name */
	const char *delimiter; /* NULL for the format's own */
	const char *null_as;   /* likewise */
	bool format_by_path;
	bool compression_by_path;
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

#endif /* STARLOAD_EXPORT_OPTIONS_H */
