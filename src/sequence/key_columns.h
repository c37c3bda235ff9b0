/*
 * key_columns.h
 *	  The columns to read for the values that a sequence has given out.
 */
#ifndef STARLOAD_SEQUENCE_KEY_COLUMNS_H
#define STARLOAD_SEQUENCE_KEY_COLUMNS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

/* A column, and a sequence that it draws from. */
typedef struct KeyColumn
{
	Oid relid;
	AttrNumber column;
	Oid sequence;
	bool readable; /* can we tell from the column which values were drawn? */
} KeyColumn;

/* Both return a List of KeyColumn. */
extern List *key_columns_of_table(Oid relid);
extern List *key_columns_of_sequence(Oid sequence);

#endif /* STARLOAD_SEQUENCE_KEY_COLUMNS_H */
