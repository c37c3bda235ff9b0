/*
 * validity.h
 *	  The columns in which a dimension keeps its history.
 */
#ifndef STARLOAD_LOAD_VALIDITY_H
#define STARLOAD_LOAD_VALIDITY_H

#include "load/flag.h"

#define DEFAULT_VALIDITY "valid_from, valid_to"

/* A time as the validity columns' own type counts it, widened. */
typedef int64 Moment;

#define MOMENT_FIRST PG_INT64_MIN
#define MOMENT_OPEN PG_INT64_MAX

/* is_current, and the column that "history" names */
#define MAX_CURRENT_FLAGS 2

typedef struct Validity
{
	AttrNumber from;
	AttrNumber to;
	Oid type;		/* date, timestamp or timestamptz */
	Datum open_end; /* what "to" holds in a version that has not ended */
	bool open_end_is_null;
	Moment open_from;			   /* any end from here on counts as open */
	Flag flags[MAX_CURRENT_FLAGS]; /* true in open versions */
	int nflags;
	Moment first_from; /* MOMENT_OPEN unless it is given */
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
							   bool required);
extern Bitmapset *validity_columns(const Validity *validity);
extern VersionEnd validity_end(const Validity *validity, Moment end);
extern Datum validity_beginning(const Validity *validity);

/* The start of a member's first version, if it is first seen at this time. */
static inline Moment
validity_first_start(const Validity *validity, Moment seen)
{
	return Min(validity->first_from, seen);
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
	return isnull || DatumGetInt64(value) >= validity->open_from ?
			   MOMENT_OPEN :
			   DatumGetInt64(value);
}

#endif /* STARLOAD_LOAD_VALIDITY_H */
