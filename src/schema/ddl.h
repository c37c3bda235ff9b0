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

#include "schema/model.h"

typedef enum DdlPhase
{
	PHASE_DROP,
	PHASE_PREPARE,
	PHASE_CREATE,
	PHASE_INDEX,
	PHASE_CONSTRAINT
} DdlPhase;

extern const char *const ddl_phase_words[];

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
	DDL_OWNER,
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

/* The set has been through model_read().  target_schema is a parsed name. */
extern void ddl_name_targets(TableSet *set, const char *target_schema);
extern List *ddl_build(TableSet *set, const char *target_schema,
					   bool with_drop);
extern List *ddl_prepare_columns(Connection *connection, List *columns);

#endif /* STARLOAD_SCHEMA_DDL_H */
