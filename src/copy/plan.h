/*
 * plan.h
 *	  The state that the steps of a copy share.
 */
#ifndef STARLOAD_COPY_PLAN_H
#define STARLOAD_COPY_PLAN_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"
#include "utils/snapshot.h"

#include "schema/ddl.h"
#include "subset/row_set.h"

/* In the order of copy_if_exists_words. */
typedef enum IfExists
{
	EXISTS_ERROR,
	EXISTS_REPLACE,
	EXISTS_RELOAD
} IfExists;

/* What a reload does about triggers and rules. */
typedef enum Triggers
{
	TRIGGERS_SKIP,
	TRIGGERS_FIRE,
	TRIGGERS_AS_SOURCE /* skip those that the source has, and refuse others */
} Triggers;

/* Pointers hold the SQL argument of the same name, or NULL. */
typedef struct CopySpec
{
	const char *tables;
	const char *target_schema; /* parsed */
	Follow follow;
	IfExists if_exists;
	const char *filter;
	const char *whole;
	const char *exclude;
	Jsonb *links;
	Jsonb *mask;
	const char *server;
	int jobs; /* 0 to choose */
	bool dry_run;
	bool unmasked_is_error;
	Triggers triggers;
	const char *owner; /* parsed */
	bool allow_empty;
} CopySpec;

/*
 * The rows that one query reads and one writer stores: those of a table
 * without its inheritance children, or of a whole partitioned table.
 */
typedef struct Transfer
{
	int number; /* its index in CopyPlan.transfers */
	Table *table;
	List *members;			 /* Table: itself, and its partitions */
	const char *target_name; /* qualified */
	Oid target;				 /* InvalidOid while there is none */
	bool kept;				 /* is the target reloaded, rather than created? */
	List *new_partitions;	 /* Table: members that a kept target lacks */

	/* What is read */
	List *masks;		   /* Mask */
	bool in_mask;		   /* does the argument have an entry for the table? */
	List *unmasked;		   /* Mask: columns that are named to go as they are */
	const char *condition; /* the filter, if no foreign key adds rows */
	RowSet *subset;		   /* NULL for all rows */
	List *cuts;			   /* CutColumn */
	List *parts;		   /* SubsetPart, if some rows lose a cut key */

	/* What is checked, and when */
	bool indexed;		/* have its index statements run? */
	int load_number;	/* from 1 if it loads while workers run, else 0 */
	List *checked_keys; /* TableConstraint: foreign keys that we check */

	/* The outcome */
	List *statistics; /* see statistics.h; NIL leaves them to ANALYZE */
	int64 rows;
	int64 pulled_in;
	int64 microseconds;
} Transfer;

typedef struct CopyPlan
{
	const CopySpec *spec;
	Connection *source;
	TableSet *set;
	Snapshot snapshot;		 /* for a local source */
	List *transfers;		 /* Transfer, parents first */
	List **by_step;			 /* those of each root; index by its step */
	List *subset_tables;	 /* SubsetTable for each transfer, with a filter */
	List *statements;		 /* DdlStatement: all that are to run */
	bool needs_callers_path; /* for the functions that they run */

	/* The marked rows of extensions, whose tables are not in the set */
	List *extension_transfers; /* Transfer, parents first */
	List *extension_deletes;   /* SQL that removes the rows here */
} CopyPlan;

extern void plan_transfers(CopyPlan *plan);
extern const char *plan_target_schema(const CopyPlan *plan,
									  const Table *table);
extern List *all_transfers(const CopyPlan *plan);
extern Transfer *transfer_of(const CopyPlan *plan, const Table *table);
extern List *transfer_foreign_keys(const Transfer *transfer);
extern bool has_foreign_member(const Transfer *transfer);
extern bool transfer_indexes_need_path(const CopyPlan *plan,
									   const Transfer *transfer);
extern int64 transfer_expected_rows(const Transfer *transfer);
extern int64 transfer_expected_pages(const Transfer *transfer);
extern void transfer_charge(Transfer *transfer, TimestampTz start);

#endif /* STARLOAD_COPY_PLAN_H */
