/*
 * options.h
 *	  The options argument of load_star().
 */
#ifndef STARLOAD_STAR_OPTIONS_H
#define STARLOAD_STAR_OPTIONS_H

#include "star/tables.h"

extern void star_read_options(Star *star);
extern void star_drop_unsuited_options(const Star *star);
extern bool star_option_is_given(const StarTable *table, const char *name);

#endif /* STARLOAD_STAR_OPTIONS_H */
