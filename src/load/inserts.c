/*
 * inserts.c
 *	  The rows that a load will add, their keys, and adding them.
 *
 * New rows wait in spools until the whole source has been read.  So bad input
 * fails before it has used up a key or left a dead row, and the keys are one
 * block of exactly the right size.  Each spool is a run in the order of
 * position, and keys are given as the runs are merged.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/types.h"
#include "fkey/still_parents.h"
#include "load/load_locks.h"
#include "load/pipeline.h"
#include "write/writer.h"

/* Turns staged rows into the target's: their columns, then the load's own. */
typedef struct NewRow
{
	Load *load;
	List *attributes;
	Datum *values;
	bool *nulls;
	int surrogate_at; /* each may be NO_COLUMN */
	int start_at;
	int carried_at;
	int stamps_at;
	int64 next_key;
	Cast *key_cast;
	Arena scratch;

	void (*receive)(struct NewRow *new_row, int64 source_row);
	void *arg;
} NewRow;

typedef struct PreviewOutput
{
	Batcher *batcher;
	int *columns; /* of the completed row; NO_COLUMN for a default */
	Datum *values;
	bool *nulls;
} PreviewOutput;

typedef struct SuppliedKeys
{
	const LoadPlan *plan;
	int64 count;
	int64 least;
	int64 greatest;
} SuppliedKeys;

/* Where to put new rows, which have the kept columns, in order of position. */
Spool *
inserts_run(Load *load)
{

	if (load->insert_run == NULL)
	{
		load->insert_run = spool_create(
			&load->plan->kept, load->inserts == NIL ? spool_allowance() : 0);
		load->inserts = lappend(load->inserts, load->insert_run);
	}
	return load->insert_run;
}

/* Start another run: later rows may have earlier positions. */
void
inserts_end_run(Load *load)
{
	if (load->insert_run != NULL)
		spool_seal(load->insert_run);
	load->insert_run = NULL;
}

void
inserts_free(Load *load)
{
	spools_free(load->inserts);
	load->inserts = NIL;
	load->insert_run = NULL;
}

static void
append_rows(RowBatch *batch, void *arg)
{
	Load *load = ((Stage *) arg)->load;

	spool_put_batch(inserts_run(load), batch);
	load->result.inserted += batch->nrows;
}

static void
end_appended_run(Stage *stage)
{
	inserts_end_run(stage->load);
}

/* The last stage of a load without a key. */
Stage *
append_stage(Load *load)
{
	Stage *stage = palloc(sizeof(Stage));

	*stage =
		(Stage){append_rows, end_appended_run, NULL, load, end_appended_run};
	return stage;
}

static int
add_column(NewRow *new_row, AttrNumber attribute, Datum value, bool isnull)
{
	int at = list_length(new_row->attributes);

	new_row->attributes = lappend_int(new_row->attributes, attribute);
	new_row->values[at] = value;
	new_row->nulls[at] = isnull;
	return at;
}

static void
add_own_columns(NewRow *new_row)
{
	const LoadPlan *plan = new_row->load->plan;
	const Validity *validity = plan->validity;
	const LoadPeriod *period = plan->spec->period;

	new_row->surrogate_at = plan->surrogate_column;
	if (plan->surrogate != NULL && plan->surrogate_column == NO_COLUMN)
		new_row->surrogate_at =
			add_column(new_row, plan->surrogate->column, (Datum) 0, true);

	if (validity != NULL)
	{
		VersionEnd end = validity_end(validity, MOMENT_OPEN);

		new_row->start_at =
			add_column(new_row, validity->from, plan->as_of, false);
		for (int i = 0; i < end.count; i++)
			(void) add_column(new_row, end.columns[i], end.values[i],
							  end.nulls[i]);
	}
	if (plan->is_inferred != InvalidAttrNumber)
		(void) add_column(new_row, plan->is_inferred,
						  plan->inferred_flag.values[plan->spec->inferring],
						  false);
	if (period != NULL && !period_is_calendar(&period->range))
		(void) add_column(
			new_row, period->column,
			cast_to_column(column_of(plan->target, period->column), INT4OID,
						   Int32GetDatum(period->range.number)),
			false);
}

