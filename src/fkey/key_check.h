/*
 * key_check.h
 *	  Checking foreign keys as a set, in place of a trigger for each row.
 */
#ifndef STARLOAD_FKEY_KEY_CHECK_H
#define STARLOAD_FKEY_KEY_CHECK_H

#include "executor/tuptable.h"

#include "fkey/foreign_key.h"
#include "source/source.h"

typedef struct KeyCheck KeyCheck;

/* Can this key be checked here?  If not, leave it to PostgreSQL. */
extern bool key_check_supports(const ForeignKey *key);

/*
 * Check rows on their way into a table against keys, a List of ForeignKey
 * with one child.  A row has that table's layout.  key_check_end() reads the
 * parents and raises foreign_key_violation for a missing one.
 */
extern KeyCheck *key_check_begin(List *keys, const RowSource *source);
extern void key_check_row(KeyCheck *check, TupleTableSlot *row,
						  int64 source_row);
extern void key_check_end(KeyCheck *check);

/*
 * Likewise for rows that have only these columns of the table, and without an
 * error: key_check_passes() ends the check, and says if every key was met.
 */
extern KeyCheck *key_check_begin_quiet(List *keys, List *columns);
extern bool key_check_passes(KeyCheck *check);

/*
 * Check all rows of the keys' child in one scan.  The transaction must hold
 * locks that keep writers out of the parents.  Workers may call this.
 */
extern void key_check_table(List *keys);

#endif /* STARLOAD_FKEY_KEY_CHECK_H */
