/*
 * subset.c
 *	  The rows that a filter keeps, with those that foreign keys add.
 *
 * The filter runs once on each named table.  Then, with follow = children, a
 * walk goes down from those rows to all that reference them; last, a walk goes
 * up from every row so far to all that it references.  For each table, a walk
 * keeps the pending rows: those whose links it has yet to follow.  It follows
 * them a set at a time, with a join on the source, and ends when there are
 * none, so cycles need no special care.
 *
 * Only TIDs leave a remote source, never a value.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/hsearch.h"

#include "base/compat.h"
#include "base/progress.h"
#include "base/settings.h"
#include "batch/batch.h"
#include "connect/taken_over.h"
#include "source/remote_source.h"
#include "subset/link_join.h"
#include "subset/row_set_read.h"
#include "subset/subset.h"

/* What the walks keep for a SubsetTable. */
typedef struct TableState
{
	SubsetTable *subset;
	bool whole;					 /* it keeps all rows, whatever is found */
	List *links[DIRECTIONS];	 /* Link: those that start here */
	List *groups[DIRECTIONS];	 /* the same, from links_group() */
	RowSet *pending[DIRECTIONS]; /* NULL if there are none */
} TableState;

typedef struct MemberEntry
{
	Oid member;
	TableState *state;
} MemberEntry;

typedef struct Walk
{
	const SubsetSpec *spec;
	List *states;	 /* TableState, in the order of spec->tables */
	HTAB *by_member; /* MemberEntry */
	List *links;	 /* all that may be followed */
	Direction direction;
	Progress *progress;

	/* The query that is running */
	List *group;		/* the links that it follows */
	List *destinations; /* TableState, for each of those */
	int64 found;
} Walk;

static TableState *
state_of(const Walk *walk, const Table *table)
{
	MemberEntry *entry =
		hash_search(walk->by_member, &table->oid, HASH_FIND, NULL);

	return entry->state;
}

static void
add_pending(TableState *state, Direction direction, Oid table, ItemPointer tid)
{
	if (state->links[direction] == NIL)
		return;
	if (state->pending[direction] == NULL)
		state->pending[direction] =
			row_set_create(GetMemoryChunkContext(state));
	(void) row_set_add(state->pending[direction], table, tid);
}

/* A ReachedRow that adds the row to the subset. */
static void
keep_row(int link, Oid table, ItemPointer tid, void *arg)
{
	Walk *walk = arg;
	TableState *state = list_nth(walk->destinations, link);

	if (!row_set_add(state->subset->rows, table, tid))
		return;

	if (walk->direction == DOWN)
		add_pending(state, DOWN, table, tid);
	else
		state->subset->pulled_in++;
	if (!state->whole)
		add_pending(state, UP, table, tid);

	if (++walk->found % BATCH_ROWS == 0)
		progress_advance(walk->progress, BATCH_ROWS);
}

static void
keep_slot(TupleTableSlot *row, void *walk)
{
	slot_getallattrs(row);
	keep_row(DatumGetInt32(row->tts_values[2]),
			 DatumGetObjectId(row->tts_values[0]),
			 (ItemPointer) DatumGetPointer(row->tts_values[1]), walk);
}

/* Keep the rows of a query for tableoid, ctid and a destination's number. */
static void
keep_result(Walk *walk, const char *sql)
{
	const SubsetSpec *spec = walk->spec;

	if (spec->source->remote != NULL)
	{
		RowSource *source =
			remote_source_select(spec->source, sql, walk->progress->label);

		source->read(source, spec->snapshot, keep_slot, walk);
	}
	else
	{
		Statement *query = statement_create(sql);

		query->parallel = true;
		(void) statement_run(query, spec->snapshot, keep_slot, walk);
	}
}

/* Follow walk->group from the rows that meet a condition. */
static void
follow_in_sql(const char *condition, void *walk)
{
	keep_result(walk, links_query(((Walk *) walk)->group, condition));
}

static void
follow_group(Walk *walk, RowSet *rows)
{
	const Link *first = linitial(walk->group);

	if (links_join(walk->group, rows, walk->spec->snapshot, keep_row, walk))
		return;
	if (first->match == NULL)
		links_read_matches(walk->spec->source, walk->links);
	if (rows == NULL)
		follow_in_sql("true", walk);
	else
		row_set_as_conditions(rows, first->from, link_from_alias(first),
							  follow_in_sql, walk);
}

/* Follow a table's links from some of its rows, or for NULL from all. */
static void
follow_links(Walk *walk, const TableState *state, RowSet *rows)
{
	ListCell *group;

	walk->progress->label = state->subset->table->qualified;
	foreach(group, state->groups[walk->direction])
	{
		walk->group = lfirst(group);
		list_free(walk->destinations);
		walk->destinations = NIL;
		foreach_ptr(Link, link, walk->group)
			walk->destinations =
				lappend(walk->destinations, state_of(walk, link->to));

		follow_group(walk, rows);
		progress_advance(walk->progress, 0);
	}
}

