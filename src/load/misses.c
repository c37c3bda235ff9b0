/*
 * misses.c
 *	  Rows whose member a lookup did not find.
 *
 * A miss that is an error does not end the load at once.  The lookups go on
 * to the last row, so that one error can give the count for every column.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "load/pipeline.h"

#define MAX_EXAMPLES 5

/* How far past the first failure to look for others that differ from it. */
#define MAX_EXAMINED 100000

typedef struct MissedKey
{
	int64 position;
	char *text;
} MissedKey;

typedef struct LookupMisses
{
	const Lookup *lookup;
	int64 misses;
	int64 failures;
	int64 first_row;
	List *examples; /* MissedKey: the earliest that differ, in order */
} LookupMisses;

struct Misses
{
	const LoadPlan *plan;
	MemoryContext context;
	LookupMisses *tallies;
	bool failed;
	bool only_closed; /* does every failure have a member, but a closed one? */
};

Misses *
misses_create(const LoadPlan *plan)
{
	Misses *misses = palloc0(sizeof(Misses));

	misses->plan = plan;
	misses->context = CurrentMemoryContext;
	misses->tallies =
		palloc0(sizeof(LookupMisses) * list_length(plan->lookups));
	for (int i = 0; i < list_length(plan->lookups); i++)
		misses->tallies[i].lookup = list_nth(plan->lookups, i);
	return misses;
}

static LookupMisses *
tally_of(Misses *misses, const Lookup *lookup)
{
	LookupMisses *tally = misses->tallies;

	while (tally->lookup != lookup)
		tally++;
	return tally;
}

void
misses_count(Misses *misses, const Lookup *lookup)
{
	tally_of(misses, lookup)->misses++;
}

/* The key that a row looked up, as (values), with its event time if any. */
static char *
describe_wanted(const Misses *misses, const Lookup *lookup,
				const RowBatch *batch, int row, bool is_closed)
{
	const RowLayout *layout = &misses->plan->converter->layout;
	const Datum *values = batch_values(batch, row);
	const bool *nulls = batch_nulls(batch, row);
	const char *note = is_closed ? " (closed)" : "";
	char *key = values_for_message(layout, values, nulls, lookup->key_columns,
								   list_length(lookup->matches));

	if (lookup->time_column == NO_COLUMN)
		return psprintf("(%s)%s", key, note);
	return psprintf(
		"(%s) at %s%s", key,
		values_for_message(layout, values, nulls, &lookup->time_column, 1),
		note);
}

static int
compare_examples(const ListCell *a, const ListCell *b)
{
	return ((MissedKey *) lfirst(a))->position <
				   ((MissedKey *) lfirst(b))->position ?
			   -1 :
			   1;
}

/* Keep the earliest examples; after a spill, rows arrive out of order. */
static void
offer_example(Misses *misses, LookupMisses *tally, int64 position,
			  const char *text)
{
	MemoryContext previous = MemoryContextSwitchTo(misses->context);
	MissedKey *example = NULL;

	foreach_ptr(MissedKey, key, tally->examples)
		if (strcmp(key->text, text) == 0)
			example = key;
	if (example == NULL)
	{
		example = palloc(sizeof(MissedKey));
		*example = (MissedKey){position, pstrdup(text)};
		tally->examples = lappend(tally->examples, example);
	}
	example->position = Min(example->position, position);
	list_sort(tally->examples, compare_examples);
	tally->examples = list_truncate(tally->examples, MAX_EXAMPLES);
	MemoryContextSwitchTo(previous);
}

static bool
is_near_first(const LookupMisses *tally, int64 position)
{
	return position - tally->first_row < MAX_EXAMINED;
}

/* Is the row rejected already, and may a bad value have caused this miss? */
bool
misses_follow_from_bad_value(const Misses *misses, const Lookup *lookup,
							 const RowBatch *batch, int row)
{
	const bool *nulls = batch_nulls(batch, row);
	bool lacks_input =
		lookup->time_column != NO_COLUMN && nulls[lookup->time_column];

	for (int i = 0; i < list_length(lookup->matches); i++)
		lacks_input |= nulls[lookup->key_columns[i]];
	return lacks_input && misses->plan->spec->max_rejects > 0 &&
		   row_is_rejected(misses->plan, batch, row);
}

/* Note a miss that will make the load fail. */
void
misses_fail(Misses *misses, const Lookup *lookup, const RowBatch *batch,
			int row, bool is_closed)
{
	LookupMisses *tally = tally_of(misses, lookup);
	int64 position = batch->positions[row];

	misses->only_closed =
		is_closed && (misses->only_closed || !misses->failed);
	misses->failed = true;
	if (tally->failures++ == 0 || position < tally->first_row)
		tally->first_row = position;
	if (list_length(tally->examples) < MAX_EXAMPLES ?
			is_near_first(tally, position) :
			position < ((MissedKey *) llast(tally->examples))->position)
		offer_example(misses, tally, position,
					  describe_wanted(misses, lookup, batch, row, is_closed));
}

