/*
 * listed_tables.h
 *	  The partitions that a list of rows lies in.
 */
#ifndef STARLOAD_WRITE_LISTED_TABLES_H
#define STARLOAD_WRITE_LISTED_TABLES_H

#include "base/command.h"

extern List *listed_tables(Oid relid, const TidList *list);
extern Expr *listed_tables_filter(Oid relid, List *tables);
extern char *listed_rows_condition(Oid relid, const TidList *list);

#endif /* STARLOAD_WRITE_LISTED_TABLES_H */
