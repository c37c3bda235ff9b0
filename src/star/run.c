/*
 * run.c
 *	  Running many loads, parents first.
 */
#include "postgres.h"

#include "star/cycle.h"
#include "star/run.h"

static void
run_pass(StarLoad *load, Snapshot snapshot, const StarHooks *hooks)
{
	LoadSpec spec = *load->spec;
	LoadResult result;

	if (load->postponed_columns != NULL)
		cycle_prepare_pass(load, &spec);
	hooks->before_pass(load, &spec);
	result = load_run(&spec, snapshot);
	if (load->passes_done++ == 0)
		load->result = result;
	else
		cycle_require_matched(load, result.inserted);
	hooks->after_pass(load);
}

/* Run what star_order() returned, reading every source under snapshot. */
void
star_run(List *loads, Snapshot snapshot, const StarHooks *hooks)
{
	ListCell *cell;

	foreach(cell, loads)
		run_pass(lfirst(cell), snapshot, hooks);
	foreach(cell, loads)
		if (((StarLoad *) lfirst(cell))->postponed_columns != NULL)
			run_pass(lfirst(cell), snapshot, hooks);
}
