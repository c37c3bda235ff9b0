/*
 * ddl_statement.h
 *	  One statement of a script, and what it is about.
 */
#ifndef STARLOAD_SCHEMA_DDL_STATEMENT_H
#define STARLOAD_SCHEMA_DDL_STATEMENT_H

#include "schema/table.h"

typedef enum DdlPhase
{
	PHASE_DROP,
	PHASE_PREPARE,
	PHASE_CREATE,
	PHASE_INDEX,
	PHASE_CONSTRAINT
} DdlPhase;

typedef enum DdlKind
{
	DDL_DROP_FOREIGN_KEY, /* opens a cycle */
	DDL_DROP_TABLE,		  /* a whole tree */
	DDL_DISOWN_SEQUENCE,  /* so that its owner can go before its users */
	DDL_DROP_SEQUENCE,	  /* one that no dropped table takes along */
	DDL_SCHEMA,
	DDL_PREREQUISITE, /* an extension, type, function or the like */
	DDL_SETTING,	  /* for scripts; connection_pin_settings() covers it */
	DDL_SEQUENCE,
	DDL_TABLE,
	DDL_ATTACH_PARTITION,
	DDL_INDEX,		  /* CREATE INDEX, on that one table or partition */
	DDL_KEY,		  /* ALTER TABLE ONLY: primary key, unique or exclusion */
	DDL_ATTACH_INDEX, /* follows both indexes */
	DDL_STATISTICS,
	DDL_CHECK, /* a NOT VALID check or NOT NULL, which rows may break */
	DDL_FOREIGN_KEY,
	DDL_OWNER, /* a change of owner, or a grant */
	DDL_ROW_SECURITY,
	DDL_PROPERTY, /* any other ALTER of the object; it reads no rows */
	DDL_COMMENT
} DdlKind;

typedef struct DdlStatement
{
	DdlPhase phase;
	DdlKind kind;
	char *sql;

	/* What it is about; each is NULL where it does not apply. */
	Table *table; /* the very table or partition; see table->root */
	TableIndex *index;
	TableConstraint *constraint;
	Sequence *sequence;
} DdlStatement;

#endif /* STARLOAD_SCHEMA_DDL_STATEMENT_H */
