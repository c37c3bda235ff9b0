/*
 * plan.h
 *	  What a load will do with each column.
 */
#ifndef STARLOAD_LOAD_PLAN_H
#define STARLOAD_LOAD_PLAN_H

#include "join/table_read.h"
#include "load/business_key.h"
#include "load/feed.h"
#include "load/lookup_request.h"
#include "load/validity.h"
#include "sequence/surrogate.h"
#include "source/convert.h"

/* What a staged column means for a key that the target has already. */
typedef enum ColumnRole
{
	ROLE_FIXED = 0, /* the key and the surrogate never change */
	ROLE_OVERWRITE = 1 << 0,
	ROLE_TRACK = 1 << 1,
	ROLE_OTHER = 1 << 2, /* written only to new rows and inferred members */
	ROLE_STAMP = 1 << 3	 /* written along with any other, and never compared */
} ColumnRole;

/* A lookup, resolved against the source and the dimension. */
typedef struct Lookup
{
	LookupRequest *request;
	const char *column_name; /* the first that it fills */
	char *match_names;		 /* the dimension's, for messages */
	List *fills;			 /* attribute numbers in the target, */
	List *copies;			 /* and of their values in the dimension */
	List *matches;			 /* the dimension's business key, */
	List *sources;			 /* and where the source has it */
	const char *condition;	 /* on the dimension's rows, or NULL */
	const char *members;	 /* likewise; see member_condition() */
	bool default_key;	/* does a default fill the column that it copies? */
	Validity *validity; /* NULL if the dimension has no history */
	bool not_null;		/* do the columns filled refuse a null? */

	bool by_member; /* does the load's key hold the member, not its version? */

	/* If the call's on_missing cannot apply here: why, and what it was */
	const char *obstacle;
	OnMissing waived_policy;

	Datum unknown_key; /* under MISSING_UNKNOWN, in the type of its column */

	/* Columns of the staged row */
	int fill_columns[INDEX_MAX_KEYS];
	int key_columns[INDEX_MAX_KEYS];
	int time_column; /* NO_COLUMN to take the version at "time" */
	Moment time;
} Lookup;

/* An entry of "stamp" that reads no column of the source. */
typedef struct OwnStamp
{
	AttrNumber column;
	NullableDatum value; /* unless it is volatile, and so has: */
	ExprState *expression;
	ExprContext *context;
	Cast *cast;
} OwnStamp;

/* What "columns" and "stamp" say about the target's columns. */
typedef struct ColumnMapping
{
	Bitmapset *claimed;	 /* those that either names */
	TupleDesc unclaimed; /* the target's, with those marked as dropped */
	AttrNumber *inputs;	 /* by attribute number: the source's column, if any */
	Bitmapset *taken;	 /* all of the inputs */
	bool rest_may_be_null;
} ColumnMapping;

/* One item of order_by. */
typedef struct OrderKey
{
	int column;
	bool descending;
	bool nulls_first;
	bool untyped; /* text that stays text, so it may mean anything */
} OrderKey;

/*
 * A staged row has three parts: the columns that are written to the target,
 * others that the match and the insert need, and those that only lookups,
 * order_by and rejects read.
 */
typedef struct LoadPlan
{
	const LoadSpec *spec;
	Relation target;
	TupleDesc pinned; /* its columns; see plan_alter_target() */
	ColumnMapping mapping;
	const char *label;
	List *foreign_keys;
	Converter *converter; /* its layout is the whole staged row */
	RowLayout kept;		  /* the first two parts */

	/* The first part */
	int nwritten;
	AttrNumber *attributes;
	ColumnRole *roles;
	int nkeys; /* 0 if every row is appended */
	int key_columns[INDEX_MAX_KEYS];
	int surrogate_column; /* NO_COLUMN unless the source supplies it */
	List *key;			  /* the key columns' attribute numbers */
	List *locator;		  /* the target's columns that find a row again */

	/*
	 * In the key above, a member's business key may stand for its surrogate.
	 * Those parts are in the second part of a staged row, and are read through
	 * joins.
	 */
	const char *joins;
	List *joined;
	const char *key_names;
	List *stored_key; /* the key as the target's own columns */
	int stored_key_columns[INDEX_MAX_KEYS];

	/* The second part; each may be NO_COLUMN */
	int period_column; /* the row's own period; a date is in the first part */
	int number_column; /* the source row, once order_by has moved it */
	int rank_column;   /* equal in rows that order_by does not tell apart */
	int start_column;  /* changed_at */
	int first_column;  /* without changed_at: first_from, in a new member */
	int end_column;	   /* the Moment at which that version ends */

	/* The third part; each may be NO_COLUMN */
	int given_time_column;	   /* changed_at, before it loses anything */
	int unrounded_time_column; /* the same with all of its decimals */
	int reason_column;		   /* why the row is rejected, or null */
	int original_column;	   /* the first of the source's own, for rejects */

	Surrogate *surrogate;	/* NULL if there is none */
	AttrNumber default_key; /* or else, one that its default fills */
	bool versioning;		/* may the load start and end versions? */
	Validity *validity;		/* NULL if the target keeps no history */
	Datum as_of;			/* in the validity columns' type */
	AttrNumber is_inferred;
	Flag inferred_flag;		/* its spelling, if there is that column */
	Bitmapset *own_domains; /* columns for plan_check_own_value() to check, */
	void **domain_checks;	/* and domain_check()'s cache for each column */
	Bitmapset *stamped; /* the columns in "stamp": ROLE_STAMP, or else in */
	List *own_stamps;
	bool stamp_runs_queries; /* an own one, in a volatile function */
	Expr *member_predicate;	 /* NULL if all rows are members */
	const char *members;	 /* the same as SQL */
	List *lookups;
	List *held; /* Relations that stay open, as the target does */
	List *order;
	Feed feed;
} LoadPlan;

