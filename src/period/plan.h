/*
 * plan.h
 *	  The tables of a call that clears or refreshes one period.
 */
#ifndef STARLOAD_PERIOD_PLAN_H
#define STARLOAD_PERIOD_PLAN_H

#include "utils/hsearch.h"

#include "load/load.h"
#include "period/period_key.h"
#include "sequence/reseed.h"

/* The arguments that say which period a call is about. */
typedef struct PeriodChoice
{
	const char *column; /* as it was typed */
	int32 number;
	bool is_left_out; /* is the number the current one of the grain? */
	bool backfill;
	bool has_grain;
	Grain grain;
	const char *time_zone; /* NULL for the session's */
} PeriodChoice;

typedef struct PeriodPlan
{
	List *tables;	   /* PeriodTable; parents first, once ordered */
	List *loads;	   /* StarLoad, in the same order; for a refresh */
	HTAB *by_member;   /* PeriodTable, by the OID of each of its members */
	Deletion deletion; /* from period_plan_lock() to period_plan_finish() */
	const char *column;
	PeriodChoice period;
} PeriodPlan;

typedef struct PeriodTable
{
	PeriodPlan *plan;
	Oid relid;
	Oid reported;			 /* relid, or the table that it stands in for */
	char *name;				 /* of relid: quoted, with the schema */
	AttrNumber column;		 /* the period's */
	const char *column_name; /* quoted */
	PeriodRange range;

	/* Set by period_plan_lock() */
	List *members;	/* OIDs of the table and its descendants */
	List *counters; /* KeyColumn: those whose sequences the call reseeds */
	List *borrowed; /* and those whose sequences serve other tables */

	List *references; /* private to references.c */

	/* For a refresh */
	LoadSpec *load;
	const char *source_text;
	const char *source_schema; /* for a snapshot */
	List *lookup_tables;	   /* OIDs */
	TidList old_tids;		   /* before a keyed load that takes two passes */
	bool allow_empty;
	bool loaded;

	/* What was done */
	int64 deleted;
	LoadResult result;
	NextKey next_key;
	List *schema_changes; /* C strings */
} PeriodTable;

extern PeriodPlan *period_plan_create(const PeriodChoice *period);
extern PeriodTable *period_plan_add_table(PeriodPlan *plan, Oid relid);
extern PeriodTable *period_plan_table_holding(const PeriodPlan *plan,
											  Oid relid);
extern void period_plan_lock(PeriodPlan *plan);
extern void period_plan_finish(PeriodPlan *plan);

extern bool period_table_is_keyed(const PeriodTable *table);
extern char *period_table_condition(const PeriodTable *table);
extern Statement *period_statement(const PeriodTable *table, const char *head,
								   const TidList *only);

#endif /* STARLOAD_PERIOD_PLAN_H */
