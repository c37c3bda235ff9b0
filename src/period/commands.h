/*
 * commands.h
 *	  Small commands and queries that the period jobs share.
 */
#ifndef STARLOAD_COMMANDS_H
#define STARLOAD_COMMANDS_H

#include "load/load.h"

extern void run_command(const char *sql);
extern bool query_integer(const char *sql, int64 *value);
extern bool query_finds_row(const char *sql);
extern RowIds collect_rows(Statement *query);
extern void require_owner(Oid relid, const char *action);
extern List *run_or_rehearse(List *(*job)(const void *arg), const void *arg,
							 bool dry_run);

#endif /* STARLOAD_COMMANDS_H */
