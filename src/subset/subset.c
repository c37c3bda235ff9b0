/*
 * subset.c
 *	  The rows that a filter keeps, with those that foreign keys add.
 *
 * The filter runs once on each table that it starts from.  Then a walk goes
 * down from those rows to the ones that belong to them, and another goes up
 * from every row so far to all that it references.  Last, cut keys are checked
 * against the result.
 *
 * Only TIDs leave a remote source, never a value.
 */
#include "postgres.h"

#include "catalog/pg_class.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/sql.h"
#include "batch/batch.h"
#include "connect/taken_over.h"
#include "source/source.h"
#include "subset/cut.h"
#include "subset/rules.h"
#include "subset/subset.h"
#include "subset/traversal.h"

/* What the walks keep for a SubsetTable. */
typedef struct TableState
{
	RowSet *left_out; /* rows that reference kept ones but do not belong */
	RowSet *shared; /* rows that do not belong, but share a child that does */
	List *sharing;	/* SubsetTable: where those children are */
	RowSet *pulled_in; /* only where a link marked "down" may claim them */
	List *cut_keys;	   /* Reference */
} TableState;

typedef struct Walk
{
	const SubsetSpec *spec;
	List *references;
	List **links;		/* by WalkPhase */
	TableState *states; /* by SubsetTable.number */
	Progress *progress;
	RowSet *filtered; /* where the running filter's rows go */
} Walk;

/* Give a table a set of rows, unless TIDs do not identify them. */
static void
track_rows(const SubsetSpec *spec, SubsetTable *subset)
{
	bool local = spec->source->remote == NULL;

	if (subset->rows != NULL)
		return;
	foreach_ptr(const Table, member, subset->members)
	{
		bool foreign = member->kind == RELKIND_FOREIGN_TABLE;

		if (foreign ||
			((local || member == subset->table) &&
			 connection_table_is_taken_over(spec->source, member->oid)))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot follow foreign keys through rows of %s",
					   subset->table->qualified),
				foreign ?
					errdetail("Some of its partitions are foreign tables.") :
					errdetail("Another extension stores its rows."),
				errhint(
					"List it or the tables that it references in \"whole\", or pass follow => 'none'."));
		if (local)
			require_not_rewritten(member->oid, spec->snapshot);
	}
	subset->rows = row_set_create(CurrentMemoryContext);
}

static void
prepare_link(Walk *walk, WalkPhase phase, const Link *link)
{
	TableState *to = &walk->states[link->to->subset->number];
	RowSet **extra = phase == WALK_LEFT_OUT ? &to->left_out : &to->pulled_in;

	track_rows(walk->spec, link->to->subset);
	if (phase != WALK_REQUIRED || !subset_is_whole(link->from->subset))
		track_rows(walk->spec, link->from->subset);
	if (phase != WALK_BELONGING && link->direction == DOWN && *extra == NULL)
		*extra = row_set_create(CurrentMemoryContext);
}

/* Make the sets that the links and cut keys need. */
static void
prepare_tables(Walk *walk)
{
	for (WalkPhase phase = 0; phase < WALK_PHASES; phase++)
		foreach_ptr(const Link, link, walk->links[phase])
			prepare_link(walk, phase, link);
	foreach_ptr(Reference, key, walk->references)
	{
		TableState *child = &walk->states[key->child.subset->number];

		if (!cut_may_lose_parent(key))
			continue;
		track_rows(walk->spec, key->child.subset);
		track_rows(walk->spec, key->parent.subset);
		child->cut_keys = lappend(child->cut_keys, key);
	}
}

static void
keep_filtered(TupleTableSlot *row, void *arg)
{
	Walk *walk = arg;

	slot_getallattrs(row);
	(void) row_set_add(walk->filtered, DatumGetObjectId(row->tts_values[0]),
					   (ItemPointer) DatumGetPointer(row->tts_values[1]));
	if (row_set_count(walk->filtered) % BATCH_ROWS == 0)
		progress_advance(walk->progress, BATCH_ROWS);
}

static void
apply_filter(Walk *walk, SubsetTable *subset)
{
	/* With no link in or out, the query that copies rows can choose them. */
	if (subset->rows == NULL && !subset_is_whole(subset))
		subset->condition = subset_is_start(subset) ? subset->filter : "false";
	else if (subset_is_start(subset))
	{
		walk->filtered = subset->rows;
		walk->progress->label = subset->table->qualified;
		subset_query(walk->spec,
					 psprintf("SELECT tableoid, ctid FROM %s WHERE %s",
							  subset->from, subset->filter),
					 subset->table->qualified, keep_filtered, walk);
		progress_advance(walk->progress, 0);
	}
}

static void
set_on_source(Connection *source, const char *name, const char *value)
{
	if (source->remote == NULL)
		(void) settings_override(name, value);
	else
		(void) connection_query(source,
								psprintf("SET LOCAL %s = %s", name, value));
}

/*
 * For the rest of the call, have the planner fetch rows by TID.  It charges a
 * random read for each, though they come in order and share pages.
 */
static void
favor_tid_scans(Connection *source)
{
	set_on_source(source, "seq_page_cost", "1");
	set_on_source(source, "random_page_cost", "0.1");
	set_on_source(source, "jit", "off");
}

static bool
keep_belonging(const Link *link, Oid table, ItemPointer tid, void *arg)
{
	return row_set_add(link->to->subset->rows, table, tid);
}

