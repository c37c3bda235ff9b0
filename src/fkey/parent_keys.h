/*
 * parent_keys.h
 *	  Keys that a parent loses, and the search for rows that reference them.
 */
#ifndef STARLOAD_FKEY_PARENT_KEYS_H
#define STARLOAD_FKEY_PARENT_KEYS_H

#include "base/command.h"
#include "fkey/foreign_key.h"

/* The referenced columns of some of a parent's rows. */
typedef struct ParentKeys
{
	const ForeignKey *key;
	char *select; /* the query for such rows, without a WHERE clause */
	TidList rows;
} ParentKeys;

/* Raises an error.  shown is from key_for_error(). */
typedef void (*ReportReferenced)(const char *shown, void *arg);

extern char *parent_keys_select(const ForeignKey *key, const char *more);
extern ParentKeys *parent_keys_read(const ForeignKey *key, char *select,
									Statement *query);
extern ParentKeys *parent_keys_missing(const ParentKeys *keys,
									   const char *condition);
extern void parent_keys_require_unreferenced(const ParentKeys *keys,
											 const char *condition,
											 Snapshot snapshot,
											 ReportReferenced report,
											 void *arg);
extern void parent_keys_free(ParentKeys *keys);

#endif /* STARLOAD_FKEY_PARENT_KEYS_H */
