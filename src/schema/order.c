/*
 * order.c
 *	  Putting tables in foreign key order.
 *
 * Tarjan's algorithm finds the cycles.  It finishes a component only after all
 * that the component depends on, so levels fall out of the same pass.  The
 * search keeps its own stack, since a chain of tables can be very long.
 *
 * Names compare byte by byte, so that no locale changes the order.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "schema/order.h"

/* What the search knows of one table. */
typedef struct Visit
{
	Table *table;
	int found;	   /* when it was first reached, from 1 */
	int low;	   /* the earliest open table that it leads back to */
	int next_edge; /* in depends_on */
	int component; /* 0 while it is open */
} Visit;

typedef struct CycleSearch
{
	Visit
		*visits; /* indexed by Table.step, which starts as the rank by name */
	List *path;	 /* Visit: from the start to the current table */
	List *open;	 /* Visit: reached, but in no component yet */
	int found;
	int components;
} CycleSearch;

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(((Table *) lfirst(a))->qualified,
				  ((Table *) lfirst(b))->qualified);
}

static int
compare_steps(const ListCell *a, const ListCell *b)
{
	return ((Table *) lfirst(a))->step - ((Table *) lfirst(b))->step;
}

static int
compare_levels(const ListCell *a, const ListCell *b)
{
	int order = ((Table *) lfirst(a))->level - ((Table *) lfirst(b))->level;

	return order != 0 ? order : compare_steps(a, b);
}

void
sort_tables_by_name(List *tables)
{
	list_sort(tables, compare_names);
}

static List *
sort_distinct(List *tables)
{
	int kept = 0;

	list_sort(tables, compare_steps);
	for (int i = 0; i < list_length(tables); i++)
		if (kept == 0 || list_nth(tables, i) != list_nth(tables, kept - 1))
			lfirst(list_nth_cell(tables, kept++)) = list_nth(tables, i);
	return list_truncate(tables, kept);
}

static Visit *
visit_of(const CycleSearch *search, const Table *table)
{
	return &search->visits[table->step];
}

static void
enter(CycleSearch *search, Table *table)
{
	Visit *visit = visit_of(search, table);

	visit->table = table;
	visit->found = visit->low = ++search->found;
	search->path = lappend(search->path, visit);
	search->open = lappend(search->open, visit);
}

/* The open tables from first on are one component. */
static void
close_component(CycleSearch *search, const Visit *first)
{
	int start = list_length(search->open) - 1;
	int level = 0;
	ListCell *cell;

	while (list_nth(search->open, start) != first)
		start--;
	for_each_from(cell, search->open, start)
		foreach_ptr(Table, table, ((Visit *) lfirst(cell))->table->depends_on)
			if (visit_of(search, table)->component != 0)
				level = Max(level, table->level + 1);

	search->components++;
	for_each_from(cell, search->open, start)
	{
		Visit *visit = lfirst(cell);

		visit->component = search->components;
		visit->table->level = level;
		visit->table->cycle =
			list_length(search->open) - start > 1 ? search->components : 0;
	}
	search->open = list_truncate(search->open, start);
}

static void
search_from(CycleSearch *search, Table *start)
{
	enter(search, start);
	while (search->path != NIL)
	{
		Visit *visit = llast(search->path);
		Table *parent;
		const Visit *above;

		CHECK_FOR_INTERRUPTS();
		if (visit->next_edge == list_length(visit->table->depends_on))
		{
			if (visit->low == visit->found)
				close_component(search, visit);
			search->path = list_delete_last(search->path);
			continue;
		}

		/* An edge to a new table is taken again on the way back. */
		parent = list_nth(visit->table->depends_on, visit->next_edge);
		above = visit_of(search, parent);
		if (above->found == 0)
		{
			enter(search, parent);
			continue;
		}
		if (above->component == 0)
			visit->low = Min(visit->low, above->low);
		visit->next_edge++;
	}
}

/* Number the steps, and the cycles in the order in which they appear. */
static void
renumber(List *roots, int components)
{
	int *numbers = palloc0((components + 1) * sizeof(int));
	int cycles = 0;

	foreach_ptr(Table, table, roots)
	{
		table->step = foreach_current_index(table) + 1;
		if (table->cycle != 0 && numbers[table->cycle] == 0)
			numbers[table->cycle] = ++cycles;
		table->cycle = numbers[table->cycle];
	}
}

/*
 * Sort roots, which come in name order, and set their step, level and cycle.
 * Their depends_on may come in any order and with repeats.  This reads no
 * other field, so a caller may bring a graph of its own.
 */
void
order_parents_first(List *roots)
{
	CycleSearch search = {.visits =
							  palloc0(list_length(roots) * sizeof(Visit))};

	foreach_ptr(Table, table, roots)
		table->step = foreach_current_index(table);
	foreach_ptr(Table, table, roots)
		table->depends_on = sort_distinct(table->depends_on);
	foreach_ptr(Table, table, roots)
		if (visit_of(&search, table)->found == 0)
			search_from(&search, table);

	list_sort(roots, compare_levels);
	renumber(roots, search.components);
}
