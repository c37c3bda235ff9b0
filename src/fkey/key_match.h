/*
 * key_match.h
 *	  The SQL condition under which a child row references a parent row.
 */
#ifndef STARLOAD_FKEY_KEY_MATCH_H
#define STARLOAD_FKEY_KEY_MATCH_H

#include "connect/connection.h"

/* What the condition calls the tables; column_reference() suits the child. */
#define PARENT_ALIAS "p"
#define CHILD_ALIAS "t"

extern List *key_match_conditions(Connection *connection, List *oids);

#endif /* STARLOAD_FKEY_KEY_MATCH_H */
