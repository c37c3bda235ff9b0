/*
 * validity.h
 *	  The columns in which a dimension keeps its history.
 */
#ifndef STARLOAD_LOAD_VALIDITY_H
#define STARLOAD_LOAD_VALIDITY_H

#include "datatype/timestamp.h"

#include "join/version_span.h"
#include "load/flag.h"
#include "load/history_options.h"

#define DEFAULT_VALIDITY "valid_from, valid_to"

/* Tools write 2099-12-31, 2999-12-31 or 9999-12-31 for "no end". */
#define FIRST_OPEN_YEAR 2099

/* A time as the validity columns' own type counts it, widened. */
typedef int64 Moment;

#define MOMENT_FIRST PG_INT64_MIN
#define MOMENT_OPEN PG_INT64_MAX

/* is_current, and the column that "history" names */
#define MAX_CURRENT_FLAGS 2

/* How long before the next start other tools put an inclusive end. */
#define NTICKS 11
#define NO_TICK (-1)
extern const Interval validity_ticks[NTICKS];

/* An end that is a Moment is always exclusive, whatever the table stores. */
typedef struct Validity
{
	AttrNumber from;
	AttrNumber to;
	Oid type;		/* date, timestamp or timestamptz */
	Datum open_end; /* what "to" holds in a version that has not ended */
	bool open_end_is_null;
	bool has_default_end;
	Moment open_from;  /* any end from here on counts as open */
	Moment first_from; /* MOMENT_OPEN unless it is given */

	Flag flags[MAX_CURRENT_FLAGS]; /* true in open versions */
	int nflags;
	bool has_current;		/* does "history" say which column is the flag, */
	bool has_no_other_flag; /* or that there is none besides is_current? */

	Inclusive inclusive;
	Interval tick; /* if inclusive: from a stored end to the next start */
	bool tick_is_assumed; /* until the table's rows show another */
} Validity;

/* What a version holds in the columns that say when it ends. */
typedef struct VersionEnd
{
	int count;
	AttrNumber columns[1 + MAX_CURRENT_FLAGS];
	Datum values[1 + MAX_CURRENT_FLAGS];
	bool nulls[1 + MAX_CURRENT_FLAGS];
} VersionEnd;

extern Validity *validity_find(Relation table, const char *names,
							   Jsonb *history, bool required);
extern Bitmapset *validity_columns(const Validity *validity);
extern VersionEnd validity_end(const Validity *validity, Moment end);
extern Datum validity_beginning(const Validity *validity);
extern Moment validity_add(const Validity *validity, Moment time,
						   Interval span);
extern int validity_tick_between(const Validity *validity, Moment end,
								 Moment start);
extern void validity_ask_inclusive(Oid relid, const char *detail);
extern void validity_ask_about_gap(Oid relid, const Validity *validity,
								   const char *member, Moment end);
extern bool type_is_time(Oid base_type);
extern bool column_holds_times(Relation table, int column);
extern int time_precision(Form_pg_attribute column);

/* The start of a member's first version, if it is first seen at this time. */
static inline Moment
validity_first_start(const Validity *validity, Moment seen)
{
	return Min(validity->first_from, seen);
}

/* For a read of the versions that hold from a time on. */
static inline VersionSpan
validity_span(const Validity *validity, Moment since)
{
	return (VersionSpan){validity->from,	  validity->to, validity->type,
						 validity->open_from, since,		MOMENT_OPEN};
}

/* A date's Datum is sign-extended, so all three types read alike. */
static inline Moment
start_moment(Datum value, bool isnull)
{
	return isnull ? MOMENT_FIRST : DatumGetInt64(value);
}

static inline Moment
end_moment(const Validity *validity, Datum value, bool isnull)
{
	if (isnull || DatumGetInt64(value) >= validity->open_from)
		return MOMENT_OPEN;
	return validity->inclusive == INCLUSIVE_YES ?
			   validity_add(validity, DatumGetInt64(value), validity->tick) :
			   DatumGetInt64(value);
}

static inline bool
is_before_end(Moment time, Moment end)
{
	return time < end || end == MOMENT_OPEN;
}

#endif /* STARLOAD_LOAD_VALIDITY_H */
