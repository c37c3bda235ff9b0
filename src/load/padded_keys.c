/*
 * padded_keys.c
 *	  The stages that refuse a text key with stray spaces, or a blank one.
 *
 * 'C42 ' is not 'C42', but is seldom meant to be another member.  Taken as it
 * is, it would add one, close the real one, or load facts as unknown.  So
 * unless parse says what to do, such a key must be one that the table has.
 *
 * Most loads have none, and pay for a look at two bytes of each key.  Others
 * set those keys aside, and join them with the table before the next stage
 * finishes.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "base/sql.h"
#include "load/pipeline.h"
#include "base/spaces.h"

typedef struct PaddedKeyStage
{
	Stage base;
	TableReadSpec table;
	int columns[INDEX_MAX_KEYS];	/* the key in the staged row */
	Oid text_types[INDEX_MAX_KEYS]; /* InvalidOid for its other parts */
	bool is_whole;					/* has the key no more parts than these? */

	RowLayout layout; /* of the key alone */
	Spool *padded;
	Arena scratch;
	int64 unknown_row; /* the first whose key the table lacks */
} PaddedKeyStage;

/* A mark for an entry, whose payload is the first row with its key. */
#define IS_KNOWN 1

static bool
is_padded_or_blank(const PaddedKeyStage *stage, const Datum *values,
				   const bool *nulls)
{
	int nparts = stage->table.nkeys;
	int nblank = 0;
	int nnull = 0;

	for (int i = 0; i < nparts; i++)
	{
		const text *value;
		const char *start;
		int length;
		int trimmed;

		nnull += nulls[stage->columns[i]];
		if (nulls[stage->columns[i]] || !OidIsValid(stage->text_types[i]))
			continue;
		value = (const text *) DatumGetPointer(values[stage->columns[i]]);
		if (VARATT_IS_COMPRESSED(value) || VARATT_IS_EXTERNAL(value))
			value = DatumGetTextPP(PointerGetDatum(value));
		start = VARDATA_ANY(value);
		length = VARSIZE_ANY_EXHDR(value);
		while (stage->text_types[i] == BPCHAROID && length > 0 &&
			   start[length - 1] == ' ')
			length--;

		trimmed = length;
		trim_spaces(&start, &trimmed);
		if (trimmed < length)
			return true;
		nblank += length == 0;
	}
	return nblank > 0 && nblank + nnull == nparts && stage->is_whole;
}

static void
set_aside(PaddedKeyStage *stage, const RowBatch *batch, int row)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	for (int i = 0; i < stage->table.nkeys; i++)
	{
		values[i] = batch_values(batch, row)[stage->columns[i]];
		nulls[i] = batch_nulls(batch, row)[stage->columns[i]];
	}
	spool_put(stage->padded, values, nulls, batch->positions[row]);
}

/* A quick test that most batches pass. */
static bool
all_have_plain_ends(const RowBatch *batch, int column)
{
	for (int row = 0; row < batch->nrows; row++)
	{
		const char *value = DatumGetPointer(batch_values(batch, row)[column]);

		if (!batch_nulls(batch, row)[column] &&
			(VARATT_IS_COMPRESSED(value) || VARATT_IS_EXTERNAL(value) ||
			 !has_plain_ends(VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value))))
			return false;
	}
	return true;
}

/* A key may be large once it is detoasted, so each is freed at once. */
static void
examine_rows(PaddedKeyStage *stage, const RowBatch *batch)
{
	for (int row = 0; row < batch->nrows; row++)
	{
		MemoryContext previous = MemoryContextSwitchTo(stage->scratch.context);
		bool is_suspect = is_padded_or_blank(stage, batch_values(batch, row),
											 batch_nulls(batch, row));

		MemoryContextSwitchTo(previous);
		arena_reset(&stage->scratch);
		if (is_suspect)
			set_aside(stage, batch, row);
	}
}

static void
put_rows(RowBatch *batch, void *arg)
{
	PaddedKeyStage *stage = arg;
	bool plain = true;

	for (int i = 0; i < stage->table.nkeys && plain; i++)
		plain = !OidIsValid(stage->text_types[i]) ||
				all_have_plain_ends(batch, stage->columns[i]);
	if (!plain)
		examine_rows(stage, batch);
	stage_put(stage->base.next, batch);
}

static void
note_staged(RowBatch *batch, KeyEntry **entries, void *arg)
{
	for (int row = 0; row < batch->nrows; row++)
	{
		int64 *first_row = entry_payload(entries[row]);

		if (*first_row == 0)
			*first_row = batch->positions[row];
	}
}

static void
note_known(RowBatch *batch, KeyEntry **entries, void *arg)
{
	for (int row = 0; row < batch->nrows; row++)
		if (entries[row] != NULL)
			entries[row]->mark = IS_KNOWN;
}

static void
note_unknown(KeyEntry *entry, void *arg)
{
	PaddedKeyStage *stage = arg;
	int64 first_row = *(int64 *) entry_payload(entry);

	if (entry->mark != IS_KNOWN)
		stage->unknown_row = Min(stage->unknown_row, first_row);
}

