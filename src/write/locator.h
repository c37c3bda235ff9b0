/*
 * locator.h
 *	  The columns by which a statement finds a row that was read earlier.
 */
#ifndef STARLOAD_WRITE_LOCATOR_H
#define STARLOAD_WRITE_LOCATOR_H

#include "utils/relcache.h"

#include "base/command.h"

extern List *locator_choose(Relation table, List *key);
extern bool locator_is_tid(const List *locator);
extern List *locator_table_columns(const List *locator);
extern TidList locator_list_create(Relation table, List *locator,
								   List *more_columns);
extern TupleTableSlot *locator_list_rewind(const TidList *list);
extern char *locator_condition(Oid relid, const List *locator);
extern void locator_require_unique(Oid relid, const TidList *list,
								   int64 found);
extern void locator_refuse_clash(Oid relid, const TidList *list);

#endif /* STARLOAD_WRITE_LOCATOR_H */
