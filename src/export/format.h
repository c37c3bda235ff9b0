/*
 * format.h
 *	  Rows as lines of CSV, text or JSON.
 */
#ifndef STARLOAD_EXPORT_FORMAT_H
#define STARLOAD_EXPORT_FORMAT_H

#include "executor/tuptable.h"
#include "lib/stringinfo.h"

#include "export/export.h"

typedef struct Formatter Formatter;

extern Formatter *formatter_create(const ExportOptions *options,
								   TupleDesc desc);
extern void format_header(Formatter *formatter, StringInfo out);
extern void format_row(Formatter *formatter, TupleTableSlot *row,
					   StringInfo out);

#endif /* STARLOAD_EXPORT_FORMAT_H */
