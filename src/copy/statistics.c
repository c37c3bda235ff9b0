/*
 * statistics.c
 *	  ANALYZE in two steps, of which the first writes nothing.
 *
 * ANALYZE updates catalogs, so it cannot run while parallel workers do, and
 * afterwards it has the machine to itself.  But nearly all of its time goes
 * into sampling rows and running the types' analysis functions on them.  We do
 * that much in parallel mode, with the same functions, and store the result
 * later.  A table that has statistics of any other kind is left to ANALYZE.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/multixact.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/pg_statistic.h"
#include "commands/vacuum.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/array.h"
#include "utils/attoptcache.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/sampling.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/plain_heap.h"
#include "base/settings.h"
#include "copy/statistics.h"

typedef struct Sample
{
	HeapTuple *rows; /* in the table's order, which correlation relies on */
	int count;
	int capacity;
} Sample;

static bool
has_computed_index(Relation table)
{
	bool found = false;

	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);

		found |=
			!heap_attisnull(index->rd_indextuple, Anum_pg_index_indexprs,
							NULL) ||
			!heap_attisnull(index->rd_indextuple, Anum_pg_index_indpred, NULL);
		index_close(index, NoLock);
	}
	return found;
}

/* The functions of a user's type may be unfit for parallel mode. */
static bool
is_plain_column(Form_pg_attribute column)
{
	return (column->atttypid < FirstNormalObjectId ||
			type_is_enum(column->atttypid)) &&
		   (!column->attgenerated ||
			column->attgenerated == ATTRIBUTE_GENERATED_STORED);
}

bool
statistics_are_of_columns(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	TupleDesc desc = RelationGetDescr(table);
	bool plain =
		table->rd_rel->relkind == RELKIND_RELATION &&
		table_is_plain_heap(table) && !table->rd_rel->relhassubclass &&
		RelationGetStatExtList(table) == NIL && !has_computed_index(table);

	for (int i = 0; plain && i < desc->natts; i++)
		plain = TupleDescAttr(desc, i)->attisdropped ||
				is_plain_column(TupleDescAttr(desc, i));
	table_close(table, NoLock);
	return plain;
}

/* Returns false if the column's statistics target is zero. */
static bool
set_target(VacAttrStats *stats, Form_pg_attribute column)
{
	HeapTuple row = SearchSysCacheCopyAttNum(column->attrelid, column->attnum);
	bool isnull;
	Datum value =
		SysCacheGetAttr(ATTNUM, row, Anum_pg_attribute_attstattarget, &isnull);
	int target = isnull ? -1 : DatumGetInt16(value);

	compat_set_statistics_target(stats, (Form_pg_attribute) GETSTRUCT(row),
								 target);
	return target != 0;
}

/* Ask the column's type how to analyze it.  NULL if it gets no statistics. */
static VacAttrStats *
prepare_column(Form_pg_attribute column)
{
	VacAttrStats *stats = palloc0(sizeof(VacAttrStats));
	HeapTuple type_row;
	Form_pg_type type;

	if (column->attisdropped || !set_target(stats, column))
		return NULL;
	type_row =
		SearchSysCacheCopy1(TYPEOID, ObjectIdGetDatum(column->atttypid));
	if (!HeapTupleIsValid(type_row))
		elog(ERROR, "cache lookup failed for type %u", column->atttypid);
	type = (Form_pg_type) GETSTRUCT(type_row);

	stats->attrtypid = column->atttypid;
	stats->attrtypmod = column->atttypmod;
	stats->attrcollid = column->attcollation;
	stats->attrtype = type;
	stats->anl_context = CurrentMemoryContext;
	stats->tupattnum = column->attnum;
	for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++)
	{
		stats->statypid[slot] = type->oid;
		stats->statyplen[slot] = type->typlen;
		stats->statypbyval[slot] = type->typbyval;
		stats->statypalign[slot] = type->typalign;
	}

	if (OidIsValid(type->typanalyze))
		(void) OidFunctionCall1(type->typanalyze, PointerGetDatum(stats));
	else
		(void) std_typanalyze(stats);
	return stats->compute_stats != NULL ? stats : NULL;
}

