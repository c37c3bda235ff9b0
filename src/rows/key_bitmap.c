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

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/settings.h"
#include "base/statement.h"
#include "rows/foreign_key.h"
#include "rows/key_bitmap.h"
#include "rows/key_codec.h"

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

	/* In the table that is being scanned */
	AttrNumber column;
	int width;
} Proof;

static inline uint64
bit_number(const Proof *proof, Datum value)
{
	int64 key = proof->width == 8 ? DatumGetInt64(value) :
				proof->width == 4 ? DatumGetInt32(value) :
									DatumGetInt16(value);

	return (uint64) key + NEGATIVE_KEYS;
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

/* Find the keys' columns in a partition, and return the last of them. */
static AttrNumber
locate_columns(Relation table, Proof *proofs, int count, bool is_parent)
{
	AttrNumber last = 0;

	for (Proof *proof = proofs; proof < proofs + count; proof++)
	{
		const ForeignKey *key = proof->key;
		char *name =
			is_parent ?
				get_attname(key->parent, key->parent_columns[0], false) :
				get_attname(key->child, key->child_columns[0], false);

		proof->column = get_attnum(RelationGetRelid(table), name);
		proof->width =
			TupleDescAttr(RelationGetDescr(table), proof->column - 1)->attlen;
		last = Max(last, proof->column);
	}
	return last;
}

static void
scan_table(Relation table, Proof *proofs, int count, bool is_parent)
{
	AttrNumber last = locate_columns(table, proofs, count, is_parent);
	Snapshot snapshot = snapshot_take_latest();
	TupleTableSlot *row = table_slot_create(table, NULL);
	TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
	bool worthwhile = true;

	while (worthwhile &&
		   table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getsomeattrs(row, last);
		worthwhile = false;
		for (Proof *proof = proofs; proof < proofs + count; proof++)
		{
			uint64 bit = bit_number(proof, row->tts_values[proof->column - 1]);

			if (proof->failed)
				continue;
			worthwhile = true;
			if (row->tts_isnull[proof->column - 1])
				continue;
			if (is_parent)
				add_key(proof, bit);
			else
				require_key(proof, bit);
		}
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(snapshot);
}

/* Scan a table or its partitions, but not its inheritance children. */
static void
scan_tree(Oid relid, Proof *proofs, int count, bool is_parent)
{
	ListCell *cell;

	foreach(cell, get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ?
					  find_all_inheritors(relid, AccessShareLock, NULL) :
					  list_make1_oid(relid))
	{
		Relation table = table_open(lfirst_oid(cell), AccessShareLock);

		if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
			scan_table(table, proofs, count, is_parent);
		table_close(table, NoLock);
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
	Proof *proofs = palloc0(list_length(keys) * sizeof(Proof));
	List *rest = NIL;
	int count = 0;
	ListCell *cell;

	foreach(cell, keys)
	{
		Proof *proof = &proofs[count];

		if (!suits_bitmap(lfirst(cell)))
		{
			rest = lappend(rest, lfirst(cell));
			continue;
		}
		proof->key = lfirst(cell);
		proof->words = palloc(0);
		proof->max_words =
			memory_budget() / list_length(keys) / sizeof(uint64);
		scan_tree(proof->key->parent, proof, 1, true);
		count++;
	}
	if (count > 0)
		scan_tree(proofs->key->child, proofs, count, false);

	for (int i = 0; i < count; i++)
	{
		if (proofs[i].failed)
			rest = lappend(rest, unconstify(ForeignKey *, proofs[i].key));
		pfree(proofs[i].words);
	}
	return rest;
}
