/*
 * ddl_script.h
 *	  What the files that write DDL share: the script under construction.
 */
#ifndef STARLOAD_SCHEMA_DDL_SCRIPT_H
#define STARLOAD_SCHEMA_DDL_SCRIPT_H

#include "schema/ddl.h"

/* The major version that will run the statements. */
#define TARGET_VERSION PG_MAJORVERSION_NUM

typedef struct Script
{
	Connection *connection;
	TableSet *set; /* NULL when only preparing types */
	const char *target_schema;
	bool for_this_database; /* otherwise nothing is known of the target */
	const char *superuser;	/* the caller, if copies keep their owners */
	DdlPhase phase;
	List *statements;
	List *schemas;		  /* names of those that are seen to */
	struct HTAB *created; /* the tables that are written */
	struct Prerequisites *prerequisites;
} Script;

/* ddl_script.c */
extern DdlStatement *script_add(Script *script, DdlKind kind, Table *table,
								const char *format, ...)
	pg_attribute_printf(4, 5);
extern void script_comment(Script *script, Table *table, const char *comment,
						   const char *format, ...) pg_attribute_printf(4, 5);
extern bool script_need_schema(Script *script, const char *schema,
							   const char *like);
extern bool script_changes_owner(const Script *script, const char *owner);
extern bool script_may_use_tablespace(const char *name);
extern void require_target_version(int major, const char *feature,
								   const Table *table, const char *object);
extern char *quoted_columns(List *columns, const char *before_last,
							const char *after_last);

/* targets.c */
extern bool ddl_is_for_this_database(const TableSet *set,
									 const char *target_schema);
extern Oid ddl_existing_target(const Table *table);

/* ddl_drop.c */
extern void write_drops(Script *script);

/* ddl_table.c */
extern void write_table(Script *script, Table *table);
extern void write_tables(Script *script);

/* ddl_constraint.c */
extern bool is_declared_here(const TableConstraint *constraint);
extern char *constraint_clause(const TableConstraint *constraint);
extern void write_indexes(Script *script);
extern void write_constraints(Script *script);

#endif /* STARLOAD_SCHEMA_DDL_SCRIPT_H */
