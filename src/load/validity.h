/*
 * validity.h
 *	  The columns in which a dimension keeps its history.
 */
#ifndef STARLOAD_LOAD_VALIDITY_H
#define STARLOAD_LOAD_VALIDITY_H

#include "utils/relcache.h"

#define DEFAULT_VALIDITY "valid_from, valid_to"

/* A time as the validity columns' own type counts it, widened. */
typedef int64 Moment;

#define MOMENT_FIRST PG_INT64_MIN
#define MOMENT_OPEN PG_INT64_MAX

typedef struct Validity
{
	AttrNumber from;
	AttrNumber to;
	AttrNumber is_current; /* InvalidAttrNumber if the table has none */
	Oid type;			   /* date, timestamp or timestamptz */
	Datum open_end; /* what "to" holds in a version that has not ended */
	bool open_end_is_null;
	Moment open_from;  /* any end from here on counts as open */
	Datum currency[2]; /* is_current's values for false and true */
} Validity;

extern Validity *validity_find(Relation table, const char *names,
							   bool required);
extern Bitmapset *validity_columns(const Validity *validity);
extern AttrNumber find_flag_column(Relation table, const char *name);
extern Datum validity_beginning(const Validity *validity);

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
