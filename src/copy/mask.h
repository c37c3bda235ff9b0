/*
 * mask.h
 *	  Expressions that the source sends in place of columns.
 */
#ifndef STARLOAD_COPY_MASK_H
#define STARLOAD_COPY_MASK_H

#include "copy/plan.h"

#define MASK_NAMING_HINT                                                      \
	"Give each an expression in mask, or its own name to copy it as it is."

typedef struct Mask
{
	const char *column;
	const char *expression; /* in parentheses; NULL for the column as it is */

	/* Only for a mask that a foreign key has passed on */
	const struct Mask *origin; /* the one that the caller wrote */
	List *inputs;			   /* names of the columns that it reads */
} Mask;

extern void masks_resolve(CopyPlan *plan);
extern void mask_add(const CopyPlan *plan, const Table *table, Mask *mask,
					 bool fallback);
extern Mask *mask_of(const Transfer *transfer, const char *column);
extern const char *mask_for(const Transfer *transfer, const char *column);

#endif /* STARLOAD_COPY_MASK_H */
