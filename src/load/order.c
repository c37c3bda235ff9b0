/*
 * order.c
 *	  The stage that puts rows in the order of order_by.
 *
 * Ties keep the source's order.  Each row also gets a rank, which it shares
 * with the rows that it ties with: order_by does not say which of those is
 * last.
 *
 * A file staged as all text would have line 10 before line 9.  So text is
 * sorted as numbers or as times if every value is plainly one.  Where some
 * only look like it, as 1.10 or 02/03/09 do, the caller has to say.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "parser/parse_oper.h"
#include "utils/builtins.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

#include "base/errors.h"
#include "load/pipeline.h"
#include "load/text_shape.h"

typedef struct SortColumn
{
	const OrderKey *key;
	TextShape shape;		/* of all of its untyped text so far */
	const char *first_text; /* the first value, */
	int64 first_row;		/* and where it is */
	text *last_file;		/* if the column is _file: its value so far */
	Cast *cast;				/* to the type for that shape, or NULL */
	SortSupportData support;
} SortColumn;

typedef struct OrderStage
{
	Stage base;
	Spool *rows;
	Arena scratch;
	int ncolumns;
	SortColumn *columns;

	/*
	 * Sorted rows have the source row's number, one column for each
	 * SortColumn, and the kept columns.  Those in front are the quickest to
	 * compare.
	 */
	Tuplesortstate *sort;
	int kept_at;
	TupleTableSlot *slot;
	int64 current_row; /* while it is parsed; else 0 */
} OrderStage;

static const char *
source_column_name(const OrderStage *stage, const SortColumn *column)
{
	const LoadPlan *plan = stage->base.load->plan;
	AttrNumber from = converter_input(plan->converter, column->key->column);

	return NameStr(TupleDescAttr(plan->spec->source->desc, from - 1)->attname);
}

static void
report_unclear_text(const OrderStage *stage, const SortColumn *column,
					Datum value, int64 row)
{
	const RowSource *source = stage->base.load->plan->spec->source;
	const char *name = source_column_name(stage, column);

	ereport(
		ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
		errmsg("cannot tell how to order the text in column \"%s\" of %s",
			   name, source->label),
		row == column->first_row ?
			errdetail("It is \"%s\" in %s.", column->first_text,
					  source_name_row(source, row)) :
			errdetail("It is \"%s\" in %s and \"%s\" in %s.",
					  column->first_text,
					  source_name_row(source, column->first_row),
					  value_for_message(TEXTOID, value, false),
					  source_name_row(source, row)),
		errhint(
			"Cast it in order_by, as in %1$s::numeric, to_date(%1$s, 'DD/MM/YYYY') or %1$s::text.",
			quote_identifier(name)));
}

/* Do two names first differ in numbers of unequal length, as 9 and 10 are? */
static bool
numbers_are_unpadded(const char *a, const char *b)
{
	int at = 0;
	size_t a_digits;
	size_t b_digits;

	while (a[at] != '\0' && a[at] == b[at])
		at++;
	while (at > 0 && isdigit((unsigned char) a[at - 1]))
		at--;
	a_digits = strspn(a + at, "0123456789");
	b_digits = strspn(b + at, "0123456789");
	return a_digits > 0 && b_digits > 0 && a_digits != b_digits;
}

/*
 * As text, sales_10.csv comes before sales_9.csv, whose older rows would win.
 * Files are read in order, so it is enough to compare each with the last.
 */
static void
examine_file_name(OrderStage *stage, SortColumn *column, text *file)
{
	text *last = column->last_file;

	if (last != NULL)
	{
		char *a;
		char *b;

		if (VARSIZE_ANY(last) == VARSIZE_ANY(file) &&
			memcmp(last, file, VARSIZE_ANY(file)) == 0)
			return;
		a = text_to_cstring(last);
		b = text_to_cstring(file);
		if (numbers_are_unpadded(a, b))
			ereport(
				ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot tell how to order the files of %s",
					   stage->base.load->plan->spec->source->label),
				errdetail(
					"The numbers in \"%s\" and \"%s\" differ in length, so their names may not sort as the numbers do.",
					a, b),
				errhint(
					"In order_by, take the number with substring(_file FROM '(\\d+)\\D*$')::bigint, or sort as text with _file::text."));
		pfree(last);
	}
	column->last_file =
		MemoryContextAlloc(GetMemoryChunkContext(stage), VARSIZE_ANY(file));
	memcpy(column->last_file, file, VARSIZE_ANY(file));
}

