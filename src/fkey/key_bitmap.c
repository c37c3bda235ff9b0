/*
 * key_bitmap.c
 *	  A quick proof that a whole table meets its integer foreign keys.
 *
 * Surrogate keys are small and dense, so a bitmap of the parent's keys fits in
 * the processor's cache where a hash table would not.  This can only say that
 * a key holds.  When it does not, or its values do not suit a bitmap,
 * key_check.c finds out in the usual way.  The parents must be held still.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "base/settings.h"
#include "base/types.h"
#include "fkey/foreign_key.h"
#include "fkey/key_bitmap.h"
#include "join/table_read.h"

/* Room below zero, for members such as "unknown". */
#define NEGATIVE_KEYS 1024

/* A bitmap may take this much, and a word for each of the parent's rows. */
#define FREE_WORDS (512 * 1024)

typedef struct Proof
{
	const ForeignKey *key;
	bool failed;
	uint64 *words;
	uint64 nwords;
	uint64 max_words;
	uint64 parent_rows;
} Proof;

/* A smaller integer is sign-extended in its Datum. */
static inline uint64
bit_number(Datum value)
{
	return (uint64) DatumGetInt64(value) + NEGATIVE_KEYS;
}

static void
grow(Proof *proof, uint64 word)
{
	uint64 nwords = Min(2 * word + 1, proof->max_words);

	if (word >= nwords || word > FREE_WORDS + proof->parent_rows)
	{
		proof->failed = true;
		return;
	}
	proof->words = repalloc_huge(proof->words, nwords * sizeof(uint64));
	memset(proof->words + proof->nwords, 0,
		   (nwords - proof->nwords) * sizeof(uint64));
	proof->nwords = nwords;
}

static inline void
add_key(Proof *proof, uint64 bit)
{
	proof->parent_rows++;
	if (bit / 64 >= proof->nwords)
		grow(proof, bit / 64);
	if (!proof->failed)
		proof->words[bit / 64] |= UINT64CONST(1) << bit % 64;
}

static inline void
require_key(Proof *proof, uint64 bit)
{
	if (bit / 64 >= proof->nwords || !(proof->words[bit / 64] >> bit % 64 & 1))
		proof->failed = true;
}

static void
add_keys(RowBatch *batch, void *proof)
{
	for (int row = 0; row < batch->nrows; row++)
		if (!batch_nulls(batch, row)[0])
			add_key(proof, bit_number(batch_values(batch, row)[0]));
}

/* The batch has a column for each Proof in the list. */
static void
require_keys(RowBatch *batch, void *proofs)
{
	for (int i = 0; i < batch->width; i++)
	{
		Proof *proof = list_nth(proofs, i);

		for (int row = 0; row < batch->nrows; row++)
			if (!batch_nulls(batch, row)[i])
				require_key(proof, bit_number(batch_values(batch, row)[i]));
	}
}

static bool
suits_bitmap(const ForeignKey *key)
{
	return key->ncolumns == 1 &&
		   type_is_integer(get_atttype(key->child, key->child_columns[0])) &&
		   type_is_integer(get_atttype(key->parent, key->parent_columns[0]));
}

List *
keys_not_proven_by_bitmap(List *keys)
{
	List *unproven = list_copy(keys);
	List *proofs = NIL;
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, keys)
	{
		const ForeignKey *key = lfirst(cell);
		Proof *proof;

		if (!suits_bitmap(key))
			continue;
		proof = palloc(sizeof(Proof));
		*proof = (Proof){.key = key,
						 .words = palloc(0),
						 .max_words = memory_budget() / list_length(keys) /
									  sizeof(uint64)};
		table_read_as_owner(key->parent,
							list_make1_int(key->parent_columns[0]), add_keys,
							proof);
		if (proof->failed)
			pfree(proof->words);
		else
		{
			proofs = lappend(proofs, proof);
			columns = lappend_int(columns, key->child_columns[0]);
		}
	}
	if (proofs != NIL)
		table_read_as_owner(((ForeignKey *) linitial(keys))->child, columns,
							require_keys, proofs);

	foreach(cell, proofs)
	{
		Proof *proof = lfirst(cell);

		if (!proof->failed)
			unproven = list_delete_ptr(unproven,
									   unconstify(ForeignKey *, proof->key));
		pfree(proof->words);
	}
	return unproven;
}
