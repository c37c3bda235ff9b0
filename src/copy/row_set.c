/*
 * row_set.c
 *	  A set of rows, each known by its table and its position there.
 *
 * A source may be read-only, so a subset is remembered here rather than in a
 * temporary table, and goes back to the source as conditions on ctid.  A row
 * that a snapshot sees keeps its position for as long as its table is locked.
 *
 * The set is a bitmap, in chunks of 64 pages that exist only where a row does.
 * It takes at most about one bit for each row of the table.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "copy/plan.h"
#include "copy/row_set.h"

#define CHUNK_PAGES 64

/* What a row of a condition costs, as text and in the parser and executor. */
#define CONDITION_BYTES_PER_ROW 128
#define MAX_CONDITION_ROWS 4000000

typedef struct ChunkKey
{
	Oid table;
	uint32 number;
} ChunkKey;

typedef struct Chunk
{
	ChunkKey key;
	int noffsets;
	uint64 *pages; /* for each offset, the pages that have a row there */
} Chunk;

struct RowSet
{
	MemoryContext context;
	HTAB *index;
	List *chunks;
	Chunk *recent;
	int64 count;
};

/* A condition that is being written. */
typedef struct Condition
{
	const char *alias;
	bool partitioned;
	RowSetVisitor visit;
	void *arg;
	StringInfoData tables;
	StringInfoData positions;
	int64 rows;
} Condition;