/* Take each visible row of a page with this probability. */
static void
sample_page(Sample *sample, Relation table, BlockNumber block, double chance)
{
	Buffer buffer = ReadBuffer(table, block);
	Page page = BufferGetPage(buffer);

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (OffsetNumber at = FirstOffsetNumber;
		 at <= PageGetMaxOffsetNumber(page) &&
		 sample->count < sample->capacity;
		 at++)
	{
		ItemId item = PageGetItemId(page, at);
		HeapTupleData row = {.t_len = ItemIdGetLength(item),
							 .t_tableOid = RelationGetRelid(table)};

		if (!ItemIdIsNormal(item) ||
			pg_prng_double(&pg_global_prng_state) >= chance)
			continue;
		ItemPointerSet(&row.t_self, block, at);
		row.t_data = (HeapTupleHeader) PageGetItem(page, item);
		if (HeapTupleSatisfiesVisibility(&row, GetActiveSnapshot(), buffer))
			sample->rows[sample->count++] = heap_copytuple(&row);
	}
	UnlockReleaseBuffer(buffer);
}

/*
 * About as many rows as are wanted, from at most as many pages.  The number of
 * rows is known, so unlike ANALYZE we look only at those that we take.
 */
static Sample
take_sample(Relation table, int64 rows, int wanted)
{
	BlockNumber pages = RelationGetNumberOfBlocks(table);
	Sample sample = {palloc(sizeof(HeapTuple) * 2 * wanted), 0, 2 * wanted};
	BlockSamplerData blocks;
	BlockNumber chosen = BlockSampler_Init(
		&blocks, pages, wanted, pg_prng_uint32(&pg_global_prng_state));

	while (BlockSampler_HasMore(&blocks))
	{
		CHECK_FOR_INTERRUPTS();
		sample_page(&sample, table, BlockSampler_Next(&blocks),
					(double) wanted / (double) rows * pages / chosen);
	}
	return sample;
}

static Datum
fetch_value(VacAttrStatsP stats, int row, bool *isnull)
{
	return heap_getattr(stats->rows[row], stats->tupattnum, stats->tupDesc,
						isnull);
}

static Datum
array_of_numbers(const float4 *numbers, int count)
{
	Datum *elements = palloc(sizeof(Datum) * count);

	for (int i = 0; i < count; i++)
		elements[i] = Float4GetDatum(numbers[i]);
	return PointerGetDatum(construct_array(
		elements, count, FLOAT4OID, sizeof(float4), true, TYPALIGN_INT));
}

static HeapTuple
form_row(Oid relid, VacAttrStats *stats, TupleDesc desc)
{
	Datum values[Natts_pg_statistic] = {
		[Anum_pg_statistic_starelid - 1] = ObjectIdGetDatum(relid),
		[Anum_pg_statistic_staattnum - 1] = Int16GetDatum(stats->tupattnum),
		[Anum_pg_statistic_stainherit - 1] = BoolGetDatum(false),
		[Anum_pg_statistic_stanullfrac - 1] =
			Float4GetDatum(stats->stanullfrac),
		[Anum_pg_statistic_stawidth - 1] = Int32GetDatum(stats->stawidth),
		[Anum_pg_statistic_stadistinct - 1] =
			Float4GetDatum(stats->stadistinct)};
	bool nulls[Natts_pg_statistic] = {false};

	for (int slot = 0; slot < STATISTIC_NUM_SLOTS; slot++)
	{
		int numbers = Anum_pg_statistic_stanumbers1 - 1 + slot;
		int common = Anum_pg_statistic_stavalues1 - 1 + slot;

		values[Anum_pg_statistic_stakind1 - 1 + slot] =
			Int16GetDatum(stats->stakind[slot]);
		values[Anum_pg_statistic_staop1 - 1 + slot] =
			ObjectIdGetDatum(stats->staop[slot]);
		values[Anum_pg_statistic_stacoll1 - 1 + slot] =
			ObjectIdGetDatum(stats->stacoll[slot]);
		nulls[numbers] = stats->numnumbers[slot] == 0;
		if (!nulls[numbers])
			values[numbers] = array_of_numbers(stats->stanumbers[slot],
											   stats->numnumbers[slot]);
		nulls[common] = stats->numvalues[slot] == 0;
		if (!nulls[common])
			values[common] = PointerGetDatum(construct_array(
				stats->stavalues[slot], stats->numvalues[slot],
				stats->statypid[slot], stats->statyplen[slot],
				stats->statypbyval[slot], stats->statypalign[slot]));
	}
	return heap_form_tuple(desc, values, nulls);
}

