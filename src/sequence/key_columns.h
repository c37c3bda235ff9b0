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

extern char *key_column_query(const KeyColumn *key, bool greatest, int64 from,
							  int64 to);
extern bool key_column_last(const KeyColumn *key, bool rising, int64 end,
							int64 *last);

#endif /* STARLOAD_SEQUENCE_KEY_COLUMNS_H */
