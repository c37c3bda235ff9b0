/*
 * ddl_script.h
 *	  What the files that write DDL share: the script under construction.
 */
#ifndef STARLOAD_SCHEMA_DDL_SCRIPT_H
#define STARLOAD_SCHEMA_DDL_SCRIPT_H

#include "schema/ddl_statement.h"
#include "schema/model.h"

/* The major version that will run the statements. */
#define TARGET_VERSION PG_MAJORVERSION_NUM

typedef struct DdlScript
{
	Connection *connection;
	TableSet *set; /* NULL when only preparing types */
	const char *target_schema;
	bool for_this_database; /* otherwise nothing is known of the target */
	DdlPhase phase;
	List *statements;
	List *schemas;		  /* names of those that exist or are created */
	List *new_schemas;	  /* C strings: those that are created */
	List *authors;		  /* names of the roles that get prerequisites */
	List *admissions;	  /* the grants on new schemas that are written */
	struct HTAB *created; /* the tables that are written */
	struct Prerequisites *prerequisites;
} DdlScript;

/* ddl_script.c */
extern DdlStatement *script_add(DdlScript *script, DdlKind kind, Table *table,
								const char *format, ...)
	pg_attribute_printf(4, 5);
extern void script_comment(DdlScript *script, Table *table,
						   const char *comment, const char *format, ...)
	pg_attribute_printf(4, 5);
extern void script_need_schema(DdlScript *script, const char *schema,
							   const char *like);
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
extern void write_drops(DdlScript *script);

/* ddl_table.c */
extern void write_table(DdlScript *script, Table *table);
extern void write_tables(DdlScript *script);

/* ddl_constraint.c */
extern bool constraint_is_late(const TableConstraint *constraint);
extern bool is_declared_here(const TableConstraint *constraint);
extern char *constraint_clause(const TableConstraint *constraint);
extern void write_indexes(DdlScript *script);
extern void write_constraints(DdlScript *script);

#endif /* STARLOAD_SCHEMA_DDL_SCRIPT_H */