/* Add to the row's reason, in the current memory context. */
void
misses_reject(Misses *misses, const Lookup *lookup, RowBatch *batch, int row,
			  bool is_closed)
{
	Datum *reason = &batch_values(batch, row)[misses->plan->reason_column];
	bool *is_first = &batch_nulls(batch, row)[misses->plan->reason_column];

	*reason = CStringGetTextDatum(psprintf(
		"%s%s%s: %s has no (%s)=%s",
		*is_first ? "" : TextDatumGetCString(*reason), *is_first ? "" : "; ",
		lookup->column_name, relation_name(lookup->request->dimension),
		lookup->match_names,
		describe_wanted(misses, lookup, batch, row, is_closed)));
	*is_first = false;
}

static void
describe_failures(StringInfo detail, const RowSource *source,
				  const LookupMisses *tally)
{
	const Lookup *lookup = tally->lookup;
	StringInfo keys = makeStringInfo();

	appendStringInfo(
		detail, "%sColumn \"%s\": %lld %s no member in %s, such as (%s)=",
		detail->len > 0 ? "\n" : "", lookup->column_name,
		(long long) tally->failures,
		tally->failures == 1 ? "row has" : "rows have",
		relation_name(lookup->request->dimension), lookup->match_names);
	foreach_ptr(const MissedKey, example, tally->examples)
		if (is_near_first(tally, example->position))
			append_item(keys, "%s", example->text);
	appendStringInfo(detail, "%s; the first is %s.", keys->data,
					 source_name_row(source, tally->first_row));

	if (lookup->obstacle == NULL)
		return;
	if (lookup->waived_policy == MISSING_INFER)
		require_any_column_right(lookup->request->dimension, ACL_INSERT);
	appendStringInfo(detail, " Here on_missing cannot be \"%s\". %s",
					 on_missing_words[lookup->waived_policy],
					 lookup->obstacle);
}

static void
report_failures(const Misses *misses)
{
	const LoadPlan *plan = misses->plan;
	StringInfoData detail;

	initStringInfo(&detail);
	for (int i = 0; i < list_length(plan->lookups); i++)
		if (misses->tallies[i].failures > 0)
			describe_failures(&detail, plan->spec->source,
							  &misses->tallies[i]);

	ereport(
		ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
		errmsg("%s has rows for %s whose dimension members are missing",
			   plan->spec->source->label, plan->label),
		errdetail_internal("%s", detail.data),
		misses->only_closed ?
			errhint(
				"Those members were closed at the time. \"closed\": \"last\" in an entry of lookups takes the last version before it.") :
			errhint(
				"Load the dimensions first, or choose another on_missing. Case and spaces count in a text key, and a NOT NULL column cannot be left null."));
}

static void
put_rows(RowBatch *batch, void *arg)
{
	Stage *stage = arg;
	Misses *misses = stage->load->misses;
	int reason = misses->plan->reason_column;
	int nrows = batch->nrows;

	if (misses->failed)
		return;

	if (reason != NO_COLUMN)
	{
		batch->nrows = 0;
		for (int row = 0; row < nrows; row++)
			if (batch_nulls(batch, row)[reason])
				batch_keep(batch, row);
			else
				spool_put(stage->load->rejected, batch_values(batch, row),
						  batch_nulls(batch, row), batch->positions[row]);
		if (misses->plan->spec->kind == LOAD_DIMENSION)
			stage->load->result.skipped += nrows - batch->nrows;
		else
			stage->load->result.rejected += nrows - batch->nrows;
	}
	stage_put(stage->next, batch);
}

static void
finish(Stage *base)
{
	const Misses *misses = base->load->misses;

	if (misses->failed)
		report_failures(misses);
	stage_finish_next(base);
}

/* After some lookups: fail for their misses, or set rejected rows aside. */
Stage *
misses_stage(Load *load, Stage *next)
{
	Stage *stage = palloc(sizeof(Stage));

	*stage = (Stage){put_rows, finish, next, load};

	/* Rejected rows are written in the order in which they come. */
	if (next->end_run != NULL && load->plan->reason_column == NO_COLUMN)
		stage->end_run = stage_end_next_run;
	return stage;
}

/* The count for each column that has any. */
Jsonb *
misses_to_json(const Misses *misses)
{
	JsonbParseState *state = NULL;

	(void) pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < list_length(misses->plan->lookups); i++)
	{
		const LookupMisses *tally = &misses->tallies[i];
		JsonbValue count = {.type = jbvNumeric,
							.val.numeric = int64_to_numeric(tally->misses)};

		if (tally->misses > 0)
			json_push_member(&state, tally->lookup->column_name, &count);
	}
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}
