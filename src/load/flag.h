/*
 * flag.h
 *	  Columns that say yes or no, in whatever spelling.
 */
#ifndef STARLOAD_LOAD_FLAG_H
#define STARLOAD_LOAD_FLAG_H

#include "utils/relcache.h"

typedef struct Flag
{
	Form_pg_attribute column; /* a copy, with the base type of a domain */
	Datum values[2];		  /* for false and for true */
	bool nulls[2];
	bool spelling_is_assumed; /* is it text, for which we chose Y and N? */
} Flag;

extern AttrNumber find_flag_column(Relation table, const char *name);
extern bool type_can_be_flag(Oid type);
extern Flag flag_create(Relation table, AttrNumber column, List *spellings);
extern bool looks_like_current_flag(Relation table, AttrNumber column);
extern void flag_check_spelling(Relation table, const Flag *flag, Datum value);
extern void flag_check_default(Relation table, const Flag *flag);
extern bool flag_is_set(const Flag *flag, Datum value, bool isnull);

#endif /* STARLOAD_LOAD_FLAG_H */