static NewRow *
new_row_create(Load *load)
{
	const LoadPlan *plan = load->plan;
	NewRow *new_row = palloc0(sizeof(NewRow));

	new_row->load = load;
	new_row->values =
		palloc(sizeof(Datum) * RelationGetNumberOfAttributes(plan->target));
	new_row->nulls =
		palloc(sizeof(bool) * RelationGetNumberOfAttributes(plan->target));
	new_row->next_key = load->first_new_key;
	arena_init(&new_row->scratch);
	for (int i = 0; i < plan->nwritten; i++)
		(void) add_column(new_row, plan->attributes[i], (Datum) 0, true);
	add_own_columns(new_row);
	new_row->carried_at = list_length(new_row->attributes);
	foreach_int(column, load->carried)
		(void) add_column(new_row, (AttrNumber) column, (Datum) 0, true);
	new_row->stamps_at = list_length(new_row->attributes);
	foreach_ptr(const OwnStamp, stamp, plan->own_stamps)
		(void) add_column(new_row, stamp->column, (Datum) 0, true);

	if (plan->surrogate != NULL)
	{
		Form_pg_attribute column =
			column_of(plan->target, plan->surrogate->column);

		/* The reserved keys fit the column, so plain integers need no cast. */
		if (column->atttypid != INT2OID && column->atttypid != INT4OID)
			new_row->key_cast =
				cast_create(INT8OID, -1, column->atttypid, column->atttypmod,
							"the surrogate");
	}
	return new_row;
}

static void
set_version(NewRow *new_row, const Datum *staged)
{
	const LoadPlan *plan = new_row->load->plan;
	VersionEnd end =
		validity_end(plan->validity, DatumGetInt64(staged[plan->end_column]));
	int at = new_row->start_at;

	new_row->values[at] = staged[plan->start_column];
	memcpy(new_row->values + at + 1, end.values, sizeof(Datum) * end.count);
	memcpy(new_row->nulls + at + 1, end.nulls, end.count);
}

static inline void
set_times(NewRow *new_row, const RowBatch *batch, int row)
{
	const LoadPlan *plan = new_row->load->plan;

	if (plan->start_column != NO_COLUMN)
		set_version(new_row, batch_values(batch, row));
	else if (plan->first_column != NO_COLUMN)
		new_row->values[new_row->start_at] =
			batch_nulls(batch, row)[plan->first_column] ?
				plan->as_of :
				batch_values(batch, row)[plan->first_column];
}

static void
note_supplied_keys(RowBatch *batch, void *arg)
{
	SuppliedKeys *keys = arg;
	int column = keys->plan->surrogate_column;
	Oid type = getBaseType(keys->plan->kept.columns[column].type);

	for (int row = 0; row < batch->nrows; row++)
	{
		int64 key;

		if (batch_nulls(batch, row)[column])
			continue;
		key = surrogate_to_int64(type, batch_values(batch, row)[column]);
		keys->least = Min(keys->least, key);
		keys->greatest = Max(keys->greatest, key);
		keys->count++;
	}
}

static void
check_own_values(RowBatch *batch, void *arg)
{
	NewRow *new_row = arg;
	const LoadPlan *plan = new_row->load->plan;

	for (int row = 0; row < batch->nrows; row++)
	{
		set_times(new_row, batch, row);
		for (int i = plan->nwritten; i < new_row->carried_at; i++)
			plan_check_own_value(plan, list_nth_int(new_row->attributes, i),
								 new_row->values[i], new_row->nulls[i]);
	}
}

