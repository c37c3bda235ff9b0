/*
 * spec.c
 *	  The defaults of a load's options.
 */
#include "postgres.h"

#include "access/xact.h"

#include "load/spec.h"
#include "load/validity.h"

const char *const on_missing_words[] = {"error",  "null",  "unknown",
										"reject", "infer", NULL};

LoadSpec *
load_spec_create(LoadKind kind, Oid target)
{
	LoadSpec *spec = palloc0(sizeof(LoadSpec));

	spec->kind = kind;
	spec->target = target;
	spec->as_of = GetCurrentTransactionStartTimestamp();
	spec->validity = DEFAULT_VALIDITY;
	spec->on_null_key =
		kind == LOAD_DIMENSION ? NULL_KEY_SKIP : NULL_KEY_ERROR;
	spec->on_missing = MISSING_ERROR;
	spec->unknown_key = -1;
	return spec;
}
