/*
 * indirect_draws.h
 *	  Defaults that draw from a sequence without depending on it.
 */
#ifndef STARLOAD_SCHEMA_INDIRECT_DRAWS_H
#define STARLOAD_SCHEMA_INDIRECT_DRAWS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

#include "schema/mentions.h"

/* A List of DefaultOwner: the defaults that may draw from the sequence. */
extern List *indirect_draws_from(Oid sequence);

#endif /* STARLOAD_SCHEMA_INDIRECT_DRAWS_H */
