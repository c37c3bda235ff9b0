/*
 * stage_lock.h
 *	  Keeping other exports out of a set's hidden directory.
 */
#ifndef STARLOAD_EXPORT_STAGE_LOCK_H
#define STARLOAD_EXPORT_STAGE_LOCK_H

#include "format/path.h"

#define LOCK_NAME "lock"

typedef struct StageLock
{
	const char *directory;
	bool held;
	int descriptor; /* to be closed; -1 if there is none */
} StageLock;

extern void stage_lock(StageLock *lock, const ServerPath *set,
					   const StageLock *first);

#endif /* STARLOAD_EXPORT_STAGE_LOCK_H */
