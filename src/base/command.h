/*
 * command.h
 *	  Utility commands, small queries, and dry runs.
 */
#ifndef STARLOAD_BASE_COMMAND_H
#define STARLOAD_BASE_COMMAND_H

#include "base/statement.h"

/* Rows of one table, each beginning with its tableoid and TID, or its key. */
typedef struct TidList
{
	Tuplestorestate *rows;
	TupleDesc desc;
	int64 count;
	List *locator; /* those columns (see write/locator.c); NIL for TIDs */
} TidList;

extern void run_amended_command(const char *sql, void (*amend)(Node *command));
extern void run_command(const char *sql);
extern bool query_integer_under(const char *sql, Snapshot snapshot,
								int64 *value);
extern bool query_integer(const char *sql, int64 *value);
extern bool query_finds_row(const char *sql);
extern TidList collect_rows(Statement *query);
extern ErrorData *try_in_subtransaction(void (*work)(void *arg), void *arg);
extern List *run_or_rehearse(List *(*job)(const void *arg), const void *arg,
							 bool dry_run);

#endif /* STARLOAD_BASE_COMMAND_H */