static void
find_unknown(KeyMap *map, void *stage)
{
	key_map_visit(map, note_unknown, stage);
}

static void
report_unknown(RowBatch *batch, void *arg)
{
	const PaddedKeyStage *stage = arg;
	const LoadPlan *plan = stage->base.load->plan;
	const TableReadSpec *table = &stage->table;
	int row = 0;
	StringInfo names;
	StringInfo values;

	while (row < batch->nrows && batch->positions[row] != stage->unknown_row)
		row++;
	if (row == batch->nrows)
		return;

	names = makeStringInfo();
	values = makeStringInfo();
	for (int i = 0; i < table->nkeys; i++)
	{
		append_item(names, "%s",
					quote_identifier(get_attname(
						table->relid,
						(AttrNumber) list_nth_int(table->columns, i), false)));
		append_item(values, batch_nulls(batch, row)[i] ? "%s" : "\"%s\"",
					values_for_message(&stage->layout,
									   batch_values(batch, row),
									   batch_nulls(batch, row), &i, 1));
	}
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("the key in %s is blank, or has white space around it",
			   source_describe_row(plan->spec->source, stage->unknown_row)),
		errdetail("No row of %s has (%s)=(%s).", relation_name(table->relid),
				  names->data, values->data),
		errhint(
			"Pass parse => '{\"trim\": true}' to trim keys and take a blank for null, or false to keep them as they are."));
}

static void
require_known(PaddedKeyStage *stage)
{
	TableRead *table = table_read_create(&stage->table);
	JoinSpec spec = {
		.build = {&stage->layout, table->key_columns, note_staged},
		.probe = {&table->layout, table->key_columns, note_known},
		.nparts = stage->table.nkeys,
		.payload_size = sizeof(int64),
		.memory = stage->base.load->memory,
		.expected_rows = spool_rows(stage->padded),
		.probe_table = table,
		.end_round = find_unknown,
		.arg = stage,
	};
	KeyJoin *join = join_create(&spec);

	stage->unknown_row = PG_INT64_MAX;
	spool_replay(stage->padded, join_build, join);
	join_finish(join);
	if (stage->unknown_row != PG_INT64_MAX)
		spool_replay(stage->padded, report_unknown, stage);
}

static void
finish(Stage *base)
{
	PaddedKeyStage *stage = (PaddedKeyStage *) base;

	if (spool_rows(stage->padded) > 0)
		require_known(stage);
	spool_free(stage->padded);
	stage_finish_next(base);
}

/*
 * Check the parts of a key that the source supplies, if any is text.  table
 * has the key's attribute numbers, and columns its places in the staged row.
 */
static Stage *
padded_key_stage(Load *load, TableReadSpec table, const int *columns,
				 Stage *next)
{
	const Converter *converter = load->plan->converter;
	PaddedKeyStage *stage = palloc0(sizeof(PaddedKeyStage));
	bool has_text = false;

	stage->base = (Stage){put_rows, finish, next, load};
	stage->table = table;
	stage->table.columns = NIL;
	for (int i = 0; i < list_length(table.columns); i++)
	{
		const RowColumn *column = &converter->layout.columns[columns[i]];
		int part;

		if (converter_input(converter, columns[i]) == InvalidAttrNumber)
			continue;
		part = layout_add(&stage->layout, column->type, column->typmod,
						  column->collation);
		stage->columns[part] = columns[i];
		stage->table.columns =
			lappend_int(stage->table.columns, list_nth_int(table.columns, i));
		if (type_is_varlena_string(column->type))
		{
			stage->text_types[part] = getBaseType(column->type);
			has_text = true;
		}
	}
	if (!has_text)
		return next;

	stage->table.nkeys = stage->layout.ncolumns;
	stage->is_whole = stage->table.nkeys == list_length(table.columns);
	stage->padded = spool_create(&stage->layout, BATCH_BYTES);
	arena_init(&stage->scratch);
	return &stage->base;
}

/* These take the rows as they come from the source. */
Stage *
padded_key_stages(Load *load, Stage *next)
{
	const LoadPlan *plan = load->plan;
	const LoadSpec *spec = plan->spec;

	if (plan->converter->parse->trim != TRIM_UNDECIDED || spec->inferring)
		return next;

	/*
	 * A lookup in the target may find a row that this load adds, so it is left
	 * out.  The key of that row is checked below.
	 */
	foreach_ptr(const Lookup, lookup, plan->lookups)
		if (lookup->request->dimension != spec->target)
			next = padded_key_stage(
				load,
				(TableReadSpec){.relid = lookup->request->dimension,
								.columns = lookup->matches,
								.only = lookup->request->key != NULL,
								.condition = lookup->condition},
				lookup->key_columns, next);

	/* A period holds exactly the keys that its source does. */
	if (spec->period != NULL)
		return next;
	return padded_key_stage(load,
							(TableReadSpec){.relid = spec->target,
											.columns = plan->stored_key,
											.condition = plan->members},
							plan->stored_key_columns, next);
}