static void
examine_text(OrderStage *stage, SortColumn *column, const RowBatch *batch)
{
	int at = column->key->column;
	bool is_file = strcmp(source_column_name(stage, column), "_file") == 0;

	for (int row = 0; row < batch->nrows; row++)
	{
		Datum value = batch_values(batch, row)[at];

		if (batch_nulls(batch, row)[at])
			continue;
		if (is_file)
			examine_file_name(stage, column, DatumGetTextPP(value));
		if (column->shape == SHAPE_NONE)
		{
			column->first_text =
				MemoryContextStrdup(GetMemoryChunkContext(stage),
									value_for_message(TEXTOID, value, false));
			column->first_row = batch->positions[row];
		}
		column->shape =
			common_shape(column->shape, text_shape(DatumGetTextPP(value)));
		if (column->shape == SHAPE_UNCLEAR)
			report_unclear_text(stage, column, value, batch->positions[row]);
	}
}

static void
put_rows(RowBatch *batch, void *arg)
{
	OrderStage *stage = arg;
	MemoryContext previous = MemoryContextSwitchTo(stage->scratch.context);

	for (int i = 0; i < stage->ncolumns; i++)
		if (stage->columns[i].key->untyped)
			examine_text(stage, &stage->columns[i], batch);
	MemoryContextSwitchTo(previous);
	arena_reset(&stage->scratch);
	spool_put_batch(stage->rows, batch);
}

/* Add the column to the sorted rows' layout, and return its operator. */
static Oid
prepare_column(OrderStage *stage, SortColumn *column, RowLayout *layout)
{
	RowColumn type =
		stage->base.load->plan->converter->layout.columns[column->key->column];
	Oid less;
	Oid greater;

	if (OidIsValid(shape_type(column->shape)))
	{
		type = (RowColumn){shape_type(column->shape), -1};
		column->cast = cast_create(TEXTOID, -1, type.type, -1, "order_by");
	}
	(void) layout_add(layout, type.type, type.typmod, type.collation);
	get_sort_group_operators(type.type, true, false, true, &less, NULL,
							 &greater, NULL);

	column->support.ssup_cxt = CurrentMemoryContext;
	column->support.ssup_collation = type.collation;
	PrepareSortSupportFromOrderingOp(less, &column->support);
	return column->key->descending ? greater : less;
}

static void
begin_sort(OrderStage *stage, int64 memory)
{
	const LoadPlan *plan = stage->base.load->plan;
	int nkeys = stage->ncolumns + 1;
	AttrNumber *attributes = palloc(sizeof(AttrNumber) * nkeys);
	Oid *operators = palloc(sizeof(Oid) * nkeys);
	Oid *collations = palloc0(sizeof(Oid) * nkeys);
	bool *nulls_first = palloc0(sizeof(bool) * nkeys);
	RowLayout layout = {0};
	TupleDesc desc;

	(void) layout_add(&layout, INT8OID, -1, InvalidOid);
	for (int i = 0; i < stage->ncolumns; i++)
	{
		operators[i] = prepare_column(stage, &stage->columns[i], &layout);
		attributes[i] = (AttrNumber) layout.ncolumns;
		collations[i] = stage->columns[i].support.ssup_collation;
		nulls_first[i] = stage->columns[i].key->nulls_first;
	}
	attributes[nkeys - 1] = 1;
	operators[nkeys - 1] = Int8LessOperator;

	stage->kept_at = layout.ncolumns;
	for (int i = 0; i < plan->kept.ncolumns; i++)
		(void) layout_add(&layout, plan->kept.columns[i].type, -1, InvalidOid);

	desc = layout_to_desc(&layout);
	stage->slot = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	stage->sort = tuplesort_begin_heap(
		desc, nkeys, attributes, operators, collations, nulls_first,
		(int) (memory / 1024), NULL, TUPLESORT_NONE);
}

