/*
 * index_insert.c
 *	  Inserting the index entries of many new rows, in key order.
 *
 * An insertion into a large B-tree spends most of its time waiting for memory
 * or disk.  So we fill one index at a time, in roughly its own order, and each
 * entry finds the pages that the last one used.  The order comes from the raw
 * bytes of the first two columns.  It need not agree with the operator class,
 * since the executor makes and checks each entry as usual.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "index/byte_order.h"
#include "index/index_insert.h"

#define ORDER_COLUMNS 2

typedef struct SortItem
{
	uint64 words[ORDER_COLUMNS];
	int row;
} SortItem;

static inline int
compare_items(const SortItem *a, const SortItem *b)
{
	for (int i = 0; i < ORDER_COLUMNS; i++)
		if (a->words[i] != b->words[i])
			return a->words[i] < b->words[i] ? -1 : 1;

	/* Of two duplicates, it is the later that fails. */
	return a->row - b->row;
}

#define ST_SORT sort_items
#define ST_ELEMENT_TYPE SortItem
#define ST_COMPARE(a, b) compare_items(a, b)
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
fill_words(SortItem *items, int word, const HeldRow *rows, int nrows,
		   AttrNumber column, TupleDesc desc)
{
	bool by_value = TupleDescAttr(desc, column - 1)->attbyval;
	int prefix = by_value ? 0 : common_prefix(rows, nrows, column, desc);

	for (int i = 0; i < nrows; i++)
	{
		uint64 *result = &items[i].words[word];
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

static void
sort_for_index(SortItem *items, Relation index, TupleDesc desc,
			   const HeldRow *rows, int nrows)
{
	const int16 *columns = index->rd_index->indkey.values;
	int ncolumns =
		Min(IndexRelationGetNumberOfKeyAttributes(index), ORDER_COLUMNS);

	for (int i = 0; i < nrows; i++)
		items[i] = (SortItem){.row = i};
	if (index->rd_rel->relam != BTREE_AM_OID)
		return;

	/* An expression has column number 0. */
	for (int i = 0; i < ncolumns && columns[i] > 0; i++)
		fill_words(items, i, rows, nrows, columns[i], desc);
	sort_items(items, nrows);
}

/*
 * Make the entries of stored rows in all of the table's open indexes.  slot is
 * for heap tuples, and *current_row is kept at the source row being worked on.
 */
void
index_insert_rows(ResultRelInfo *table, TupleTableSlot *slot, EState *estate,
				  const HeldRow *rows, int nrows, int64 *current_row)
{
	SortItem *items = palloc(sizeof(SortItem) * nrows);
	MemoryContext previous =
		MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	elog(DEBUG1, "inserting index entries of %d rows in key order", nrows);
	for (int index = 0; index < table->ri_NumIndices; index++)
	{
		/* The table as the executor would see it with only this index */
		ResultRelInfo one = *table;

		one.ri_NumIndices = 1;
		one.ri_IndexRelationDescs += index;
		one.ri_IndexRelationInfo += index;
		sort_for_index(items, one.ri_IndexRelationDescs[0],
					   slot->tts_tupleDescriptor, rows, nrows);

		for (int i = 0; i < nrows; i++)
		{
			const HeldRow *row = &rows[items[i].row];

			CHECK_FOR_INTERRUPTS();
			__builtin_prefetch(&rows[items[Min(i + 4, nrows - 1)].row]);
			__builtin_prefetch(rows[items[Min(i + 2, nrows - 1)].row].tuple);
			*current_row = row->source_row;
			ExecStoreHeapTuple(row->tuple, slot, false);
			compat_insert_index_tuples(&one, slot, estate);
			ResetPerTupleExprContext(estate);
		}
	}
	*current_row = 0;
	ExecClearTuple(slot);
	MemoryContextSwitchTo(previous);
	pfree(items);
}
