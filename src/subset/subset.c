/*
 * subset.c
 *	  The rows that a filter keeps, with those that foreign keys add.
 *
 * The filter runs once on each named table.  Then, with follow = children, a
 * walk goes down from those rows to all that reference them; last, a walk goes
 * up from every row so far to all that it references.  Each walk keeps, for
 * each table, the rows that it has found but not yet gone on from, and takes
 * one set of them at a time along a foreign key with a join on the source.  It
 * ends when there are none, so cycles need no special care.
 *
 * Only the positions of rows leave a remote source, never a value.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/progress.h"
#include "batch/batch.h"
#include "copy/expression.h"
#include "copy/reading.h"
#include "subset/link.h"
#include "subset/link_join.h"
#include "subset/row_set_read.h"
#include "subset/subset.h"

/* A transfer, as the walks see it. */
typedef struct Place
{
	Transfer *transfer;
	bool whole;					 /* it keeps all rows, whatever is found */
	List *links[DIRECTIONS];	 /* Link: those that start here */
	List *groups[DIRECTIONS];	 /* the same, from links_group() */
	RowSet *pending[DIRECTIONS]; /* found, but not yet gone on from */
} Place;

typedef struct Walk
{
	CopyPlan *plan;
	List *places; /* in the order of plan->transfers */
	List *links;  /* all that may be followed */
	Direction direction;
	Progress *progress;

	/* The query that is running */
	List *group;		/* the links that it follows */
	List *destinations; /* Place, for each of those */
	int64 found;
} Walk;

static Place *
place_of(const Walk *walk, const Table *table)
{
	Assert(walk->places != NIL);
	return list_nth(walk->places, transfer_of(walk->plan, table)->number);
}

static void
add_pending(Place *place, Direction direction, Oid table, ItemPointer position)
{
	if (place->links[direction] == NIL)
		return;
	if (place->pending[direction] == NULL)
		place->pending[direction] =
			row_set_create(GetMemoryChunkContext(place));
	(void) row_set_add(place->pending[direction], table, position);
}

/* Where to keep copies of a place's rows; NULL if they are not read again. */
static RowCache *
cache_for(const Walk *walk, const Place *place)
{
	if (place->whole || (walk->plan->spec->dry_run &&
						 place->links[UP] == NIL && place->links[DOWN] == NIL))
		return NULL;
	return walk->plan->found_rows;
}

/* Returns whether the row is new to the subset. */
static bool
keep_new(Walk *walk, Place *place, Oid table, ItemPointer position)
{
	if (!row_set_add(place->transfer->subset, table, position))
		return false;

	if (walk->direction == DOWN)
		add_pending(place, DOWN, table, position);
	else
		place->transfer->pulled_in++;
	if (!place->whole)
		add_pending(place, UP, table, position);

	if (++walk->found % BATCH_ROWS == 0)
		progress_advance(walk->progress, BATCH_ROWS);
	return true;
}

static void
keep_position(int link, Oid table, ItemPointer position, void *arg)
{
	Walk *walk = arg;
	Place *place = list_nth(walk->destinations, link);

	if (keep_new(walk, place, table, position) &&
		cache_for(walk, place) != NULL)
		row_cache_offer(cache_for(walk, place), table, position);
}

/* Receive a row of the subset, as links_query() gives it. */
static void
keep_row(TupleTableSlot *row, void *walk)
{
	slot_getallattrs(row);
	keep_position(DatumGetInt32(row->tts_values[2]),
				  DatumGetObjectId(row->tts_values[0]),
				  (ItemPointer) DatumGetPointer(row->tts_values[1]), walk);
}

/* Receive a row that the filter keeps. */
static void
keep_filtered(Oid table, ItemPointer position, void *arg)
{
	Walk *walk = arg;

	(void) keep_new(walk, linitial(walk->destinations), table, position);
}

/* Follow walk->group from the rows that meet a condition. */
static void
follow_in_sql(const char *condition, void *arg)
{
	Walk *walk = arg;
	const Link *first = linitial(walk->group);

	reading_run(walk->plan, transfer_of(walk->plan, first->from),
				links_query(walk->group, condition), keep_row, walk);
}

static void
follow_group(Walk *walk, RowSet *rows)
{
	const Link *first = linitial(walk->group);
	Table *from = first->from;

	walk->progress->label = transfer_of(walk->plan, from)->table->qualified;
	if (!links_join(walk->plan, walk->group, rows, keep_position, walk))
	{
		if (first->join == NULL)
			links_read_joins(walk->plan, walk->links);
		if (rows == NULL)
			follow_in_sql("true", walk);
		else
			row_set_as_conditions(rows, from, LINK_FROM, follow_in_sql, walk);
	}
	progress_advance(walk->progress, 0);
}

