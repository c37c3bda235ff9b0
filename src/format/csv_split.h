/*
 * csv_split.h
 *	  Finding the rows and fields of delimited text.
 */
#ifndef STARLOAD_FORMAT_CSV_SPLIT_H
#define STARLOAD_FORMAT_CSV_SPLIT_H

#include "format/reader.h"

typedef struct CsvDialect
{
	char delimiter;
	char quote;		   /* '\0' for none */
	bool skips_spaces; /* do spaces after a delimiter belong to it? */
	bool has_escapes;  /* is it COPY's text format? */
	const char *null_as;
	int null_length;
	bool ends_field[256];
} CsvDialect;

typedef enum CsvDamage
{
	CSV_WHOLE,
	CSV_UNCLOSED_QUOTE,
	CSV_TEXT_AFTER_QUOTE,
	CSV_BYTE_ESCAPE
} CsvDamage;

typedef struct CsvRow
{
	FileValue *fields;
	int capacity; /* further fields are only counted */
	int nfields;
	int lines;
	CsvDamage damage;
	char *scratch; /* for unescaped fields; as long as the text to split */
} CsvRow;

extern void csv_dialect_init(CsvDialect *dialect, const ReadOptions *options,
							 char delimiter);
extern const char *csv_split(const CsvDialect *dialect, const char *at,
							 const char *end, CsvRow *row);
extern const char *csv_last_row_end(const CsvDialect *dialect,
									const char *start, const char *end);
extern int csv_filled_fields(const CsvRow *row);
extern char *csv_trimmed(const FileValue *field);

#endif /* STARLOAD_FORMAT_CSV_SPLIT_H */
