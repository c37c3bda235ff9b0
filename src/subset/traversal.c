/*
 * traversal.c
 *	  Following links from row to row until they reach nothing new.
 *
 * Each group of links keeps its pending rows: those that it has yet to be
 * followed from.  It is followed a set at a time, with a join on the source.
 * Groups go in foreign key order, and those of a cycle go round until they are
 * done, so most are followed just once.
 *
 * A long chain makes a round for each of its rows.  Once a group's rounds have
 * taken as long as reading all of its pairs would, it reads them, and goes on
 * a row at a time without the source.  Either way the same rows are reached.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "batch/batch.h"
#include "schema/model.h"
#include "subset/link_join.h"
#include "subset/link_pairs.h"
#include "subset/row_set_read.h"
#include "subset/traversal.h"

/* Trees are seldom deeper than this, and a few rounds say little of the cost.
 */
#define MIN_ROUNDS_BEFORE_PAIRS 24
#define PAIRS_MICROSECONDS_PER_ROW 0.5

#define STACK_ROWS 1024

typedef struct LinkGroup
{
	List *links;
	SubsetTable *from;
	int rank; /* groups of one rank may come in any order */
	bool cyclic;
	bool from_all;	 /* are all rows of the table pending? */
	RowSet *pending; /* NULL if none are */
	int rounds;
	int64 microseconds; /* that those took */
	List *pairs;		/* LinkPairs, for each link, once they are read */
} LinkGroup;

typedef struct PendingRow
{
	LinkGroup *group;
	Oid table;
	ItemPointerData tid;
} PendingRow;

typedef struct Traversal
{
	const TraversalSpec *spec;
	MemoryContext context;
	MemoryContext round_context;
	List *groups;	 /* LinkGroup, by rank */
	List **starting; /* those that start at each table, by its number */
	LinkGroup *current;
	int64 found;

	/* Pending rows of groups that have their pairs, as far as they fit */
	PendingRow stack[STACK_ROWS];
	int depth;
} Traversal;

static void
add_pending(Traversal *traversal, LinkGroup *group, Oid table, ItemPointer tid)
{
	if (group->pairs != NIL && traversal->depth < STACK_ROWS)
	{
		traversal->stack[traversal->depth++] =
			(PendingRow){group, table, *tid};
		return;
	}
	if (group->pending == NULL)
		group->pending = row_set_create(traversal->context);
	(void) row_set_add(group->pending, table, tid);
}

/* The ReachedRow of the current group. */
static void
reach_row(int number, Oid table, ItemPointer tid, void *arg)
{
	Traversal *traversal = arg;
	const TraversalSpec *spec = traversal->spec;
	const Link *link = list_nth(traversal->current->links, number);

	if (!spec->judge(link, table, tid, spec->arg))
		return;
	foreach_ptr(LinkGroup, group,
				traversal->starting[link->to->subset->number])
		add_pending(traversal, group, table, tid);
	if (++traversal->found % BATCH_ROWS == 0)
		progress_advance(spec->progress, BATCH_ROWS);
}

static void
reach_slot(TupleTableSlot *row, void *traversal)
{
	slot_getallattrs(row);
	reach_row(DatumGetInt32(row->tts_values[2]),
			  DatumGetObjectId(row->tts_values[0]),
			  (ItemPointer) DatumGetPointer(row->tts_values[1]), traversal);
}

/* Follow the current group from the rows that meet a condition. */
static void
follow_in_sql(const char *condition, void *arg)
{
	Traversal *traversal = arg;

	subset_query(traversal->spec->subset,
				 links_query(traversal->current->links, condition),
				 traversal->current->from->table->qualified, reach_slot,
				 traversal);
}

static void
read_matches(const Traversal *traversal)
{
	MemoryContext previous = MemoryContextSwitchTo(
		GetMemoryChunkContext(traversal->spec->references));

	foreach_ptr(const Link, link, traversal->current->links)
		if (link->reference->match == NULL)
			references_read_matches(traversal->spec->subset->source,
									traversal->spec->references);
	MemoryContextSwitchTo(previous);
}

/* Follow the current group from some rows, or for NULL from all. */
static void
follow_on_source(Traversal *traversal, RowSet *rows)
{
	List *links = traversal->current->links;
	const Link *first = linitial(links);

	if (links_join(links, rows, traversal->spec->subset->snapshot, reach_row,
				   traversal))
		return;
	read_matches(traversal);
	if (rows == NULL)
		follow_in_sql("true", traversal);
	else
		row_set_as_conditions(rows, first->from->table, link_from_alias(first),
							  follow_in_sql, traversal);
}

static void
follow_in_pairs(Oid table, ItemPointer tid, void *arg)
{
	Traversal *traversal = arg;

	foreach_ptr(LinkPairs, pairs, traversal->current->pairs)
		link_pairs_follow(pairs, table, tid, reach_row, traversal);
}

