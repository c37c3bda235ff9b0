/*
 * subset.h
 *	  The rows that a filter keeps, with those that foreign keys add.
 */
#ifndef STARLOAD_SUBSET_SUBSET_H
#define STARLOAD_SUBSET_SUBSET_H

#include "subset/subset_spec.h"

extern void subset_choose(const SubsetSpec *spec);

#endif /* STARLOAD_SUBSET_SUBSET_H */
