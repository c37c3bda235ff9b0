/*
 * ddl_access.h
 *	  The statements that say who owns new objects, and who may use them.
 */
#ifndef STARLOAD_SCHEMA_DDL_ACCESS_H
#define STARLOAD_SCHEMA_DDL_ACCESS_H

#include "schema/ddl_script.h"

/* SQL: is the role with this OID no superuser? */
#define IS_ORDINARY(role)                                                     \
	"(SELECT NOT rolsuper FROM pg_roles WHERE oid = " role ")"

/*
 * FROM items for the functions, p, that a stored expression calls.  pg_depend
 * leaves out the built-in ones.
 */
#define FUNCTIONS_IN(tree)                                                    \
	"regexp_matches(" tree ", ':(?:op)?funcid (\\d+)', 'g') AS m"             \
	" JOIN pg_proc p ON p.oid = m[1]::oid"

/* SQL: could p reach files or other tables?  now() and its like cannot. */
#define HAS_REACH                                                             \
	"(p.provolatile = 'v' OR p.provolatile = 's' AND p.proparallel <> 's')"

extern const char *ddl_new_owner(const TableSet *set, const char *owner);
extern DdlStatement *script_add_owner(DdlScript *script, Table *table,
									  const char *kind, const char *name,
									  const char *owner);
extern void script_admit_owners(DdlScript *script);
extern List *prerequisite_access(DdlScript *script, Oid catalog, Oid oid);
extern void write_row_security(DdlScript *script);

#endif /* STARLOAD_SCHEMA_DDL_ACCESS_H */