static void
sort_rows(RowBatch *batch, void *arg)
{
	OrderStage *stage = arg;
	const LoadPlan *plan = stage->base.load->plan;
	int nkept = plan->kept.ncolumns;
	Datum *values = stage->slot->tts_values;
	bool *nulls = stage->slot->tts_isnull;
	Datum *kept = values + stage->kept_at;
	bool *kept_nulls = nulls + stage->kept_at;
	MemoryContext previous = MemoryContextSwitchTo(stage->scratch.context);

	for (int row = 0; row < batch->nrows; row++)
	{
		ExecClearTuple(stage->slot);
		values[0] = Int64GetDatum(batch->positions[row]);
		nulls[0] = false;
		memcpy(kept, batch_values(batch, row), sizeof(Datum) * nkept);
		memcpy(kept_nulls, batch_nulls(batch, row), nkept);
		kept[plan->number_column] = kept[plan->rank_column] = values[0];
		kept_nulls[plan->number_column] = kept_nulls[plan->rank_column] =
			false;

		stage->current_row = batch->positions[row];
		for (int i = 0; i < stage->ncolumns; i++)
		{
			const SortColumn *column = &stage->columns[i];
			Datum value = batch_values(batch, row)[column->key->column];

			nulls[1 + i] = batch_nulls(batch, row)[column->key->column];
			values[1 + i] = cast_apply(column->cast, value, &nulls[1 + i]);
		}
		stage->current_row = 0;
		tuplesort_puttupleslot(stage->sort,
							   ExecStoreVirtualTuple(stage->slot));
	}
	MemoryContextSwitchTo(previous);
	arena_reset(&stage->scratch);
}

static void
describe_row(void *arg)
{
	const OrderStage *stage = arg;
	const LoadSpec *spec = stage->base.load->plan->spec;

	if (stage->current_row > 0)
		errcontext("ordering %s",
				   source_describe_row(spec->source, stage->current_row));
}

static bool
rows_tie(OrderStage *stage, TupleTableSlot *a, TupleTableSlot *b)
{
	for (int i = 0, at = 1; i < stage->ncolumns; i++, at++)
		if (ApplySortComparator(a->tts_values[at], a->tts_isnull[at],
								b->tts_values[at], b->tts_isnull[at],
								&stage->columns[i].support) != 0)
			return false;
	return true;
}

static void
pass_on_sorted(OrderStage *stage)
{
	const LoadPlan *plan = stage->base.load->plan;
	TupleDesc desc = stage->slot->tts_tupleDescriptor;
	TupleTableSlot *row = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	TupleTableSlot *first_of_rank =
		MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	Datum *kept = row->tts_values + stage->kept_at;
	Batcher *batcher =
		batcher_create(&plan->kept, stage->base.next->put, stage->base.next);
	int64 position = 0;
	int64 rank = 0;

	while (tuplesort_gettupleslot(stage->sort, true, false, row, NULL))
	{
		slot_getallattrs(row);
		if (rank == 0 || !rows_tie(stage, row, first_of_rank))
		{
			slot_getsomeattrs(ExecCopySlot(first_of_rank, row),
							  stage->kept_at);
			rank++;
		}
		kept[plan->rank_column] = Int64GetDatum(rank);
		batcher_add(batcher, kept, row->tts_isnull + stage->kept_at,
					++position);
	}
	batcher_flush(batcher);
	ExecDropSingleTupleTableSlot(row);
	ExecDropSingleTupleTableSlot(first_of_rank);
}

static void
finish(Stage *base)
{
	OrderStage *stage = (OrderStage *) base;
	JoinMemory *memory = stage->base.load->memory;
	int64 share = memory->total / 2;
	ErrorContextCallback context = {error_context_stack, describe_row, stage};

	memory->left -= share;
	begin_sort(stage, share);
	error_context_stack = &context;
	spool_replay(stage->rows, sort_rows, stage);
	error_context_stack = context.previous;
	spool_free(stage->rows);
	tuplesort_performsort(stage->sort);
	pass_on_sorted(stage);
	tuplesort_end(stage->sort);
	memory->left += share;

	stage_finish_next(base);
}

/* The rows that it passes on have the kept columns only. */
Stage *
order_stage(Load *load, Stage *next)
{
	OrderStage *stage = palloc0(sizeof(OrderStage));

	stage->base = (Stage){put_rows, finish, next, load};
	stage->rows =
		spool_create(&load->plan->converter->layout, spool_allowance());
	arena_init(&stage->scratch);
	stage->ncolumns = list_length(load->plan->order);
	stage->columns = palloc0(sizeof(SortColumn) * stage->ncolumns);
	for (int i = 0; i < stage->ncolumns; i++)
		stage->columns[i].key = list_nth(load->plan->order, i);
	return &stage->base;
}