/* Follow a place's links from some of its rows, or for NULL from all. */
static void
follow_links(Walk *walk, const Place *place, RowSet *rows)
{
	ListCell *group;
	ListCell *link;

	foreach(group, place->groups[walk->direction])
	{
		walk->group = lfirst(group);
		list_free(walk->destinations);
		walk->destinations = NIL;
		foreach(link, walk->group)
			walk->destinations =
				lappend(walk->destinations,
						place_of(walk, ((Link *) lfirst(link))->to));

		follow_group(walk, rows);
	}
}

/* Go on from a place's pending rows.  Returns whether it had any. */
static bool
take_step(Walk *walk, Place *place)
{
	RowSet *rows = place->pending[walk->direction];

	if (rows == NULL)
		return false;
	place->pending[walk->direction] = NULL;
	follow_links(walk, place, rows);
	row_set_free(rows);
	return true;
}

/* In this order, one pass finishes everything outside a cycle. */
static void
walk_to_the_end(Walk *walk)
{
	int count = list_length(walk->places);
	bool moved = true;

	while (moved)
	{
		moved = false;
		for (int i = 0; i < count; i++)
			moved |= take_step(
				walk, list_nth(walk->places,
							   walk->direction == DOWN ? i : count - 1 - i));
	}
}

static bool
is_filtered(const Place *place)
{
	return place->transfer->table->root->reason == REASON_NAMED &&
		   !place->whole;
}

static void
make_places(Walk *walk, const char *filter)
{
	ListCell *cell;

	foreach(cell, walk->plan->transfers)
	{
		Place *place = palloc0(sizeof(Place));

		place->transfer = lfirst(cell);
		place->whole = place->transfer->table->root->extra;
		walk->places = lappend(walk->places, place);
		if (is_filtered(place))
			reading_try(
				walk->plan, place->transfer, filter,
				psprintf("filter on %s", place->transfer->table->qualified),
				"The filter applies to every named table.  List those that it does not fit in \"whole\".");
	}
}

/* A row of a foreign table has no position to be known by. */
static void
track_rows(Place *place)
{
	Transfer *transfer = place->transfer;

	if (transfer->subset != NULL)
		return;
	if (has_foreign_member(transfer))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot follow foreign keys through rows of %s",
					   transfer->table->qualified),
				errdetail("Some of its partitions are foreign tables."),
				errhint("List the table in \"whole\"."));
	transfer->subset = row_set_create(CurrentMemoryContext);
}

static void
add_links(Walk *walk)
{
	ListCell *cell;

	foreach(cell, links_make(walk->plan))
	{
		Link *link = lfirst(cell);
		Place *from = place_of(walk, link->from);
		Place *to = place_of(walk, link->to);

		if (link->direction == UP ?
				to->whole :
				walk->plan->spec->follow != FOLLOW_CHILDREN)
			continue;
		from->links[link->direction] =
			lappend(from->links[link->direction], link);
		walk->links = lappend(walk->links, link);
		track_rows(to);
		if (!from->whole)
			track_rows(from);
	}
	foreach(cell, walk->places)
	{
		Place *place = lfirst(cell);

		place->groups[DOWN] = links_group(place->links[DOWN]);
		place->groups[UP] = links_group(place->links[UP]);
	}
}

static void
apply_filter(Walk *walk, Place *place, const char *filter)
{
	Transfer *transfer = place->transfer;

	/*
	 * With no link in or out, the query that reads the rows can choose them.
	 */
	if (transfer->subset == NULL && !place->whole)
		transfer->condition = is_filtered(place) ? filter : "false";
	else if (is_filtered(place))
	{
		walk->destinations = list_make1(place);
		walk->progress->label = transfer->table->qualified;
		reading_addresses(walk->plan, transfer, filter, cache_for(walk, place),
						  keep_filtered, walk);
		progress_advance(walk->progress, 0);
	}
}

/* A whole table forgets the rows that the walk down passed through. */
static void
take_whole(Walk *walk, Place *place)
{
	if (place->transfer->subset != NULL)
		row_set_free(place->transfer->subset);
	place->transfer->subset = NULL;
	follow_links(walk, place, NULL);
}

/* Set each transfer's subset or condition, and its pulled_in. */
void
subset_choose(CopyPlan *plan)
{
	Walk walk = {.plan = plan, .direction = DOWN};
	const char *filter;
	ListCell *cell;

	if (plan->spec->filter == NULL)
		return;
	filter =
		expression_enclose(plan->source, plan->spec->filter, "the filter");
	make_places(&walk, filter);
	add_links(&walk);
	if (plan->source->remote == NULL)
		plan->found_rows = row_cache_create(plan->snapshot);

	walk.progress =
		progress_begin_phase(InvalidOid, "copy_tables", "choosing rows", 0);
	foreach(cell, walk.places)
		apply_filter(&walk, lfirst(cell), filter);
	reading_favor_positions(plan);
	walk_to_the_end(&walk);

	walk.direction = UP;
	foreach(cell, walk.places)
	{
		if (((Place *) lfirst(cell))->whole)
			take_whole(&walk, lfirst(cell));
	}
	walk_to_the_end(&walk);
	progress_end(walk.progress);
	if (plan->found_rows != NULL)
		row_cache_close(plan->found_rows);
}