/* Check the new rows, and reserve a key for each that has none yet. */
void
inserts_assign_keys(Load *load)
{
	const LoadPlan *plan = load->plan;
	LoadResult *result = &load->result;
	SuppliedKeys supplied = {plan, 0, PG_INT64_MAX, PG_INT64_MIN};
	int64 needed = result->inserted + result->versioned;
	bool peek = plan->spec->dry_run || plan->spec->keeps_sequences;

	if (plan->own_domains != NULL && needed > 0)
		spools_merge(load->inserts, check_own_values, new_row_create(load));
	if (plan->surrogate == NULL || needed == 0)
		return;
	if (plan->surrogate_column != NO_COLUMN)
		spools_merge(load->inserts, note_supplied_keys, &supplied);
	needed -= supplied.count;

	result->has_keys = true;
	result->first_key = supplied.least;
	result->last_key = supplied.greatest;
	if (needed == 0)
	{
		if (!peek)
			surrogate_pass(plan->surrogate, supplied.greatest);
		return;
	}

	if (!load->keys_are_ready)
		load->first_new_key = surrogate_reserve(plan->surrogate, needed,
												supplied.greatest, peek);
	result->first_key = Min(result->first_key, load->first_new_key);
	result->last_key = load->first_new_key + (needed - 1);
}

static void
give_key(NewRow *new_row)
{
	int at = new_row->surrogate_at;
	MemoryContext previous = MemoryContextSwitchTo(new_row->scratch.context);

	new_row->nulls[at] = false;
	new_row->values[at] =
		cast_apply(new_row->key_cast, Int64GetDatum(new_row->next_key),
				   &new_row->nulls[at]);
	if (new_row->next_key < PG_INT64_MAX)
		new_row->next_key++;
	MemoryContextSwitchTo(previous);
}

static void
complete_rows(RowBatch *batch, void *arg)
{
	NewRow *new_row = arg;
	const LoadPlan *plan = new_row->load->plan;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);

		memcpy(new_row->values, values, sizeof(Datum) * plan->nwritten);
		memcpy(new_row->nulls, nulls, plan->nwritten);
		for (int i = 0; i < list_length(new_row->load->carried); i++)
		{
			new_row->values[new_row->carried_at + i] =
				values[plan->kept.ncolumns + i];
			new_row->nulls[new_row->carried_at + i] =
				nulls[plan->kept.ncolumns + i];
		}
		set_times(new_row, batch, row);
		if (plan->surrogate != NULL && (plan->surrogate_column == NO_COLUMN ||
										nulls[plan->surrogate_column]))
			give_key(new_row);
		new_row->receive(new_row,
						 plan_row_number(plan, values, batch->positions[row]));
	}
	arena_reset(&new_row->scratch);
}

static void
preview_row(NewRow *new_row, int64 source_row)
{
	PreviewOutput *preview = new_row->arg;

	for (int i = 0; i < preview->batcher->layout->ncolumns; i++)
	{
		int at = preview->columns[i];

		preview->nulls[i] = at == NO_COLUMN || new_row->nulls[at];
		preview->values[i] = at == NO_COLUMN ? (Datum) 0 : new_row->values[at];
	}
	batcher_add(preview->batcher, preview->values, preview->nulls, source_row);
}

/* Pass on these attributes of the new rows, as they will be written. */
void
inserts_preview(Load *load, List *attributes, const RowLayout *layout,
				BatchCallback callback, void *arg)
{
	NewRow *new_row = new_row_create(load);
	int count = list_length(attributes);
	PreviewOutput preview = {
		batcher_create(layout, callback, arg), palloc(sizeof(int) * count),
		palloc(sizeof(Datum) * count), palloc(sizeof(bool) * count)};

	for (int i = 0; i < count; i++)
	{
		int at = list_length(new_row->attributes) - 1;

		while (at != NO_COLUMN && list_nth_int(new_row->attributes, at) !=
									  list_nth_int(attributes, i))
			at--;
		preview.columns[i] = at;
	}
	new_row->receive = preview_row;
	new_row->arg = &preview;
	spools_merge(load->inserts, complete_rows, new_row);
	batcher_flush(preview.batcher);
}

static void
write_row(NewRow *new_row, int64 source_row)
{
	int at = new_row->stamps_at;

	foreach_ptr(const OwnStamp, stamp, new_row->load->plan->own_stamps)
	{
		NullableDatum value = own_stamp_value(stamp);

		new_row->values[at] = value.value;
		new_row->nulls[at++] = value.isnull;
	}
	writer_put(new_row->arg, new_row->values, new_row->nulls, source_row);
}

