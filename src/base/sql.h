/*
 * sql.h
 *	  Pieces of generated SQL.
 */
#ifndef STARLOAD_BASE_SQL_H
#define STARLOAD_BASE_SQL_H

#include "lib/stringinfo.h"
#include "nodes/primnodes.h"

/* Set text to what psprintf() would make of the calling function's "...". */
#define FORMAT_ARGUMENTS(text, format)                                        \
	for (size_t size_ = 128, needed_ = 0;; size_ = needed_)                   \
	{                                                                         \
		va_list args_;                                                        \
                                                                              \
		(text) = palloc(size_);                                               \
		va_start(args_, format);                                              \
		needed_ = pvsnprintf((text), size_, format, args_);                   \
		va_end(args_);                                                        \
		if (needed_ < size_)                                                  \
			break;                                                            \
		pfree(text);                                                          \
	}

extern void append_item(StringInfo list, const char *format, ...)
	pg_attribute_printf(2, 3);
extern char *relation_alone(const char *qualified, char kind, bool taken_over);
extern char *expression_on_t(Oid relid, Expr *expression);
extern char *time_literal(Oid type, int64 value);
extern void append_quoted_item(StringInfo out, const char *item);

#endif /* STARLOAD_BASE_SQL_H */
