/*
 * csv_header.h
 *	  Finding the header and the delimiter of delimited text.
 */
#ifndef STARLOAD_FORMAT_CSV_HEADER_H
#define STARLOAD_FORMAT_CSV_HEADER_H

#include "format/csv_split.h"
#include "format/text_input.h"

typedef struct CsvHeader
{
	CsvDialect dialect;
	List *names;
	char *text;		  /* the line as it stands; NULL if there is none */
	int spare_fields; /* the blank ones that end each row */
} CsvHeader;

extern void csv_read_header(TextInput *input, CsvHeader *header);

#endif /* STARLOAD_FORMAT_CSV_HEADER_H */
