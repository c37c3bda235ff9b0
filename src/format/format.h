/*
 * format.h
 *	  Rows as lines of CSV, text or JSON.
 */
#ifndef STARLOAD_FORMAT_FORMAT_H
#define STARLOAD_FORMAT_FORMAT_H

#include "access/tupdesc.h"
#include "lib/stringinfo.h"

#include "export/export.h"

typedef struct Formatter Formatter;

extern Formatter *formatter_create(const ExportOptions *options,
								   TupleDesc desc);
extern int formatter_width(const Formatter *formatter);
extern void format_header(Formatter *formatter, StringInfo out);
extern void format_row(Formatter *formatter, const Datum *values,
					   const bool *nulls, StringInfo out);

#endif /* STARLOAD_FORMAT_FORMAT_H */
