/*
 * ddl.h
 *	  The statements that create a copy of a set of tables.
 *
 * Run them in order, under connection_pin_settings().  Within the index and
 * constraint phases, statements of different roots may run in any order, as
 * long as a foreign key comes after the indexes of the table it references.
 * No statement moves a sequence: a new one stands at its start value.
 */
#ifndef STARLOAD_SCHEMA_DDL_H
#define STARLOAD_SCHEMA_DDL_H

#include "schema/ddl_statement.h"
#include "schema/model.h"

extern const char *const ddl_phase_words[];

/* The set has been through model_read().  target_schema is a parsed name. */
extern void ddl_name_targets(TableSet *set, const char *target_schema);
extern List *ddl_build(TableSet *set, const char *target_schema,
					   bool with_drop);
extern List *ddl_prepare_columns(Connection *connection, List *columns);

#endif /* STARLOAD_SCHEMA_DDL_H */
