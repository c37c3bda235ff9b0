/*
 * table.h
 *	  A table, local or remote, and its definition, as plain structs.
 *
 * Names are unquoted unless called qualified.  Types and expressions are SQL
 * text that means the same under any search_path.  What is absent is NULL.
 */
#ifndef STARLOAD_SCHEMA_TABLE_H
#define STARLOAD_SCHEMA_TABLE_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

/* Why a table is in a set.  The first reason that applies wins. */
typedef enum InclusionReason
{
	REASON_ABSENT,
	REASON_NAMED, /* it, or a member of its tree, is in the list */
	REASON_CHILD, /* the walk down reached it */
	REASON_EXTRA, /* it is in the second list */
	REASON_PARENT /* the walk up reached it */
} InclusionReason;

/* A table, a partition or an inheritance child. */
typedef struct Table
{
	Oid oid;
	char *schema;
	char *name;
	char *qualified; /* quoted, with the schema */
	char kind;		 /* RELKIND_*; only a non-root can be foreign */
	bool is_partition;
	bool has_chunks; /* are its children an extension's, and so left out? */
	InclusionReason reason;
	bool extra;			/* is its tree in the second list? */
	struct Table *root; /* itself, for a root; of several, see form_trees() */
	List *inherits;		/* Table: direct parents in the set, as declared */
	List *heirs;		/* Table: direct partitions or children, by name */

	/* Roots only */
	List *members;	  /* Table whose root this is, itself first */
	List *depends_on; /* other roots that the tree references, by name */
	bool references_itself;
	int step;  /* from 1 */
	int level; /* from 0 */
	int cycle; /* from 1; 0 outside a cycle */

	struct TableDefinition *definition; /* NULL until model_read() */
} Table;

typedef struct Sequence
{
	Oid oid;
	char *schema;
	char *name;
	char *qualified;
	char *type;
	char *options; /* all but the type, each after a space */
	bool unlogged;
	char *owner;
	char *comment;
	Table *table;		   /* the table in the set that owns it, if any */
	struct Column *column; /* and the column */
	bool identity;
	List *users; /* Table: those that own it or draw from it */

	/* Set by ddl_name_targets() */
	char *target_name;
	char *target; /* qualified */
} Sequence;

typedef struct Column
{
	char *name;
	AttrNumber number; /* in the source; a copy's may differ */
	Oid type_oid;
	char *type; /* with the typmod */
	Oid collation_oid;
	char *collation; /* qualified; NULL if it is the type's */
	bool not_null;
	bool is_local;	  /* declared here, not only inherited */
	char identity;	  /* ATTRIBUTE_IDENTITY_*, or 0 */
	char generated;	  /* 's' (stored), 'v' (virtual), or 0 */
	char *expression; /* the default or the generation expression */
	Oid default_oid;
	List *sequences; /* Sequence: the identity's, or those of the default */
	struct TableConstraint *not_null_constraint; /* from PostgreSQL 18 */
	char storage;								 /* 0 if it is the type's */
	char compression;
	char *statistics;
	char *options;
	char *comment;
} Column;

/* CONSTRAINT_NOTNULL, which older headers lack. */
#define NOT_NULL_CONSTRAINT 'n'

typedef struct TableConstraint
{
	Oid oid;
	char *name;
	char kind; /* CONSTRAINT_* */
	Table *table;
	List *columns; /* Column; NIL for a check or an exclusion */
	bool is_local;
	bool no_inherit;
	bool deferrable;
	bool deferred;
	bool validated;
	bool enforced;
	bool temporal;	  /* WITHOUT OVERLAPS or PERIOD, on the last column */
	char *expression; /* a check's condition; an exclusion's definition */
	char *comment;

	/* Foreign keys only */
	Oid parent_oid;
	Table *parent;		  /* NULL outside the set */
	List *parent_columns; /* Column */
	char match;			  /* FKCONSTR_MATCH_* */
	char on_update;		  /* FKCONSTR_ACTION_* */
	char on_delete;
	List *on_delete_columns; /* Column */
	bool covers_tree;		 /* set by tree_keys(), on a copy */
} TableConstraint;

typedef struct TableIndex
{
	Oid oid;
	char *name;
	Table *table;
	TableConstraint *constraint; /* the key or exclusion that it enforces */
	struct TableIndex *parent;	 /* the partitioned index it is attached to */
	bool unique;
	bool nulls_not_distinct;
	bool clustered;
	bool replica_identity;
	List *columns;	  /* Column; NULL for an expression */
	List *included;	  /* Column */
	char *definition; /* from USING on; NULL for a plain btree or a key */
	char *options;
	char *tablespace;
	char *statistics; /* ALTER INDEX subcommands that set statistics targets */
	char *comment;

	/* Set by ddl_name_targets() */
	char *target_name;
	char *target; /* qualified */
} TableIndex;

/* What CREATE STATISTICS makes. */
typedef struct Statistics
{
	Oid oid;
	char *schema;
	char *name;
	char *definition; /* the kinds, ON and the columns */
	char *owner;
	char *sample; /* the statistics target */
	char *comment;
	char *target; /* qualified; set by ddl_name_targets() */
} Statistics;

typedef struct TableDefinition
{
	List *columns;		/* Column, in order, without dropped ones */
	List *excluded;		/* Column: left out of those by a snapshot */
	List *constraints;	/* TableConstraint, by name, without foreign keys */
	List *foreign_keys; /* TableConstraint, by name: declared here, within the
						   set */
	List *outside_keys; /* TableConstraint: foreign keys that leave the set */
	List *indexes;		/* TableIndex, by name */
	List *statistics;	/* Statistics, by name */
	TableConstraint *primary_key;
	char *owner;
	bool row_security;
	bool forces_row_security; /* on the owner too */
	bool unlogged;
	char replica_identity;
	char *access_method; /* NULL for heap */
	char *options;
	char *tablespace;
	char *of_type;
	char *partition_key;
	char *partition_bound;
	char *comment;
	double rows; /* the planner's estimate; negative when unknown */
	int64 pages;

	/* Set by ddl_name_targets() */
	char *target_schema; /* the copy keeps the table's own name */
	char *target;		 /* qualified */
} TableDefinition;

#endif /* STARLOAD_SCHEMA_TABLE_H */
