/*
 * sequence_use.h
 *	  Which columns draw from which sequences.
 */
#ifndef STARLOAD_SCHEMA_SEQUENCE_USE_H
#define STARLOAD_SCHEMA_SEQUENCE_USE_H

#include "utils/relcache.h"

#include "connect/connection.h"

/* The first two are the deptype of pg_depend. */
typedef enum SequenceUseKind
{
	USE_OWNER = 'a',
	USE_IDENTITY = 'i',
	USE_DEFAULT = 'n',
	USE_DOMAIN =
		'd', /* the column has no default, and its domain's calls it */
	USE_INDIRECT = 'x' /* see indirect_draws.c; from sequence_uses_of() only */
} SequenceUseKind;

typedef struct SequenceUse
{
	Oid sequence;
	Oid relid;
	AttrNumber column;
	SequenceUseKind kind;
	const char *as_text; /* the SQL by which a default names it, if as text */
} SequenceUse;

/* Lists of SequenceUse.  The last two are about this database. */
extern List *sequence_uses_read(Connection *connection, List *relids);
extern List *sequence_uses_of_tables(List *relids);
extern List *sequence_uses_of(Oid sequence);

extern Oid column_sequence(Relation table, AttrNumber column);
extern Oid column_drawn_sequence(Relation table, AttrNumber column);

#endif /* STARLOAD_SCHEMA_SEQUENCE_USE_H */