static void
feed_rows(Writer *writer, void *arg)
{
	NewRow *new_row = arg;

	new_row->receive = write_row;
	new_row->arg = writer;
	spools_merge(new_row->load->inserts, complete_rows, new_row);

	/*
	 * Index builds come next, and want the memory.  But without a range of
	 * keys, a lookup needs the rows to tell which members it has inferred.
	 */
	if (!new_row->load->plan->spec->inferring ||
		new_row->load->plan->surrogate != NULL)
		inserts_free(new_row->load);
}

/*
 * A foreign key needs no check if its values were copied unchanged from a
 * parent that nobody has changed since.
 */
static bool
lookup_proves_key(const LoadPlan *plan, const Lookup *lookup)
{
	const LookupRequest *request = lookup->request;
	const ForeignKey *key = request->key;

	if (key == NULL || key->temporal ||
		(key->ncolumns > 1 && key->match_full) || request->surrogate != NULL ||
		list_length(lookup->fills) != key->ncolumns ||
		request->on_missing == MISSING_UNKNOWN || key->parent == key->child)
		return false;

	/* Between other types, the cast may round. */
	for (int i = 0; i < key->ncolumns; i++)
	{
		const RowColumn *column = &plan->kept.columns[lookup->fill_columns[i]];
		RowColumn parent;

		get_atttypetypmodcoll(key->parent, key->parent_columns[i],
							  &parent.type, &parent.typmod, &parent.collation);
		if (!(column->type == parent.type &&
			  column->typmod == parent.typmod) &&
			!(type_is_integer(column->type) && type_is_integer(parent.type)))
			return false;
	}
	return true;
}

static List *
proven_keys(const Load *load)
{
	const LoadPlan *plan = load->plan;
	List *keys = NIL;

	foreach_ptr(const Lookup, lookup, plan->lookups)
		if (lookup_proves_key(plan, lookup) &&
			parent_stood_still(load->still_parents,
							   lookup->request->key->parent))
			keys = lappend_oid(keys, lookup->request->key->oid);
	return keys;
}

typedef struct FilteredRows
{
	PartitionFilter *filter;
	const RowLayout *layout;
	int *places;
} FilteredRows;

static void
filter_rows(RowBatch *batch, void *arg)
{
	FilteredRows *rows = arg;

	for (int row = 0;
		 row < batch->nrows && partition_filter_is_narrow(rows->filter); row++)
		partition_filter_add(rows->filter, batch_values(batch, row),
							 batch_nulls(batch, row), rows->layout,
							 rows->places);
}

/* SQL that rules out most of the target's partitions, or NULL. */
static char *
partition_condition(const Load *load)
{
	const LoadPlan *plan = load->plan;
	FilteredRows rows = {NULL, &plan->kept,
						 palloc(sizeof(int) * plan->nwritten)};
	List *columns = NIL;

	/* A surrogate may be numbered only as its row is written. */
	for (int i = 0; i < plan->nwritten; i++)
	{
		rows.places[i] = i;
		columns = lappend_int(columns, i == plan->surrogate_column ?
										   InvalidAttrNumber :
										   plan->attributes[i]);
	}
	rows.filter = partition_filter_create(plan->target, columns);
	if (rows.filter == NULL)
		return NULL;
	foreach_ptr(Spool, run, load->inserts)
		spool_replay(run, filter_rows, &rows);
	return partition_filter_is_narrow(rows.filter) ?
			   partition_filter_condition(rows.filter) :
			   NULL;
}

void
inserts_write(Load *load)
{
	const LoadPlan *plan = load->plan;
	NewRow *new_row;
	WriterSpec writer = {
		.relid = plan->spec->target,
		.expected_rows = load->result.inserted + load->result.versioned,
		.source = plan->spec->source,
		.progress = load->progress,
	};

	if (writer.expected_rows == 0)
		return;
	new_row = new_row_create(load);
	writer.columns = new_row->attributes;
	writer.proven_keys = proven_keys(load);
	load_hold_parents(plan, writer.expected_rows);
	writer.condition = partition_condition(load);
	writer.open_references = 1;
	writer.feed_is_volatile = plan->stamp_runs_queries;
	progress_phase(load->progress, "writing", writer.expected_rows);
	(void) writer_run(&writer, feed_rows, new_row);
}
