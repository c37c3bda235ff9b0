/*
 * row_security.h
 *	  Row security for a table that holds another's rows.
 */
#ifndef STARLOAD_SCHEMA_ROW_SECURITY_H
#define STARLOAD_SCHEMA_ROW_SECURITY_H

#include "schema/table.h"

/* source has been through model_read() or model_read_outline(). */
extern char *row_security_statement(const Table *source, const char *target,
									bool keeps_owner);
extern bool row_security_is_forced(Oid target, const Table *source);
extern void row_security_inherit(Oid target, const Table *source);
extern void row_security_follow_parent(Oid partition);

#endif /* STARLOAD_SCHEMA_ROW_SECURITY_H */
