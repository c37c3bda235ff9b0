/*
 * history_options.h
 *	  The "history" object of a load or of a lookup, parsed.
 */
#ifndef STARLOAD_LOAD_HISTORY_OPTIONS_H
#define STARLOAD_LOAD_HISTORY_OPTIONS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

/* Does a version's end still belong to it? */
typedef enum Inclusive
{
	INCLUSIVE_UNSAID,
	INCLUSIVE_NO,
	INCLUSIVE_YES
} Inclusive;

/* Text is as the user gave it, or NULL. */
typedef struct HistoryOptions
{
	bool is_empty;
	bool has_current; /* is "current" there, even if null? */
	const char *current;
	List *current_values; /* for an open version and for another; or NIL */
	Inclusive inclusive;
	const char *tick; /* "inclusive", if it is an interval */
	const char *first_from;
} HistoryOptions;

extern HistoryOptions history_options_parse(Jsonb *history);

#endif /* STARLOAD_LOAD_HISTORY_OPTIONS_H */
