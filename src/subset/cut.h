/*
 * cut.h
 *	  Finding where a cut foreign key becomes NULL.
 */
#ifndef STARLOAD_SUBSET_CUT_H
#define STARLOAD_SUBSET_CUT_H

#include "subset/reference.h"

/* A column of a cut key whose parent table is not copied. */
typedef struct CutColumn
{
	const Column *column;
	const char *kept_where; /* SQL for the rows in which it is not made NULL */
} CutColumn;

extern List *cut_keys_without_parent(const TableSet *set);
extern List *cut_columns(const TableSet *set, List *keys, List *members);
extern bool cut_may_lose_parent(const Reference *key);
extern void cut_divide_rows(const SubsetSpec *spec, SubsetTable *subset,
							List *keys);

#endif /* STARLOAD_SUBSET_CUT_H */
