/*
 * star.c
 *	  Loading a star in one call.
 *
 * Every load is planned before the first one runs, so that a mistake about the
 * last table is found before a row is written.  A fact's lookups need the new
 * members, so a dry run has to write them: it is the real run, rolled back.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/names.h"
#include "load/business_key.h"
#include "load/rekey.h"
#include "star/defaults.h"
#include "star/options.h"
#include "star/order.h"
#include "star/sources.h"
#include "star/star.h"

static List *
survey_star(const void *arg)
{
	Star *star = unconstify(void *, arg);

	star_find_tables(star);
	star_read_options(star);
	star_find_sources(star);
	foreach_ptr(StarTable, table, star->tables)
		if (star_table_is_loaded(table))
			star_for_table(table, star_set_defaults);
	return NIL;
}

/* Does it look keys up in a table to which this call may add versions? */
static bool
may_be_rekeyed(const StarTable *table)
{
	foreach_oid(relid, load_lookup_tables(table->load.spec))
	{
		const StarTable *parent = star_table(table->star, relid);

		if (parent != NULL && star_table_is_loaded(parent) &&
			(parent->load.spec->track || parent->load.spec->changed_at))
			return true;
	}
	return false;
}

/*
 * Two cases need the table to themselves.  A dry run uses keys that it has not
 * reserved, and facts without a key rely on the table's staying empty.
 */
static void
lock_tables(const Star *star)
{
	LockSet locks = {NIL};

	foreach_ptr(const StarTable, table, star->tables)
	{
		if (!star_table_is_loaded(table))
			continue;
		load_add_locks(table->load.spec, &locks);
		if (may_be_rekeyed(table))
			load_add_rekey_locks(table->load.spec->target, &locks);
		if (star->dry_run || star_appends_unasked(table))
			lockset_add(&locks, table->load.spec->target, WriterLock);
	}
	lockset_acquire(&locks);
}

/*
 * Orders that their lines reference look like a dimension, but their customers
 * are those of the order's time.
 */
static void
refuse_possible_fact(const StarTable *table)
{
	if (OidIsValid(table->outline.read_at_as_of) &&
		!star_option_is_given(table, "kind"))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell whether %s is a dimension or a fact",
				   table->name),
			errdetail(
				"Another table references it, but its rows have times, and it references %s, which keeps history.",
				relation_name(table->outline.read_at_as_of)),
			errhint(
				"In its entry of options, give \"kind\": \"fact\" for the version at each row's time, or \"kind\": \"dimension\" for the version at as_of."));
}

static void
outline_load(StarTable *table)
{
	star_adapt_to_source(table);
	table->outline = load_outline(table->load.spec);
	refuse_possible_fact(table);
	if (table->load.postponed_columns != NULL &&
		OidIsValid(table->load.spec->rejects))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot reject rows of %s, as its lookups form a cycle",
					   table->name),
				errhint("Leave out its \"rejects\"."));
}

/* Move the loaded rows to the versions that the dimension has just gained. */
static int64
rekey_lookup(const StarTable *table, const TimedLookup *lookup,
			 const StarTable *dimension)
{
	const LoadResult *added = &dimension->load.result;
	RekeySpec spec = {.target = table->load.spec->target,
					  .requests = lookup->requests};
	int64 count = 0;

	/* Staged versions can also change the times of those that were there. */
	if (added->has_keys && added->surrogate->column == lookup->surrogate &&
		!(dimension->stages_versions && added->updated > 0))
	{
		spec.dimension = lookup->dimension;
		spec.first_key = added->first_key;
		spec.last_key = added->last_key;
	}
	foreach_ptr(const RekeyResult, result, rekey_run(&spec))
		count += result->updated;
	return count;
}

/* A load counts versions that its source spells out as it does any row. */
static bool
has_new_versions(const StarTable *dimension)
{
	const LoadResult *result = &dimension->load.result;

	return result->versioned > 0 || (dimension->stages_versions &&
									 result->inserted + result->updated > 0);
}

/* This goes before the table's own load, whose rows will need no rekeying. */
static void
rekey_loaded_rows(StarTable *table)
{
	foreach_ptr(const TimedLookup, lookup, table->outline.timed_lookups)
	{
		const StarTable *dimension =
			star_table(table->star, lookup->dimension);

		if (dimension == NULL || !has_new_versions(dimension))
			continue;
		if (lookup->requests == NIL)
			table->lacks_event_time = true;
		else
			table->rekeyed += rekey_lookup(table, lookup, dimension);
	}
}

/* A second pass only fills in the columns that the first left out. */
static void
overwrite_postponed(const StarLoad *load, LoadSpec *spec)
{
	Relation target = relation_open(spec->target, NoLock);
	List *columns = NIL;
	int column = -1;

	while ((column = bms_next_member(load->postponed_columns, column)) >= 0)
		columns = lappend_int(columns, column);
	if (spec->overwrite == NULL)
		spec->overwrite = column_list(target, columns);
	else if (!text_is_word(spec->overwrite, "*"))
		spec->overwrite =
			psprintf("%s, %s", spec->overwrite, column_list(target, columns));
	relation_close(target, NoLock);
}

static void
before_pass(StarLoad *load, LoadSpec *spec)
{
	StarTable *table = (StarTable *) load;

	table->elapsed -= GetCurrentTimestamp();
	spec->source->after_reading = star_read_ahead;
	spec->source->after_reading_arg = table;
	if (load->passes_done > 0)
		overwrite_postponed(load, spec);
	else
		star_for_table(table, rekey_loaded_rows);
}

static void
after_pass(StarLoad *load)
{
	((StarTable *) load)->elapsed += GetCurrentTimestamp();
}

static List *
run_star(const void *arg)
{
	Star *star = unconstify(void *, arg);
	List *loaded = NIL;
	Snapshot snapshot;

	lock_tables(star);
	foreach_ptr(StarTable, table, star->tables)
		table->load.idle = !star_table_is_loaded(table);
	star->tables = star_order(star->tables);

	star_open_sources(star);
	star_drop_unsuited_options(star);
	foreach_ptr(StarTable, table, star->tables)
		if (star_table_is_loaded(table))
		{
			star_for_table(table, outline_load);
			loaded = lappend(loaded, table);
		}
	star_share_sources(star);

	snapshot = snapshot_take();
	star_run(loaded, snapshot, &(StarHooks){before_pass, after_pass});
	UnregisterSnapshot(snapshot);
	if (star->remote != NULL)
		connection_close(star->remote);
	return star->tables;
}

/* Returns each StarTable, in the order of loading. */
List *
load_star(Star *star)
{
	PreventCommandIfReadOnly("load_star()");

	/* Rolling back gives up the survey's locks, so none is held in a wait. */
	(void) run_or_rehearse(survey_star, star, true);
	return run_or_rehearse(run_star, star, star->dry_run);
}
