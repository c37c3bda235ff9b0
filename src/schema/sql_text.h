/*
 * sql_text.h
 *	  Small operations on SQL that PostgreSQL itself has written.
 */
#ifndef STARLOAD_SCHEMA_SQL_TEXT_H
#define STARLOAD_SCHEMA_SQL_TEXT_H

#include "nodes/pg_list.h"

extern char *sql_from_keyword(char *sql, const char *keyword);
extern bool sql_has_whole_row(const char *sql);
extern char *sql_for_copy(const char *sql, List *sequences);
extern char *sql_dollar_quote(const char *text);

#endif /* STARLOAD_SCHEMA_SQL_TEXT_H */
