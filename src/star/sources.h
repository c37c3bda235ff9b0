/*
 * sources.h
 *	  Finding and opening the source of each table of a star.
 */
#ifndef STARLOAD_STAR_SOURCES_H
#define STARLOAD_STAR_SOURCES_H

#include "star/tables.h"

extern void star_find_sources(Star *star);
extern void star_open_sources(Star *star);
extern void star_share_sources(const Star *star);
extern void star_read_ahead(void *current);

#endif /* STARLOAD_STAR_SOURCES_H */
