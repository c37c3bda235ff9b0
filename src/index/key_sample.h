/*
 * key_sample.h
 *	  Guessing from a sample how an index's keys can be put in order.
 */
#ifndef STARLOAD_INDEX_KEY_SAMPLE_H
#define STARLOAD_INDEX_KEY_SAMPLE_H

#include "utils/relcache.h"

#include "index/collation_key.h"

typedef enum KeyOrder
{
	KEYS_UNKNOWN, /* only the build's own sort can tell */
	KEYS_IN_ORDER,
	KEYS_SORTABLE /* by key_sort.c */
} KeyOrder;

typedef struct KeyGuess
{
	KeyOrder order;

	/* For sortable keys */
	const char *method;	   /* for a message */
	KeyCollator *collator; /* NULL if they collate as their bytes */
	Size bytes_per_key;
} KeyGuess;

/* For a B-tree on plain columns of a table that has some dozen pages. */
extern KeyGuess guess_key_order(Relation table, Relation index);

static inline const char *
guessed_collation_key(const KeyGuess *guess, Datum key)
{
	return guess->collator ? collation_key(guess->collator, key) : "";
}

#endif /* STARLOAD_INDEX_KEY_SAMPLE_H */
