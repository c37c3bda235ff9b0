/*
 * history.h
 *	  A history table, and keeping its columns in step with its source's.
 */
#ifndef STARLOAD_PERIOD_HISTORY_H
#define STARLOAD_PERIOD_HISTORY_H

#include "schema/model.h"

#define SNAPSHOT_SURROGATE "snapshot_sk"
#define SNAPSHOT_PERIOD "snapshot_period"

typedef struct History
{
	const Table *source;
	char *name; /* quoted, with the schema */
	Oid relid;	/* InvalidOid until it exists */

	Oid stand_in; /* what a dry run refreshes in its place, if anything */

	/* Set by history_create(), or by history_survey() and history_compare() */
	List *changes;	   /* C strings, for the user */
	List *alterations; /* ALTER TABLE subcommands, yet to be run */
	List *comments;	   /* COMMENT commands, likewise */
	List *dropped;	   /* names of the columns that the source has lost */
	List *lost;		   /* those of them that were still being filled */
	bool gains_row_security; /* is that among the alterations? */

	bool is_left_open; /* set by history_claim(): row security stays off */
} History;

extern void history_create(History *history, const char *schema);
extern void history_survey(History *history);
extern bool history_lacks_row_security(const History *history);
extern void history_compare(History *history);
extern void history_alter(const History *history);
extern void history_alter_stand_in(History *history, int32 period);
extern char *history_query(const History *history, bool remote);
extern char *history_key(const History *history);

#endif /* STARLOAD_PERIOD_HISTORY_H */
