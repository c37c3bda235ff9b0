/*
 * key_guard.h
 *	  Whether a unique index keeps a business key right beside other writers.
 */
#ifndef STARLOAD_LOAD_KEY_GUARD_H
#define STARLOAD_LOAD_KEY_GUARD_H

#include "load/validity.h"

/* From the worst to the best. */
typedef enum KeyGuard
{
	KEY_UNGUARDED,
	KEY_GUARDED_UNLESS_NULL, /* a key with a null part can be repeated */
	KEY_GUARDED
} KeyGuard;

typedef struct KeyUse
{
	List *columns;
	const Validity *validity; /* NULL without history */
	bool adds_past_versions;
	bool among_members; /* does member_condition() leave other rows out? */
} KeyUse;

extern KeyGuard key_guard(Relation table, const KeyUse *key);

#endif /* STARLOAD_LOAD_KEY_GUARD_H */