/* Follow the links of a table's pending rows.  Returns whether it had any. */
static bool
follow_pending(Walk *walk, TableState *state)
{
	RowSet *rows = state->pending[walk->direction];

	if (rows == NULL)
		return false;
	state->pending[walk->direction] = NULL;
	follow_links(walk, state, rows);
	row_set_free(rows);
	return true;
}

/* Tables go in the walk's direction, so only a cycle needs a second pass. */
static void
walk_to_the_end(Walk *walk)
{
	int count = list_length(walk->states);
	bool moved = true;

	while (moved)
	{
		moved = false;
		for (int i = 0; i < count; i++)
			moved |= follow_pending(
				walk, list_nth(walk->states,
							   walk->direction == DOWN ? i : count - 1 - i));
	}
}

/* Does the filter apply to this table? */
bool
subset_filters_table(const Table *table)
{
	return table->root->reason == REASON_NAMED && !table->root->extra;
}

static void
add_table(Walk *walk, SubsetTable *subset)
{
	TableState *state = palloc0(sizeof(TableState));

	state->subset = subset;
	state->whole = subset->table->root->extra;
	walk->states = lappend(walk->states, state);
	foreach_ptr(Table, table, subset->members)
	{
		MemberEntry *entry =
			hash_search(walk->by_member, &table->oid, HASH_ENTER, NULL);

		entry->state = state;
	}
}

/* Give a table a set of rows, unless TIDs do not identify them. */
static void
track_rows(const Walk *walk, SubsetTable *subset)
{
	bool local = walk->spec->source->remote == NULL;

	if (subset->rows != NULL)
		return;
	foreach_ptr(const Table, member, subset->members)
	{
		bool foreign = member->kind == RELKIND_FOREIGN_TABLE;

		if (foreign ||
			((local || member == subset->table) &&
			 connection_table_is_taken_over(walk->spec->source, member->oid)))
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
			require_not_rewritten(member->oid, walk->spec->snapshot);
	}
	subset->rows = row_set_create(CurrentMemoryContext);
}

static void
add_links(Walk *walk)
{
	List *keys = NIL;

	foreach_ptr(SubsetTable, table, walk->spec->tables)
		keys = list_concat(keys, table->foreign_keys);
	foreach_ptr(Link, link, links_make(walk->spec->source, keys))
	{
		TableState *from = state_of(walk, link->from);
		TableState *to = state_of(walk, link->to);

		if (link->direction == UP ? to->whole :
									!follows_down(walk->spec->follow))
			continue;
		from->links[link->direction] =
			lappend(from->links[link->direction], link);
		walk->links = lappend(walk->links, link);
		track_rows(walk, to->subset);
		if (!from->whole)
			track_rows(walk, from->subset);
	}
	foreach_ptr(TableState, state, walk->states)
	{
		state->groups[DOWN] = links_group(state->links[DOWN]);
		state->groups[UP] = links_group(state->links[UP]);
	}
}

static void
apply_filter(Walk *walk, TableState *state)
{
	SubsetTable *subset = state->subset;
	bool filtered = subset_filters_table(subset->table);

	/* With no link in or out, the query that copies rows can choose them. */
	if (subset->rows == NULL && !state->whole)
		subset->condition = filtered ? walk->spec->filter : "false";
	else if (filtered)
	{
		walk->destinations = list_make1(state);
		walk->progress->label = subset->table->qualified;
		keep_result(walk, psprintf("SELECT tableoid, ctid, 0 FROM %s WHERE %s",
								   subset->from, walk->spec->filter));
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

/* All rows of a whole table go up, not just those that the walk down found. */
static void
follow_whole_table(Walk *walk, TableState *state)
{
	if (state->subset->rows != NULL)
		row_set_free(state->subset->rows);
	state->subset->rows = NULL;
	follow_links(walk, state, NULL);
}

/* Set the result in each of the spec's tables. */
void
subset_choose(const SubsetSpec *spec)
{
	HASHCTL control = {.keysize = sizeof(Oid),
					   .entrysize = sizeof(MemberEntry),
					   .hcxt = CurrentMemoryContext};
	Walk walk = {.spec = spec, .direction = DOWN};

	walk.by_member = hash_create("pg_starload subset tables", 64, &control,
								 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	foreach_ptr(SubsetTable, subset, spec->tables)
		add_table(&walk, subset);
	add_links(&walk);

	walk.progress =
		progress_begin_phase(InvalidOid, "copy_tables", "choosing rows", 0);
	foreach_ptr(TableState, state, walk.states)
		apply_filter(&walk, state);
	favor_tid_scans(spec->source);
	walk_to_the_end(&walk);

	walk.direction = UP;
	foreach_ptr(TableState, state, walk.states)
		if (state->whole)
			follow_whole_table(&walk, state);
	walk_to_the_end(&walk);
	progress_end(walk.progress);
}
