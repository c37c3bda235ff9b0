/*
 * rekey.h
 *	  Pointing loaded facts at the versions that held at their times.
 */
#ifndef STARLOAD_LOAD_REKEY_H
#define STARLOAD_LOAD_REKEY_H

#include "load/rekey_plan.h"

typedef struct RekeyResult
{
	char *column_name;
	int64 updated;
} RekeyResult;

/* Each returns a RekeyResult for each column.  The second takes no locks. */
extern List *rekey_table(const RekeySpec *spec);
extern List *rekey_run(const RekeySpec *spec);

#endif /* STARLOAD_LOAD_REKEY_H */
