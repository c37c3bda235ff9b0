/*
 * load.h
 *	  The row pipeline: source, columns, lookups, match, keys, writer.
 *
 * load_dimension, load_fact and refresh_period each fill in a LoadSpec.  Text
 * fields hold the SQL argument of the same name, or NULL.
 */
#ifndef STARLOAD_LOAD_LOAD_H
#define STARLOAD_LOAD_LOAD_H

#include "datatype/timestamp.h"
#include "utils/jsonb.h"

#include "base/command.h"
#include "base/locks.h"
#include "sequence/surrogate.h"
#include "source/source.h"

typedef enum LoadKind
{
	LOAD_DIMENSION,
	LOAD_FACT,
	LOAD_PERIOD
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

/*
 * What a LOAD_PERIOD has besides.  Every row is stamped with the period and
 * given a new surrogate.  Under a key, staged rows are matched with that
 * period's rows alone, and any column that differs is overwritten.
 */
typedef struct LoadPeriod
{
	AttrNumber column;
	int32 value;
	bool was_cleared; /* did it have rows, which are all deleted? */

	/* The LoadSpec of every table in the call, for lookups among them. */
	List *specs;

	/*
	 * Called once, when the source has been read and nothing is written yet.
	 * absent has the period's rows that no staged key matched; it is empty
	 * without a key.  This is the moment to delete rows and to reseed.
	 * May be NULL.
	 */
	void (*make_room)(void *arg, int64 staged, const TidList *absent);
	void *arg;
} LoadPeriod;

typedef struct LoadSpec
{
	LoadKind kind;
	Oid target;
	RowSource *source;
	const char *key;
	const char *surrogate;
	const char *overwrite;
	Jsonb *lookups;
	bool dry_run;

	/* LOAD_DIMENSION */
	const char *track;
	const char *order_by;
	TimestampTz as_of;
	const char *changed_at;
	const char *validity;
	bool close_absent;
	bool skip_null_keys;
	bool allow_empty;
	bool inferring; /* add members on behalf of a lookup that misses them */

	/* LOAD_FACT, and the defaults for the other kinds' lookups */
	const char *event_time;
	OnMissing on_missing;
	int64 unknown_key;
	Oid rejects;

	LoadPeriod *period;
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
	Jsonb *missing;
	const Surrogate *surrogate; /* NULL if the target has none */
	bool has_keys;				/* are first_key and last_key set? */
	int64 first_key;
	int64 last_key;
} LoadResult;

/* A spec with the default of every argument. */
extern LoadSpec *load_spec_create(LoadKind kind, Oid target);

/* Check the caller's rights and add the locks.  This needs no source yet. */
extern void load_add_locks(const LoadSpec *spec, LockSet *locks);

/* The OIDs of the tables that a load may look keys up in. */
extern List *load_lookup_tables(const LoadSpec *spec);

/* With those locks held, read the source under snapshot and load it. */
extern LoadResult load_run(const LoadSpec *spec, Snapshot snapshot);

/* All of that, for a call that loads one table. */
extern LoadResult load_table(LoadSpec *spec, const char *source);

#endif /* STARLOAD_LOAD_LOAD_H */