static void
consider_pairs(Traversal *traversal, LinkGroup *group)
{
	double rows = 0;

	if (group->pairs != NIL || group->rounds < MIN_ROUNDS_BEFORE_PAIRS)
		return;
	foreach_ptr(const Link, link, group->links)
		rows += model_estimated_rows(link->from->subset->members) +
				model_estimated_rows(link->to->subset->members);
	if ((double) group->microseconds < rows * PAIRS_MICROSECONDS_PER_ROW)
		return;

	read_matches(traversal);
	foreach_ptr(const Link, link, group->links)
		group->pairs = lappend(group->pairs,
							   link_pairs_read(traversal->spec->subset, link,
											   foreach_current_index(link)));
}

/* Follow a group from some rows, or for NULL from all. */
static void
follow_group(Traversal *traversal, LinkGroup *group, RowSet *rows)
{
	TimestampTz start = GetCurrentTimestamp();

	traversal->current = group;
	traversal->spec->progress->label = group->from->table->qualified;
	consider_pairs(traversal, group);

	MemoryContextSwitchTo(traversal->round_context);
	if (group->pairs != NIL && rows != NULL)
		row_set_visit_all(rows, follow_in_pairs, traversal);
	else
		follow_on_source(traversal, rows);
	MemoryContextSwitchTo(traversal->context);
	MemoryContextReset(traversal->round_context);
	group->rounds++;
	group->microseconds += GetCurrentTimestamp() - start;

	while (traversal->depth > 0)
	{
		PendingRow row = traversal->stack[--traversal->depth];

		traversal->current = row.group;
		follow_in_pairs(row.table, &row.tid, traversal);
	}
	progress_advance(traversal->spec->progress, 0);
}

/* Follow a group from its pending rows.  Returns whether it had any. */
static bool
follow_pending(Traversal *traversal, LinkGroup *group)
{
	RowSet *rows = group->pending;

	if (rows == NULL && !group->from_all)
		return false;
	group->pending = NULL;
	follow_group(traversal, group, group->from_all ? NULL : rows);
	group->from_all = false;
	if (rows != NULL)
		row_set_free(rows);
	return true;
}

/* Give each group its turn.  Returns whether any had pending rows. */
static bool
follow_all(Traversal *traversal)
{
	int count = list_length(traversal->groups);
	bool any = false;

	for (int start = 0, end = 0; start < count;)
	{
		const LinkGroup *first = list_nth(traversal->groups, start);
		bool moved = false;

		for (end = start; end < count; end++)
		{
			LinkGroup *group = list_nth(traversal->groups, end);

			if (group->rank != first->rank)
				break;
			moved |= follow_pending(traversal, group);
		}
		any |= moved;
		if (!moved || !first->cyclic)
			start = end;
	}
	return any;
}

static int
compare_ranks(const ListCell *a, const ListCell *b)
{
	return ((LinkGroup *) lfirst(a))->rank - ((LinkGroup *) lfirst(b))->rank;
}

static void
add_group(Traversal *traversal, List *links)
{
	const Link *first = linitial(links);
	LinkGroup *group = palloc0(sizeof(LinkGroup));
	List **starting = &traversal->starting[first->from->subset->number];
	int level = first->from->table->root->level;

	group->links = links;
	group->from = first->from->subset;
	group->cyclic = link_is_cyclic(first);

	/* The keys within a cycle come before those that leave it. */
	group->rank = 2 * (traversal->spec->direction == DOWN ? level : -level) +
				  !group->cyclic;
	group->from_all = group->from->rows == NULL;
	if (!group->from_all && row_set_count(group->from->rows) > 0)
		group->pending = row_set_copy(group->from->rows, traversal->context);
	*starting = lappend(*starting, group);
	traversal->groups = lappend(traversal->groups, group);
}

/*
 * Follow the links from the rows that their tables have so far, and on from
 * each row that the judge accepts.  A table without a set has all its rows.
 */
void
traverse(const TraversalSpec *spec)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload traversal", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Traversal *traversal = palloc0(sizeof(Traversal));
	int count = list_length(spec->subset->tables);
	List **by_table = palloc0(count * sizeof(List *));

	traversal->spec = spec;
	traversal->context = context;
	traversal->round_context = AllocSetContextCreate(
		context, "pg_starload round", ALLOCSET_DEFAULT_SIZES);
	traversal->starting = palloc0(count * sizeof(List *));
	foreach_ptr(Link, link, spec->links)
		by_table[link->from->subset->number] =
			lappend(by_table[link->from->subset->number], link);
	for (int i = 0; i < count; i++)
		foreach_ptr(List, links, links_group(by_table[i]))
			add_group(traversal, links);
	list_sort(traversal->groups, compare_ranks);

	/* A link against the direction can leave rows for an earlier group. */
	while (follow_all(traversal))
		CHECK_FOR_INTERRUPTS();

	foreach_ptr(const LinkGroup, group, traversal->groups)
		foreach_ptr(LinkPairs, pairs, group->pairs)
			link_pairs_close(pairs);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}