/* A lookup while it is planned. */
typedef struct LookupDraft
{
	LoadPlan *plan;
	Lookup *lookup;
	Relation dimension;
	const char *label;
	List *keys; /* UniqueKey: those that could be its business key */
} LookupDraft;

/* plan.c */
extern LoadPlan *plan_begin(const LoadSpec *spec);
extern LoadPlan *plan_load(const LoadSpec *spec);
extern void plan_close(const LoadPlan *plan);
extern void plan_alter_target(LoadPlan *plan, void (*alter)(void *arg),
							  void *arg);
extern void plan_check_own_value(const LoadPlan *plan, AttrNumber column,
								 Datum value, bool isnull);
extern int plan_column_of(const LoadPlan *plan, AttrNumber attribute);
extern int64 plan_row_number(const LoadPlan *plan, const Datum *values,
							 int64 position);
extern char *plan_describe_key(const LoadPlan *plan, const Datum *values,
							   const bool *nulls);
extern char *period_condition(const LoadPeriod *period, Oid relid,
							  AttrNumber column);

/* plan_columns.c */
extern Bitmapset *plan_written(LoadPlan *plan, const ForeignKey **unfilled);
extern void plan_add_written(LoadPlan *plan, AttrNumber column,
							 AttrNumber from, Node *expression);

/* plan_mapping.c */
extern void plan_mapping(LoadPlan *plan);
extern List *argument_members(Jsonb *object, const char *argument,
							  const char *example);
extern AttrNumber plan_claim_column(LoadPlan *plan, const char *name,
									const char *argument);
extern AttrNumber plan_source_column(const LoadPlan *plan, AttrNumber column);
extern bool plan_source_has(const LoadPlan *plan, AttrNumber column);

/* stamp.c */
extern void claim_stamped_columns(LoadPlan *plan);
extern void plan_stamps(LoadPlan *plan);
extern NullableDatum own_stamp_value(const OwnStamp *stamp);

/* plan_checks.c */
extern void refuse_columns_left_null(const LoadPlan *plan,
									 const Bitmapset *filled);
extern void check_columns(const LoadPlan *plan, const Bitmapset *filled,
						  const ForeignKey *unfilled);

/* plan_feed.c */
extern void plan_feed_columns(LoadPlan *plan);
extern void plan_feed(LoadPlan *plan);
extern bool plan_sorts_by_newer(const LoadSpec *spec);
extern bool lookup_is_needless(const LoadPlan *plan, const Lookup *lookup,
							   const RowBatch *batch, int row);

/* plan_history.c */
extern void plan_history(LoadPlan *plan);
extern void plan_inference(LoadPlan *plan);
extern void plan_change_times(LoadPlan *plan);
extern void refuse_unkept_flags(const LoadPlan *plan, const Bitmapset *filled);
extern void plan_conventions(LoadPlan *plan);
extern void check_end_convention(const LoadPlan *plan,
								 const LoadResult *result);

/* plan_identity.c */
extern void stage_member_keys(LoadPlan *plan);
extern void plan_identity(LoadPlan *plan);
extern void plan_identity_roles(LoadPlan *plan);

/* plan_expression.c */
extern Node *plan_parse_expression(LoadPlan *plan, const char *text,
								   const char *argument);
extern Node *plan_transform_expression(LoadPlan *plan, Node *raw,
									   const char *argument);

/* plan_surrogate.c */
extern AttrNumber first_integer_column(Relation table);
extern AttrNumber implied_surrogate(Relation table);
extern void plan_surrogate(LoadPlan *plan);

/* plan_key.c */
extern void plan_key(LoadPlan *plan);
extern void plan_locator(LoadPlan *plan);
extern void plan_roles(LoadPlan *plan);

/* plan_lookups.c */
extern AttrNumber dimension_surrogate(const LookupRequest *request,
									  Relation target, Relation dimension,
									  const LoadSpec *sibling);
extern Bitmapset *columns_for_lookups(const LoadPlan *plan, List *requests);
extern const ForeignKey *resolve_lookups(LoadPlan *plan, List *requests,
										 Bitmapset **filled);
/* lookup_match.c */
extern const LoadSpec *sibling_spec(const LoadPlan *plan, Oid relid);
extern List *namesakes(List *columns, TupleDesc from, TupleDesc to,
					   const char *owner);
extern void choose_matches(LookupDraft *draft);

/* plan_lookup_inputs.c */
extern void stage_lookup_inputs(LoadPlan *plan);
extern void stage_lookup_key(LoadPlan *plan, Lookup *lookup);
extern void waive_policy(Lookup *lookup, const char *obstacle);
extern void plan_unknown_keys(LoadPlan *plan);

/* plan_event_time.c */
extern bool plan_writes_time(const LoadPlan *plan);
extern AttrNumber plan_only_time(const LoadPlan *plan, StringInfo candidates);
/* plan_order.c */
extern void plan_order(LoadPlan *plan);

/* plan_rejects.c */
extern void plan_rejects(LoadPlan *plan);

#endif /* STARLOAD_LOAD_PLAN_H */