/* Returns a List of VacAttrStats. */
static List *
analyze_columns(Relation table, int64 rows)
{
	TupleDesc desc = RelationGetDescr(table);
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload column", ALLOCSET_DEFAULT_SIZES);
	List *columns = NIL;
	int wanted = 1;
	Sample sample;

	for (int i = 0; i < desc->natts; i++)
	{
		VacAttrStats *stats = prepare_column(TupleDescAttr(desc, i));

		if (stats == NULL)
			continue;
		columns = lappend(columns, stats);
		wanted = Max(wanted, stats->minrows);
	}

	sample = take_sample(table, rows, wanted);
	foreach_ptr(VacAttrStats, stats, sample.count > 0 ? columns : NIL)
	{
		MemoryContext previous = MemoryContextSwitchTo(scratch);
		const AttributeOpts *options =
			get_attribute_options(RelationGetRelid(table), stats->tupattnum);

		stats->rows = sample.rows;
		stats->tupDesc = desc;
		stats->compute_stats(stats, fetch_value, sample.count,
							 (double) Max(rows, sample.count));
		if (options != NULL && options->n_distinct != 0)
			stats->stadistinct = (float4) options->n_distinct;
		MemoryContextSwitchTo(previous);
		MemoryContextReset(scratch);
	}
	return columns;
}

List *
statistics_compute(Oid relid, int64 rows)
{
	MemoryContext work;
	MemoryContext caller;
	Relation table;
	Relation catalog;
	List *columns;
	List *statistics = NIL;

	if (!starload_bulk || rows == 0 || !statistics_are_of_columns(relid))
		return NIL;
	work =
		AllocSetContextCreate(CurrentMemoryContext, "pg_starload statistics",
							  ALLOCSET_DEFAULT_SIZES);
	caller = MemoryContextSwitchTo(work);
	table = table_open(relid, NoLock);
	columns = analyze_columns(table, rows);
	table_close(table, NoLock);

	catalog = table_open(StatisticRelationId, AccessShareLock);
	foreach_ptr(VacAttrStats, stats, columns)
	{
		HeapTuple row;

		if (!stats->stats_valid)
			continue;
		row = form_row(relid, stats, RelationGetDescr(catalog));
		MemoryContextSwitchTo(caller);
		statistics = lappend(statistics, heap_copytuple(row));
		MemoryContextSwitchTo(work);
	}
	table_close(catalog, AccessShareLock);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
	return statistics;
}

static void
store_row(Relation catalog, HeapTuple row)
{
	Form_pg_statistic key = (Form_pg_statistic) GETSTRUCT(row);
	HeapTuple old = SearchSysCache3(
		STATRELATTINH, ObjectIdGetDatum(key->starelid),
		Int16GetDatum(key->staattnum), BoolGetDatum(key->stainherit));

	if (HeapTupleIsValid(old))
	{
		CatalogTupleUpdate(catalog, &old->t_self, row);
		ReleaseSysCache(old);
	}
	else
		CatalogTupleInsert(catalog, row);
}

void
statistics_store(Oid relid, int64 rows, List *statistics)
{
	Relation table = table_open(relid, ShareUpdateExclusiveLock);
	Relation catalog = table_open(StatisticRelationId, RowExclusiveLock);

	elog(DEBUG1, "storing the statistics of %s that were computed ahead",
		 RelationGetRelationName(table));
	foreach_ptr(HeapTupleData, row, statistics)
		store_row(catalog, row);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();

	compat_set_relation_size(table, RelationGetNumberOfBlocks(table),
							 (double) rows);
	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);

		compat_set_relation_size(index, RelationGetNumberOfBlocks(index),
								 (double) rows);
		index_close(index, NoLock);
	}
	compat_report_analyze(table, rows);
	table_close(table, NoLock);
	CommandCounterIncrement();
}
