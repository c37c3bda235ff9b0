/*
 * reference.h
 *	  The foreign keys of a subset, declared or added by "links".
 */
#ifndef STARLOAD_SUBSET_REFERENCE_H
#define STARLOAD_SUBSET_REFERENCE_H

#include "subset/subset_spec.h"

/* One end of a Reference. */
typedef struct ReferenceEnd
{
	SubsetTable *subset;
	Table *table;  /* that one's, or a partition of it */
	List *columns; /* Column, of table */
} ReferenceEnd;

typedef struct Reference
{
	ReferenceEnd child;
	ReferenceEnd parent;
	const TableConstraint *declared; /* NULL if it is added */
	const char *where;				 /* on the child's row, or NULL */
	bool cut;
	bool down;
	const char *match; /* see references_read_matches() */
} Reference;

extern List *references_collect(const SubsetSpec *spec);
extern void references_read_matches(Connection *source, List *references);

#endif /* STARLOAD_SUBSET_REFERENCE_H */
