/*
 * sql.h
 *	  Pieces of generated SQL.
 */
#ifndef STARLOAD_BASE_SQL_H
#define STARLOAD_BASE_SQL_H

#include "lib/stringinfo.h"

extern void append_item(StringInfo list, const char *format, ...)
	pg_attribute_printf(2, 3);
extern char *relation_alone(const char *qualified, char kind);

#endif /* STARLOAD_BASE_SQL_H */
