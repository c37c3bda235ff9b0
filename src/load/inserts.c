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
#include "utils/rel.h"

#include "base/types.h"
#include "load/inserts.h"
#include "write/writer.h"

struct Inserts
{
	List *runs;
	Spool *run; /* the one being added to, or NULL */
};

/* Turns staged rows into the target's: their columns, then the load's own. */
typedef struct Completion
{
	Load *load;
	List *attributes;
	Datum *values;
	bool *nulls;
	int surrogate_at; /* each may be NO_COLUMN */
	int start_at;
	int64 next_key;
	Cast *key_cast;
	Arena scratch;

	void (*receive)(struct Completion *completion, int64 source_row);
	void *arg;
} Completion;

typedef struct Preview
{
	Batcher *batcher;
	int *columns; /* of the completed row; NO_COLUMN for a default */
	Datum *values;
	bool *nulls;
} Preview;

typedef struct SuppliedKeys
{
	const LoadPlan *plan;
	int64 count;
	int64 least;
	int64 greatest;
} SuppliedKeys;

typedef struct AppendStage
{
	Stage base;
	Load *load;
} AppendStage;

Inserts *
inserts_create(void)
{
	return palloc0(sizeof(Inserts));
}

/* Where to put new rows, which have the kept columns, in order of position. */
Spool *
inserts_run(Load *load)
{
	Inserts *inserts = load->inserts;

	if (inserts->run == NULL)
	{
		inserts->run = spool_create(
			&load->plan->kept, inserts->runs == NIL ? spool_allowance() : 0);
		inserts->runs = lappend(inserts->runs, inserts->run);
	}
	return inserts->run;
}

/* Rows after this may go back in position. */
void
inserts_end_run(Load *load)
{
	if (load->inserts->run != NULL)
		spool_seal(load->inserts->run);
	load->inserts->run = NULL;
}

void
inserts_free(Load *load)
{
	spools_free(load->inserts->runs);
	*load->inserts = (Inserts){NIL};
}

static void
append_rows(RowBatch *batch, void *arg)
{
	Load *load = ((AppendStage *) arg)->load;

	spool_put_batch(inserts_run(load), batch);
	load->result.inserted += batch->nrows;
}

static void
end_appended_run(Stage *stage)
{
	inserts_end_run(((AppendStage *) stage)->load);
}

/* The last stage of a load without a key. */
Stage *
append_stage(Load *load)
{
	AppendStage *stage = palloc(sizeof(AppendStage));

	*stage = (AppendStage){
		{append_rows, end_appended_run, NULL, end_appended_run}, load};
	return &stage->base;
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

/*
 * Reserve a key for each new row that has none, unless that is done already.
 */
void
inserts_assign_keys(Load *load)
{
	const LoadPlan *plan = load->plan;
	LoadResult *result = &load->result;
	SuppliedKeys supplied = {plan, 0, PG_INT64_MAX, PG_INT64_MIN};
	int64 needed = result->inserted + result->versioned;

	if (plan->surrogate == NULL || needed == 0)
		return;
	if (plan->surrogate_column != NO_COLUMN)
		spools_merge(load->inserts->runs, note_supplied_keys, &supplied);
	needed -= supplied.count;

	result->has_keys = true;
	result->first_key = supplied.least;
	result->last_key = supplied.greatest;
	if (needed == 0)
	{
		if (!plan->spec->dry_run)
			surrogate_pass(plan->surrogate, supplied.greatest);
		return;
	}

	if (!load->keys_are_ready)
		load->first_new_key = surrogate_reserve(
			plan->surrogate, needed, supplied.greatest, plan->spec->dry_run);
	result->first_key = Min(result->first_key, load->first_new_key);
	result->last_key = load->first_new_key + (needed - 1);
}

static int
add_column(Completion *completion, AttrNumber attribute, Datum value,
		   bool isnull)
{
	int at = list_length(completion->attributes);

	completion->attributes = lappend_int(completion->attributes, attribute);
	completion->values[at] = value;
	completion->nulls[at] = isnull;
	return at;
}

static void
add_own_columns(Completion *completion)
{
	const LoadPlan *plan = completion->load->plan;
	const Validity *validity = plan->validity;
	const LoadPeriod *period = plan->spec->period;
	bool isnull = false;

	completion->surrogate_at = plan->surrogate_column;
	if (plan->surrogate != NULL && plan->surrogate_column == NO_COLUMN)
		completion->surrogate_at =
			add_column(completion, plan->surrogate->column, (Datum) 0, true);

	if (validity != NULL)
	{
		completion->start_at =
			add_column(completion, validity->from, plan->as_of, false);
		(void) add_column(completion, validity->to, validity->open_end,
						  validity->open_end_is_null);
		if (validity->is_current != InvalidAttrNumber)
			(void) add_column(completion, validity->is_current,
							  validity->currency[true], false);
	}
	if (plan->is_inferred != InvalidAttrNumber)
		(void) add_column(completion, plan->is_inferred,
						  BoolGetDatum(plan->spec->inferring), false);
	if (period != NULL)
		(void) add_column(
			completion, period->column,
			cast_to_column(TupleDescAttr(RelationGetDescr(plan->target),
										 period->column - 1),
						   INT4OID, Int32GetDatum(period->value), &isnull),
			false);
}

static Completion *
completion_create(Load *load)
{
	const LoadPlan *plan = load->plan;
	TupleDesc target = RelationGetDescr(plan->target);
	Completion *completion = palloc0(sizeof(Completion));

	completion->load = load;
	completion->values = palloc(sizeof(Datum) * (plan->nwritten + 6));
	completion->nulls = palloc(sizeof(bool) * (plan->nwritten + 6));
	completion->next_key = load->first_new_key;
	arena_init(&completion->scratch);
	for (int i = 0; i < plan->nwritten; i++)
		(void) add_column(completion, plan->attributes[i], (Datum) 0, true);
	add_own_columns(completion);

	if (plan->surrogate != NULL)
	{
		Form_pg_attribute column =
			TupleDescAttr(target, plan->surrogate->column - 1);

		/*
		 * The block fits the column, and a small integer's Datum is the same.
		 */
		if (column->atttypid != INT2OID && column->atttypid != INT4OID)
			completion->key_cast =
				cast_create(INT8OID, -1, column->atttypid, column->atttypmod,
							"the surrogate");
	}
	return completion;
}

static void
set_version(Completion *completion, const Datum *staged)
{
	const LoadPlan *plan = completion->load->plan;
	const Validity *validity = plan->validity;
	bool open = DatumGetInt64(staged[plan->end_column]) == MOMENT_OPEN;
	int at = completion->start_at;

	completion->values[at] = staged[plan->start_column];
	completion->values[at + 1] =
		open ? validity->open_end : staged[plan->end_column];
	completion->nulls[at + 1] = open && validity->open_end_is_null;
	if (validity->is_current != InvalidAttrNumber)
		completion->values[at + 2] = validity->currency[open];
}

static void
give_key(Completion *completion)
{
	int at = completion->surrogate_at;
	MemoryContext previous =
		MemoryContextSwitchTo(completion->scratch.context);

	completion->nulls[at] = false;
	completion->values[at] =
		cast_apply(completion->key_cast, Int64GetDatum(completion->next_key),
				   &completion->nulls[at]);
	if (completion->next_key < PG_INT64_MAX)
		completion->next_key++;
	MemoryContextSwitchTo(previous);
}

static void
complete_rows(RowBatch *batch, void *arg)
{
	Completion *completion = arg;
	const LoadPlan *plan = completion->load->plan;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);

		memcpy(completion->values, values, sizeof(Datum) * plan->nwritten);
		memcpy(completion->nulls, nulls, plan->nwritten);
		if (plan->start_column != NO_COLUMN)
			set_version(completion, values);
		if (plan->surrogate != NULL && (plan->surrogate_column == NO_COLUMN ||
										nulls[plan->surrogate_column]))
			give_key(completion);
		completion->receive(
			completion, plan_row_number(plan, values, batch->positions[row]));
	}
	arena_reset(&completion->scratch);
}

