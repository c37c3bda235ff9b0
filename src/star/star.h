/*
 * star.h
 *	  Loading a star in one call.
 */
#ifndef STARLOAD_STAR_STAR_H
#define STARLOAD_STAR_STAR_H

#include "star/tables.h"

extern List *load_star(Star *star);

#endif /* STARLOAD_STAR_STAR_H */
