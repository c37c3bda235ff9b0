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

#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/types.h"
#include "fkey/still_parents.h"
#include "load/load_locks.h"
#include "load/new_row.h"
#include "write/writer.h"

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
		spools_merge(load->inserts, new_rows_check, new_row_create(load));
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
	spools_merge(load->inserts, new_rows_complete, new_row);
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
	spools_merge(new_row->load->inserts, new_rows_complete, new_row);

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
