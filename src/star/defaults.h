/*
 * defaults.h
 *	  What a load in a star does unless its options say otherwise.
 */
#ifndef STARLOAD_STAR_DEFAULTS_H
#define STARLOAD_STAR_DEFAULTS_H

#include "star/tables.h"

extern void star_set_defaults(StarTable *table);
extern void star_adapt_to_source(StarTable *table);
extern bool star_appends_unasked(const StarTable *table);

#endif /* STARLOAD_STAR_DEFAULTS_H */
