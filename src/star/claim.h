/*
 * claim.h
 *	  Which table a staging table or a file is named after.
 */
#ifndef STARLOAD_STAR_CLAIM_H
#define STARLOAD_STAR_CLAIM_H

#include "star/tables.h"

extern StarTable *star_claim_source(const Star *star, List *names,
									const char *label);
extern void star_refuse_two_sources(const StarTable *table, const char *first,
									const char *second);

#endif /* STARLOAD_STAR_CLAIM_H */
