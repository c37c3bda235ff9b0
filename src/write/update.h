/*
 * update.h
 *	  Changing rows of a table with one UPDATE.
 */
#ifndef STARLOAD_WRITE_UPDATE_H
#define STARLOAD_WRITE_UPDATE_H

#include "utils/relcache.h"

#include "base/command.h"

typedef struct Update
{
	Oid relid;		 /* locked against other writers */
	List *columns;	 /* attribute numbers of those that are set */
	TidList changes; /* each locator is followed by a value for each column */
} Update;

extern Update *update_create(Relation table, List *locator, List *columns);
extern void update_run(Update *update);

#endif /* STARLOAD_WRITE_UPDATE_H */
