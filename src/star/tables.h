/*
 * tables.h
 *	  The tables of a star, and which of them are facts.
 */
#ifndef STARLOAD_STAR_TABLES_H
#define STARLOAD_STAR_TABLES_H

#include "connect/connection.h"
#include "load/outline.h"
#include "star/passes.h"

typedef struct Star
{
	/* The arguments of load_star() */
	const char *table_list;
	const char *source;
	Jsonb *options;
	TimestampTz as_of;
	const char *server;
	bool dry_run;

	List *tables;		/* StarTable */
	Connection *remote; /* while sources on the server are open */
} Star;

typedef struct StarTable
{
	StarLoad load; /* first, so that a StarLoad leads to its table */
	const Star *star;
	char *name;			/* qualified */
	char *bare_name;	/* as its source is named */
	bool is_referenced; /* by a foreign key of another table? */

	List *own_options; /* JsonMember */
	List *options;	   /* those, and the ones of "*" that suit it */

	List *files; /* if its source is a pattern: the names to read */
	LoadOutline outline;
	bool stages_versions; /* does its source have the validity columns? */

	int64 rekeyed;
	bool lacks_event_time; /* so that there may be more to rekey */
	int64 elapsed;		   /* in microseconds */
} StarTable;

extern void star_find_tables(Star *star);
extern StarTable *star_table(const Star *star, Oid relid);
extern void star_for_table(StarTable *table, void (*step)(StarTable *table));

/* The others are only looked up. */
static inline bool
star_table_is_loaded(const StarTable *table)
{
	return table->load.spec->source_text != NULL;
}

#endif /* STARLOAD_STAR_TABLES_H */
