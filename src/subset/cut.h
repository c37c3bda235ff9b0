/*
 * cut.h
 *	  Finding where a cut foreign key becomes NULL.
 */
#ifndef STARLOAD_SUBSET_CUT_H
#define STARLOAD_SUBSET_CUT_H

#include "subset/reference.h"

extern List *cut_columns_without_parent(const TableSet *set,
										const Table *table);
extern bool cut_may_lose_parent(const Reference *key);
extern void cut_divide_rows(const SubsetSpec *spec, SubsetTable *subset,
							List *keys);

#endif /* STARLOAD_SUBSET_CUT_H */
