/*
 * batch.c
 *	  Rows in batches, the unit in which the pipeline works.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/errors.h"
#include "base/sql.h"
#include "batch/batch.h"

/* Add a column, and return its index. */
int
layout_add(RowLayout *layout, Oid type, int32 typmod, Oid collation)
{
	Size size = (layout->ncolumns + 1) * sizeof(RowColumn);
	RowColumn *column;

	layout->columns =
		layout->columns ? repalloc(layout->columns, size) : palloc(size);
	column = &layout->columns[layout->ncolumns];
	column->type = type;
	column->typmod = typmod;
	column->collation = collation;
	get_typlenbyval(type, &column->length, &column->by_value);
	return layout->ncolumns++;
}

int
layout_add_attribute(RowLayout *layout, Form_pg_attribute column)
{
	return layout_add(layout, column->atttypid, column->atttypmod,
					  column->attcollation);
}

/* A layout that starts with a row's tableoid and ctid. */
RowLayout
layout_of_addresses(void)
{
	RowLayout layout = {0};

	(void) layout_add(&layout, OIDOID, -1, InvalidOid);
	(void) layout_add(&layout, TIDOID, -1, InvalidOid);
	return layout;
}

/* A descriptor for SQL to read such rows by, with columns c0, c1, ... */
TupleDesc
layout_to_desc(const RowLayout *layout)
{
	TupleDesc desc = CreateTemplateTupleDesc(layout->ncolumns);

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const RowColumn *column = &layout->columns[i];
		AttrNumber number = (AttrNumber) (i + 1);

		TupleDescInitEntry(desc, number, psprintf("c%d", i), column->type,
						   column->typmod, 0);
		TupleDescInitEntryCollation(desc, number, column->collation);
	}
	return desc;
}

/* Some values of a row, separated by commas. */
char *
values_for_message(const RowLayout *layout, const Datum *values,
				   const bool *nulls, const int *columns, int ncolumns)
{
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < ncolumns; i++)
		append_item(&text, "%s",
					value_for_message(layout->columns[columns[i]].type,
									  values[columns[i]], nulls[columns[i]]));
	return text.data;
}

RowBatch *
batch_create(int width)
{
	RowBatch *batch = palloc0(sizeof(RowBatch));

	batch->width = width;
	batch->values = palloc(sizeof(Datum) * BATCH_ROWS * width);
	batch->nulls = palloc(sizeof(bool) * BATCH_ROWS * width);
	batch->positions = palloc(sizeof(int64) * BATCH_ROWS);
	return batch;
}

/* Add a row of a batch that is at least as wide, sharing its values. */
void
batch_append(RowBatch *to, const RowBatch *from, int row)
{
	memcpy(batch_values(to, to->nrows), batch_values(from, row),
		   sizeof(Datum) * to->width);
	memcpy(batch_nulls(to, to->nrows), batch_nulls(from, row), to->width);
	to->positions[to->nrows++] = from->positions[row];
}

Batcher *
batcher_create(const RowLayout *layout, BatchCallback callback, void *arg)
{
	Batcher *batcher = palloc0(sizeof(Batcher));

	batcher->layout = layout;
	batcher->batch = batch_create(layout->ncolumns);
	batcher->callback = callback;
	batcher->arg = arg;
	arena_init(&batcher->arena);
	return batcher;
}

/*
 * A pointer to TOAST on disk stays a pointer, which is good for as long as the
 * source's snapshot.  A pointer into someone else's memory is not.
 */
static inline Datum
copy_value(Arena *arena, const RowColumn *column, Datum value)
{
	struct varlena *flat = NULL;
	char *data = DatumGetPointer(value);
	Size size;
	char *copy;

	if (column->length == -1 && unlikely(VARATT_IS_EXTERNAL(data)) &&
		!VARATT_IS_EXTERNAL_ONDISK(data))
	{
		flat = detoast_external_attr((struct varlena *) data);
		data = (char *) flat;
	}
	size = referenced_size(column, data);
	copy = arena_alloc(arena, size);
	copy_bytes(copy, data, size);
	if (flat != NULL)
		pfree(flat);
	return PointerGetDatum(copy);
}

/* Copy a row into the batch, and pass the batch on if that fills it. */
void
batcher_add(Batcher *batcher, const Datum *values, const bool *nulls,
			int64 position)
{
	RowBatch *batch = batcher->batch;
	const RowColumn *columns = batcher->layout->columns;
	Datum *to_values = batch_values(batch, batch->nrows);
	bool *to_nulls = batch_nulls(batch, batch->nrows);
	int width = batch->width;

	for (int i = 0; i < width; i++)
	{
		to_nulls[i] = nulls[i];
		to_values[i] = columns[i].by_value || nulls[i] ?
						   values[i] :
						   copy_value(&batcher->arena, &columns[i], values[i]);
	}
	batch->positions[batch->nrows++] = position;

	if (batch->nrows == BATCH_ROWS || batcher->arena.used > BATCH_BYTES)
		batcher_flush(batcher);
}

/* A RowCallback, for rows that have the batcher's layout. */
void
batcher_add_slot(TupleTableSlot *row, void *batcher)
{
	slot_getallattrs(row);
	batcher_add(batcher, row->tts_values, row->tts_isnull,
				++((Batcher *) batcher)->slots);
}

void
batcher_flush(Batcher *batcher)
{
	CHECK_FOR_INTERRUPTS();
	if (batcher->batch->nrows > 0)
		batcher->callback(batcher->batch, batcher->arg);
	batcher->batch->nrows = 0;
	arena_reset(&batcher->arena);
}
