/*
 * mentions.h
 *	  What a default refers to, itself or through functions and views.
 */
#ifndef STARLOAD_SCHEMA_MENTIONS_H
#define STARLOAD_SCHEMA_MENTIONS_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

/* The default of a column or, if column is 0, of a domain. */
typedef struct DefaultOwner
{
	Oid oid;
	AttrNumber column;
} DefaultOwner;

/* A run of letters and digits, in lower case. */
typedef struct Word
{
	char *text;
	char *qualifier; /* the name before a dot that precedes it, or NULL */
} Word;

/* What a default and its functions mention. */
typedef struct Mentions
{
	DefaultOwner owner;
	bool calls_nextval;
	bool asks_for_owned; /* does it call pg_get_serial_sequence()? */
	List *functions;	 /* OIDs */
	List *relations;	 /* OIDs */
	List *words;
	List *views;		  /* OIDs of the views that are read */
	List *filled;		  /* OIDs of the relations that are inserted into */
	List *relation_names; /* String nodes, whether or not they exist */
} Mentions;

typedef void (*DefaultVisitor)(DefaultOwner owner, Datum tree, void *arg);

extern void scan_defaults(Oid relid, DefaultVisitor visit, void *arg);
extern void mentions_add(Mentions *mentions, Node *expression);
extern char *letters_of(const char *name, size_t length);

#endif /* STARLOAD_SCHEMA_MENTIONS_H */
