/*
 * index_order.c
 *	  The order in which new rows enter an index.
 *
 * An insertion into a large B-tree spends most of its time waiting for memory
 * or disk.  So rows enter in roughly the index's own order, and each finds the
 * pages that the last one used.  The order comes from the raw bytes of the
 * first two columns.  It need not agree with the index's, which decides where
 * a row goes as always.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "index/byte_order.h"
#include "index/index_order.h"

#define SLICE_ROWS 1024
#define ORDER_COLUMNS 2

typedef struct Turn
{
	uint64 words[ORDER_COLUMNS];
	int row;
} Turn;

static inline int
compare_turns(const Turn *a, const Turn *b)
{
	for (int i = 0; i < ORDER_COLUMNS; i++)
		if (a->words[i] != b->words[i])
			return a->words[i] < b->words[i] ? -1 : 1;

	/* Of two duplicates, it is the later that fails. */
	return a->row - b->row;
}

#define ST_SORT sort_turns
#define ST_ELEMENT_TYPE Turn
#define ST_COMPARE(a, b) compare_turns(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* The bytes of a value passed by reference; none if they are not at hand. */
static int
value_bytes(HeapTuple tuple, AttrNumber column, TupleDesc desc,
			const char **bytes)
{
	int length = TupleDescAttr(desc, column - 1)->attlen;
	bool isnull;
	const char *value =
		DatumGetPointer(heap_getattr(tuple, column, desc, &isnull));

	*bytes = value;
	if (isnull)
		return 0;
	if (length > 0)
		return length;
	if (VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value))
		return 0;
	*bytes = VARDATA_ANY(value);
	return (int) VARSIZE_ANY_EXHDR(value);
}

static int
common_prefix(const HeldRow *rows, int nrows, AttrNumber column,
			  TupleDesc desc)
{
	const char *first = NULL;
	int prefix = INT_MAX;

	for (int i = 0; i < nrows && prefix > 0; i++)
	{
		const char *bytes;
		int length = value_bytes(rows[i].tuple, column, desc, &bytes);

		if (length == 0)
			continue;
		if (first == NULL)
			first = bytes;
		prefix = common_prefix_length(first, bytes, Min(prefix, length));
	}
	return first ? prefix : 0;
}

static void
fill_words(Turn *turns, int word, const HeldRow *rows, int nrows,
		   AttrNumber column, TupleDesc desc)
{
	bool by_value = TupleDescAttr(desc, column - 1)->attbyval;
	int prefix = by_value ? 0 : common_prefix(rows, nrows, column, desc);

	for (int i = 0; i < nrows; i++)
	{
		uint64 *result = &turns[i].words[word];
		const char *bytes;
		bool isnull;
		int length;

		if (by_value)
		{
			*result = heap_getattr(rows[i].tuple, column, desc, &isnull);
			continue;
		}
		length = value_bytes(rows[i].tuple, column, desc, &bytes);
		*result = ordering_word(bytes, prefix, length);
	}
}

/* Keys that mostly rise are likely to be added at the index's end. */
static bool
mostly_rise(const Turn *turns, int nrows)
{
	int falls = 0;

	for (int i = 1; i < nrows; i++)
		falls += compare_turns(&turns[i - 1], &turns[i]) > 0;
	return falls < nrows / 4;
}

/* Rows that may be duplicates stay in one slice. */
static List *
cut_into_slices(const Turn *turns, int nrows)
{
	List *ends = NIL;

	for (int end = SLICE_ROWS; end < nrows; end += SLICE_ROWS)
	{
		while (end < nrows && memcmp(turns[end - 1].words, turns[end].words,
									 sizeof(turns->words)) == 0)
			end++;
		if (end < nrows)
			ends = lappend_int(ends, end);
	}
	return ends;
}

/* With keys_recur, the index has dead entries for much the same keys. */
IndexOrder
index_order_choose(Relation index, TupleDesc desc, const HeldRow *rows,
				   int nrows, bool keys_recur)
{
	int ncolumns =
		index->rd_rel->relam == BTREE_AM_OID ?
			Min(IndexRelationGetNumberOfKeyAttributes(index), ORDER_COLUMNS) :
			0;
	Turn *turns = palloc(sizeof(Turn) * nrows);
	IndexOrder order = {palloc(sizeof(int) * nrows), NIL};
	bool at_end;

	for (int i = 0; i < nrows; i++)
		turns[i] = (Turn){.row = i};

	/* An expression has column number 0. */
	for (int i = 0; i < ncolumns && index->rd_index->indkey.values[i] > 0; i++)
		fill_words(turns, i, rows, nrows, index->rd_index->indkey.values[i],
				   desc);
	at_end = !keys_recur && mostly_rise(turns, nrows);
	sort_turns(turns, nrows);
	for (int i = 0; i < nrows; i++)
		order.rows[i] = turns[i].row;

	/* At the end, one run fills its pages and two leave them half empty. */
	if (!at_end)
		order.slice_ends = cut_into_slices(turns, nrows);
	order.slice_ends = lappend_int(order.slice_ends, nrows);
	pfree(turns);
	return order;
}
