/*
 * spec.h
 *	  What a load is asked to do, and what it reports.
 */
#ifndef STARLOAD_LOAD_SPEC_H
#define STARLOAD_LOAD_SPEC_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"

#include "base/command.h"
#include "load/period_range.h"
#include "sequence/surrogate.h"
#include "source/source.h"

typedef enum LoadKind
{
	LOAD_DIMENSION = 1 << 0,
	LOAD_FACT = 1 << 1,
	LOAD_PERIOD = 1 << 2,
	LOAD_IMPORT = 1 << 3
} LoadKind;

/* In the order of on_missing_words. */
typedef enum OnMissing
{
	MISSING_ERROR,
	MISSING_NULL,
	MISSING_UNKNOWN,
	MISSING_REJECT,
	MISSING_INFER
} OnMissing;

extern const char *const on_missing_words[];

/* Each in the order of its words in options.c. */
typedef enum OnAbsent
{
	ABSENT_KEEP,
	ABSENT_CLOSE,
	ABSENT_DELETE
} OnAbsent;

typedef enum OnNullKey
{
	NULL_KEY_ERROR,
	NULL_KEY_SKIP
} OnNullKey;

/*
 * What a LOAD_PERIOD has besides.  Every row is stamped with the period,
 * unless it brings its own date, and is given a new surrogate.  Under a key,
 * staged rows are matched with that period's rows alone, and any column that
 * differs is overwritten.
 */
typedef struct LoadPeriod
{
	AttrNumber column;
	PeriodRange range;

	/* The LoadSpec of every table in the call, for lookups among them. */
	List *specs;

	/*
	 * Called once, when the source has been read and nothing is written yet.
	 * absent has the period's rows that no staged key matched; it is empty
	 * without a key.  This is the moment to delete rows and to reseed.
	 * May be NULL.
	 */
	void (*make_room)(void *arg, int64 staged, int64 added,
					  const TidList *absent);
	void *arg;
} LoadPeriod;

/* An option's field has the name of its SQL argument; see options.c. */
typedef struct LoadSpec
{
	LoadKind kind;
	Oid target;
	const char *source_text;
	RowSource *source; /* opened once the locks are held */
	const char *key;
	const char *surrogate;
	const char *overwrite;
	Jsonb *lookups;
	Jsonb *columns;
	Jsonb *stamp;
	const char *server; /* for load_table() */
	Jsonb *parse;
	bool dry_run;
	bool keeps_sequences;	/* move none, as the rows will be rolled back */
	bool lookups_postponed; /* the source has columns for a later pass */

	/* LOAD_DIMENSION and LOAD_FACT */
	const char *order_by;
	const char *scope;
	OnAbsent on_absent;
	bool allow_empty;
	const char *deleted_when;
	const char *newer;
	const char *ignore_nulls;
	Oid rejects;
	int64 max_rejects;

	/* LOAD_DIMENSION */
	const char *track;
	TimestampTz as_of;
	const char *changed_at;
	const char *validity;
	Jsonb *history;
	OnNullKey on_null_key;
	bool inferring; /* add members on behalf of a lookup that misses them */

	/* LOAD_FACT, and the defaults for the other kinds' lookups */
	const char *event_time;
	OnMissing on_missing;
	int64 unknown_key;
	const char *partitions;

	LoadPeriod *period;

	/* In a star */
	List *dimensions;	   /* LoadSpecs, whose options serve lookups in them */
	bool finds_event_time; /* take a row's only time, if none is named */
	List *sharers; /* LoadSpecs of the dimensions that have the same source */
} LoadSpec;

typedef struct LoadResult
{
	int64 staged;
	int64 inserted;
	int64 updated;
	int64 versioned;
	int64 existing;
	int64 duplicates;
	int64 skipped;
	int64 rejected;
	int64 closed;
	int64 deleted;
	Jsonb *missing;
	const Surrogate *surrogate; /* NULL if the target has none */
	bool has_keys;				/* are first_key and last_key set? */
	int64 first_key;
	int64 last_key;
} LoadResult;

/* A spec with the default of every argument. */
extern LoadSpec *load_spec_create(LoadKind kind, Oid target);

#endif /* STARLOAD_LOAD_SPEC_H */