static void
preview_row(Completion *completion, int64 source_row)
{
	Preview *preview = completion->arg;

	for (int i = 0; i < preview->batcher->layout->ncolumns; i++)
	{
		int at = preview->columns[i];

		preview->nulls[i] = at == NO_COLUMN || completion->nulls[at];
		preview->values[i] =
			at == NO_COLUMN ? (Datum) 0 : completion->values[at];
	}
	batcher_add(preview->batcher, preview->values, preview->nulls, source_row);
}

/*
 * Pass on these attributes of the new rows, as they are going to be written.
 */
void
inserts_preview(Load *load, List *attributes, const RowLayout *layout,
				BatchCallback callback, void *arg)
{
	Completion *completion = completion_create(load);
	int count = list_length(attributes);
	Preview preview = {
		batcher_create(layout, callback, arg), palloc(sizeof(int) * count),
		palloc(sizeof(Datum) * count), palloc(sizeof(bool) * count)};

	for (int i = 0; i < count; i++)
	{
		int at = list_length(completion->attributes) - 1;

		while (at != NO_COLUMN && list_nth_int(completion->attributes, at) !=
									  list_nth_int(attributes, i))
			at--;
		preview.columns[i] = at;
	}
	completion->receive = preview_row;
	completion->arg = &preview;
	spools_merge(load->inserts->runs, complete_rows, completion);
	batcher_flush(preview.batcher);
}

static void
write_row(Completion *completion, int64 source_row)
{
	writer_put(completion->arg, completion->values, completion->nulls,
			   source_row);
}

static void
feed_rows(Writer *writer, void *arg)
{
	Completion *completion = arg;

	completion->receive = write_row;
	completion->arg = writer;
	spools_merge(completion->load->inserts->runs, complete_rows, completion);

	/* Index builds come next, and want the memory. */
	inserts_free(completion->load);
}

/*
 * Is each value of the key just what was read from a parent that cannot
 * change?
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
	return table_is_held_still(key->parent);
}

static List *
proven_keys(const LoadPlan *plan)
{
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, plan->lookups)
	{
		const Lookup *lookup = lfirst(cell);

		if (lookup_proves_key(plan, lookup))
			keys = lappend_oid(keys, lookup->request->key->oid);
	}
	return keys;
}

void
inserts_write(Load *load)
{
	const LoadPlan *plan = load->plan;
	Completion *completion;
	WriterSpec writer = {
		.relid = plan->spec->target,
		.expected_rows = load->result.inserted + load->result.versioned,
		.source_label = plan->spec->source->label,
		.progress = load->progress,
	};

	if (writer.expected_rows == 0)
		return;
	completion = completion_create(load);
	writer.columns = completion->attributes;
	writer.proven_keys = proven_keys(plan);
	writer.open_references = 1;
	progress_phase(load->progress, "writing", writer.expected_rows);
	(void) writer_run(&writer, feed_rows, completion);
}