static bool
note_left_out(const Link *link, Oid table, ItemPointer tid, void *arg)
{
	const Walk *walk = arg;
	const SubsetTable *subset = link->to->subset;

	if (!row_set_contains(subset->rows, table, tid))
		(void) row_set_add(walk->states[subset->number].left_out, table, tid);
	return false;
}

static bool
note_shared(const Link *link, Oid table, ItemPointer tid, void *arg)
{
	const Walk *walk = arg;
	const SubsetTable *parent = link->to->subset;
	TableState *state = &walk->states[parent->number];
	MemoryContext previous;

	if (row_set_contains(parent->rows, table, tid))
		return false;
	previous = MemoryContextSwitchTo(GetMemoryChunkContext(walk->states));
	if (state->shared == NULL)
		state->shared = row_set_create(CurrentMemoryContext);
	(void) row_set_add(state->shared, table, tid);
	state->sharing =
		list_append_unique_ptr(state->sharing, link->from->subset);
	MemoryContextSwitchTo(previous);
	return false;
}

/* A row that comes down too is not pulled in, whichever link finds it first.
 */
static bool
keep_required(const Link *link, Oid table, ItemPointer tid, void *arg)
{
	const Walk *walk = arg;
	SubsetTable *subset = link->to->subset;
	const TableState *state = &walk->states[subset->number];
	bool is_new = row_set_add(subset->rows, table, tid);

	if (!is_new && link->direction == DOWN)
		subset->pulled_in -= row_set_remove(state->pulled_in, table, tid);
	if (!is_new)
		return false;

	if (state->left_out != NULL)
		(void) row_set_remove(state->left_out, table, tid);
	if (link->direction == UP)
	{
		subset->pulled_in++;
		if (state->pulled_in != NULL)
			(void) row_set_add(state->pulled_in, table, tid);
	}
	return true;
}

static void
run_phase(Walk *walk, WalkPhase phase, RowJudge judge)
{
	traverse(&(TraversalSpec){walk->spec, walk->references, walk->links[phase],
							  phase < WALK_SHARED ? DOWN : UP, walk->progress,
							  judge, walk});
}

/* All rows of a whole table go up, not just those that the walk down found. */
static void
forget_rows_of_whole_tables(const Walk *walk)
{
	foreach_ptr(SubsetTable, subset, walk->spec->tables)
	{
		if (subset_is_whole(subset) && subset->rows != NULL)
		{
			row_set_free(subset->rows);
			subset->rows = NULL;
		}
	}
}

static void
report_left_out(const Walk *walk)
{
	StringInfo detail = makeStringInfo();
	int64 total = 0;

	foreach_ptr(const SubsetTable, subset, walk->spec->tables)
	{
		const RowSet *rows = walk->states[subset->number].left_out;

		if (rows == NULL || row_set_count(rows) == 0)
			continue;
		total += row_set_count(rows);
		append_item(detail, "%lld in %s", (long long) row_set_count(rows),
					subset->table->qualified);
	}
	if (total > 0)
		ereport(
			NOTICE,
			errmsg_plural("left out %lld row that references a kept row",
						  "left out %lld rows that reference kept rows", total,
						  (long long) total),
			errdetail(
				"By the filter or a nearer key, these belong elsewhere: %s.",
				detail->data),
			errhint(
				"To take them too, as in a tree, pass follow => 'descendants'."));
}

/* Such a row may be another tenant's, yet does not count in pulled_in. */
static void
report_shared(const Walk *walk)
{
	StringInfo detail = makeStringInfo();

	foreach_ptr(const SubsetTable, parent, walk->spec->tables)
	{
		const TableState *state = &walk->states[parent->number];
		StringInfo children = makeStringInfo();

		foreach_ptr(const SubsetTable, child, state->sharing)
			append_item(children, "%s", child->table->qualified);
		if (state->shared != NULL)
			append_item(detail, "%lld in %s (from %s)",
						(long long) row_set_count(state->shared),
						parent->table->qualified, children->data);
	}
	if (detail->len > 0)
		ereport(
			NOTICE,
			errmsg("kept rows that belong elsewhere by an equally near key"),
			errdetail("They reference rows that do not belong: %s.",
					  detail->data),
			errhint(
				"If they are another tenant's, cut the key that brought them with \"links\"."));
}

/* Set the result in each of the spec's tables. */
void
subset_choose(const SubsetSpec *spec)
{
	Walk walk = {spec, references_collect(spec)};

	walk.links = rules_make_links(spec, walk.references);
	walk.states = palloc0(list_length(spec->tables) * sizeof(TableState));
	prepare_tables(&walk);

	walk.progress =
		progress_begin_phase(InvalidOid, "copy_tables", "choosing rows", 0);
	foreach_ptr(SubsetTable, subset, spec->tables)
		apply_filter(&walk, subset);
	favor_tid_scans(spec->source);
	run_phase(&walk, WALK_BELONGING, keep_belonging);
	run_phase(&walk, WALK_LEFT_OUT, note_left_out);
	run_phase(&walk, WALK_SHARED, note_shared);
	forget_rows_of_whole_tables(&walk);
	run_phase(&walk, WALK_REQUIRED, keep_required);

	foreach_ptr(SubsetTable, subset, spec->tables)
	{
		List *keys = walk.states[subset->number].cut_keys;

		references_read_matches(spec->source, keys);
		cut_divide_rows(spec, subset, keys);
	}
	progress_end(walk.progress);
	report_left_out(&walk);
	report_shared(&walk);
}