RowSet *
row_set_create(MemoryContext parent)
{
	MemoryContext context = AllocSetContextCreate(
		parent, "pg_starload row set", ALLOCSET_START_SMALL_SIZES);
	RowSet *set = MemoryContextAllocZero(context, sizeof(RowSet));
	HASHCTL control = {.keysize = sizeof(ChunkKey),
					   .entrysize = sizeof(Chunk),
					   .hcxt = context};

	set->context = context;
	set->index = hash_create("pg_starload row set", 16, &control,
							 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return set;
}

/* The chunk for a position, with room for its offset. */
static Chunk *
find_chunk(RowSet *set, Oid table, ItemPointer position)
{
	ChunkKey key = {table, ItemPointerGetBlockNumber(position) / CHUNK_PAGES};
	int needed = ItemPointerGetOffsetNumber(position) + 1;
	Chunk *chunk = set->recent;
	MemoryContext previous = MemoryContextSwitchTo(set->context);
	bool found = true;

	if (chunk == NULL || memcmp(&chunk->key, &key, sizeof(key)) != 0)
		chunk = hash_search(set->index, &key, HASH_ENTER, &found);
	if (!found)
	{
		chunk->noffsets = 0;
		chunk->pages = palloc(0);
		set->chunks = lappend(set->chunks, chunk);
	}
	if (chunk->noffsets < needed)
	{
		chunk->pages = repalloc(chunk->pages, needed * sizeof(uint64));
		while (chunk->noffsets < needed)
			chunk->pages[chunk->noffsets++] = 0;
	}
	MemoryContextSwitchTo(previous);
	set->recent = chunk;
	return chunk;
}

/* Returns whether the row is new to the set. */
bool
row_set_add(RowSet *set, Oid table, ItemPointer position)
{
	Chunk *chunk = find_chunk(set, table, position);
	uint64 *pages = &chunk->pages[ItemPointerGetOffsetNumber(position)];
	uint64 page = UINT64CONST(1)
				  << (ItemPointerGetBlockNumber(position) % CHUNK_PAGES);

	if (*pages & page)
		return false;
	*pages |= page;
	set->count++;
	return true;
}

int64
row_set_count(const RowSet *set)
{
	return set->count;
}

void
row_set_free(RowSet *set)
{
	MemoryContextDelete(set->context);
}

static void
append_number(StringInfo text, uint32 number, char after)
{
	enlargeStringInfo(text, 10);
	text->len += pg_ultoa_n(number, text->data + text->len);
	appendStringInfoChar(text, after);
}

static void
condition_add(Condition *condition, Oid table, BlockNumber page, int offset)
{
	if (condition->partitioned)
		append_number(&condition->tables, table, ',');
	appendStringInfoString(&condition->positions, "\"(");
	append_number(&condition->positions, page, ',');
	append_number(&condition->positions, offset, ')');
	appendStringInfoString(&condition->positions, "\",");
	condition->rows++;
}

/* Hand the rows so far to the visitor, and start again. */
static void
condition_flush(Condition *condition)
{
	StringInfo tables = &condition->tables;
	StringInfo positions = &condition->positions;
	MemoryContext context;
	MemoryContext previous;
	char *sql;

	if (condition->rows == 0)
		return;

	context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload condition", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(context);

	/* The arrays are constants, so that the planner knows their length. */
	if (condition->partitioned)
		sql = psprintf(
			"EXISTS (SELECT FROM ROWS FROM ("
			"pg_catalog.unnest('{%.*s}'::pg_catalog.oid[]), "
			"pg_catalog.unnest('{%.*s}'::pg_catalog.tid[])) AS starload_row (t, p)"
			" WHERE starload_row.t OPERATOR(pg_catalog.=) %s.tableoid"
			" AND starload_row.p OPERATOR(pg_catalog.=) %s.ctid)",
			tables->len - 1, tables->data, positions->len - 1, positions->data,
			condition->alias, condition->alias);
	else
		sql = psprintf(
			"%s.ctid OPERATOR(pg_catalog.=) ANY ('{%.*s}'::pg_catalog.tid[])",
			condition->alias, positions->len - 1, positions->data);
	condition->visit(sql, condition->arg);

	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	resetStringInfo(tables);
	resetStringInfo(positions);
	condition->rows = 0;
}

static void
condition_add_chunk(Condition *condition, const Chunk *chunk)
{
	for (int page = 0; page < CHUNK_PAGES; page++)
	{
		for (int offset = 0; offset < chunk->noffsets; offset++)
		{
			if (chunk->pages[offset] & (UINT64CONST(1) << page))
				condition_add(condition, chunk->key.table,
							  chunk->key.number * CHUNK_PAGES + page, offset);
		}
	}
}

static int
compare_chunks(const ListCell *a, const ListCell *b)
{
	const ChunkKey *left = lfirst(a);
	const ChunkKey *right = lfirst(b);

	if (left->table != right->table)
		return left->table < right->table ? -1 : 1;
	return left->number < right->number ? -1 : 1;
}

/*
 * Pass visit a series of conditions that together select the set's rows in
 * a table or its partitions, each row once.  alias is what the query calls the
 * table.  The visitor must not add to the set.
 */
void
row_set_visit(const RowSet *set, Table *table, const char *alias,
			  RowSetVisitor visit, void *arg)
{
	int64 limit =
		Min(memory_budget() / CONDITION_BYTES_PER_ROW, MAX_CONDITION_ROWS);
	Condition condition = {alias, table->kind == RELKIND_PARTITIONED_TABLE,
						   visit, arg};
	List *tree = partition_tree(table);
	List *tables = NIL;
	List *chunks = list_copy(set->chunks);
	ListCell *cell;

	initStringInfo(&condition.tables);
	initStringInfo(&condition.positions);
	foreach(cell, tree)
		tables = lappend_oid(tables, ((Table *) lfirst(cell))->oid);
	list_sort(chunks, compare_chunks);
	foreach(cell, chunks)
	{
		const Chunk *chunk = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		if (list_member_oid(tables, chunk->key.table))
			condition_add_chunk(&condition, chunk);
		if (condition.rows >= limit)
			condition_flush(&condition);
	}
	condition_flush(&condition);

	list_free(chunks);
	list_free(tree);
	list_free(tables);
	pfree(condition.tables.data);
	pfree(condition.positions.data);
}
