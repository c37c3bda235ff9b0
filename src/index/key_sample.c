/*
 * key_sample.c
 *	  Guessing from a sample how an index's keys can be put in order.
 *
 * Surrogates lie in the table in order already.  Codes such as CUST-000123
 * collate in the order of their bytes.  E-mail addresses and keys of
 * mixed case mostly do not, and need collation keys, which take time to make.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/nbtree.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/types.h"
#include "index/byte_order.h"
#include "index/key_sample.h"
#include "index/key_sort.h"

#define SAMPLE_PAGES 25
#define ROWS_PER_PAGE 20

/* The values of the index's first column, in the table's order. */
typedef struct Sample
{
	Relation index;
	Form_pg_attribute column;
	Datum keys[SAMPLE_PAGES * ROWS_PER_PAGE];
	int count;
	bool has_nulls;
	bool has_long_keys;
} Sample;

/* Tells whether keys arrive in the index's order. */
typedef struct OrderCheck
{
	const Sample *sample;
	Datum last; /* 0 before the first */
	bool in_order;
} OrderCheck;

static void
take_sample(Sample *sample, Relation table)
{
	TupleTableSlot *row = table_slot_create(table, NULL);
	uint64 nblocks = RelationGetNumberOfBlocks(table);

	for (int i = 0; i < lengthof(sample->keys); i++)
	{
		ItemPointerData tid;
		Datum key;
		bool isnull;

		ItemPointerSet(&tid, nblocks * (i / ROWS_PER_PAGE) / SAMPLE_PAGES,
					   FirstOffsetNumber + i % ROWS_PER_PAGE);
		if (!table_tuple_fetch_row_version(table, &tid, SnapshotAny, row))
			continue;
		key = slot_getattr(row, sample->column->attnum, &isnull);
		if (isnull)
			sample->has_nulls = true;
		else if (!sample->column->attbyval && !key_sort_accepts(key))
			sample->has_long_keys = true;
		else
			sample->keys[sample->count++] = datumCopy(
				key, sample->column->attbyval, sample->column->attlen);
	}
	ExecDropSingleTupleTableSlot(row);
}

static int
compare_keys(const Sample *sample, Datum a, Datum b)
{
	return DatumGetInt32(
		FunctionCall2Coll(index_getprocinfo(sample->index, 1, BTORDER_PROC),
						  sample->index->rd_indcollation[0], a, b));
}

/* Equal keys are in order too, unless there are further columns. */
static bool
lies_in_order(const Sample *sample)
{
	int most = sample->index->rd_index->indnkeyatts == 1 ? 0 : -1;

	for (int i = 1; i < sample->count; i++)
		if (compare_keys(sample, sample->keys[i - 1], sample->keys[i]) > most)
			return false;
	return !sample->has_nulls;
}

static void
check_order(Datum key, ItemPointer tid, void *arg)
{
	OrderCheck *check = arg;

	if (check->last != (Datum) 0 &&
		compare_keys(check->sample, check->last, key) > 0)
		check->in_order = false;
	check->last = datumCopy(key, false, -1);
}

/* Does a sort with the guess's collator give the index's order? */
static bool
try_sorting(const Sample *sample, KeyGuess *guess)
{
	OrderCheck check = {sample, (Datum) 0, true};
	ItemPointerData tid;
	Size bytes = 0;
	KeySort *sort;

	for (int i = 0; i < sample->count; i++)
		bytes += key_sort_bytes(sample->keys[i],
								guessed_collation_key(guess, sample->keys[i]));
	guess->bytes_per_key = bytes / sample->count;

	ItemPointerSet(&tid, 0, FirstOffsetNumber);
	sort = key_sort_begin(bytes, guess->bytes_per_key);
	for (int i = 0; i < sample->count; i++)
		key_sort_add(sort, sample->keys[i],
					 guessed_collation_key(guess, sample->keys[i]), &tid);
	key_sort_end(sort, check_order, &check);
	return check.in_order;
}

/* Set used[] for each byte that a key has after the keys' common prefix. */
static void
find_alphabet(const Sample *sample, bool *used)
{
	const char *first = VARDATA_1B(DatumGetPointer(sample->keys[0]));
	int prefix = INT_MAX;

	for (int i = 0; i < sample->count; i++)
	{
		const char *key = DatumGetPointer(sample->keys[i]);

		prefix = common_prefix_length(first, VARDATA_1B(key),
									  Min(prefix, VARSIZE_ANY_EXHDR(key)));
	}
	for (int i = 0; i < sample->count; i++)
	{
		const char *key = DatumGetPointer(sample->keys[i]);

		for (int at = prefix; at < VARSIZE_ANY_EXHDR(key); at++)
			used[(uint8) VARDATA_1B(key)[at]] = true;
	}
}

/*
 * Do the ASCII characters in used[] collate in the order of their codes?  The
 * sample's order may not show it: two keys seldom differ first in such a pair
 * as "@" and a digit.
 */
static bool
alphabet_is_in_order(const Sample *sample, const bool *used)
{
	OrderCheck check = {sample, (Datum) 0, true};

	for (char letter = 1; letter <= '~'; letter++)
		if (used[(uint8) letter])
			check_order(PointerGetDatum(cstring_to_text_with_len(&letter, 1)),
						NULL, &check);
	return check.in_order;
}

/* Take the quickest way to sort that gets the sample right. */
static KeyGuess
choose_collator(const Sample *sample, bool padded)
{
	Oid collation = sample->index->rd_indcollation[0];
	KeyGuess guess = {KEYS_SORTABLE, "bytes"};
	bool used[256] = {false};

	find_alphabet(sample, used);
	if (alphabet_is_in_order(sample, used) && try_sorting(sample, &guess))
		return guess;

	guess = (KeyGuess){KEYS_SORTABLE, "weights"};
	if (memchr(used + HIGHBIT, true, HIGHBIT) == NULL)
		guess.collator = ascii_collator_create(collation, padded);
	if (guess.collator != NULL && try_sorting(sample, &guess))
		return guess;

	guess = (KeyGuess){KEYS_SORTABLE, "collation keys",
					   key_collator_create(collation, padded)};
	return try_sorting(sample, &guess) ? guess : (KeyGuess){KEYS_UNKNOWN};
}

KeyGuess
guess_key_order(Relation table, Relation index)
{
	Sample sample = {index,
					 TupleDescAttr(RelationGetDescr(table),
								   index->rd_index->indkey.values[0] - 1)};
	Oid type = getBaseType(sample.column->atttypid);

	/* Comparing must run no code of a user's. */
	if (!(sample.column->attbyval || type_is_text(type)) ||
		index_getprocid(index, 1, BTORDER_PROC) >= FirstNormalObjectId ||
		index->rd_indoption[0] != 0)
		return (KeyGuess){KEYS_UNKNOWN};

	take_sample(&sample, table);
	if (sample.count == 0 || sample.has_long_keys)
		return (KeyGuess){KEYS_UNKNOWN};
	if (lies_in_order(&sample))
		return (KeyGuess){KEYS_IN_ORDER};

	/* Under "C", the build's own sort is about as quick. */
	if (sample.column->attbyval || index->rd_index->indnatts > 1 ||
		compat_collation_is_c(index->rd_indcollation[0]))
		return (KeyGuess){KEYS_UNKNOWN};
	return choose_collator(&sample, type == BPCHAROID);
}
