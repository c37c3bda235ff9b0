/*
 * plan_lookup_inputs.c
 *	  Adding what resolved lookups need to the staged row, and checking that
 *	  their on_missing can be carried out.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/types.h"
#include "load/plan.h"

/* The source's column that event_time names; none for 'current'. */
static AttrNumber
event_column(const LoadPlan *plan, const char *event_time)
{
	const RowSource *source = plan->spec->source;

	if (event_time == NULL || text_is_word(event_time, "current"))
		return InvalidAttrNumber;
	return require_column(source->desc, parse_name(event_time, "event_time"),
						  source->label, "event_time");
}

/* A lookup needs an event_time, and was given none. */
static AttrNumber
unnamed_event_column(const LoadPlan *plan, const Lookup *lookup)
{
	const LoadSpec *spec = plan->spec;
	StringInfo candidates = makeStringInfo();
	AttrNumber from = spec->finds_event_time ?
						  plan_only_time(plan, candidates) :
						  InvalidAttrNumber;
	const char *where = "\"event_time\" in its entry of lookups";

	if (from != InvalidAttrNumber)
		return from;
	if (spec->finds_event_time)
		where = "\"event_time\" in the table's entry of options";
	else if (spec->kind == LOAD_FACT)
		where = "event_time";
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("%s keeps history, so column \"%s\" needs an event_time",
			   relation_name(lookup->request->dimension), lookup->column_name),
		candidates->len > 0 ?
			errdetail("Columns of %s that could stand for a time: %s.",
					  spec->source->label, candidates->data) :
			0,
		errhint(
			"Give %s: a source column, or 'current' for each member's open version.",
			where));
}

/* Say at what time to look a member up. */
static void
stage_time(LoadPlan *plan, Lookup *lookup, Relation dimension)
{
	const LoadSpec *spec = plan->spec;
	const char *event_time = lookup->request->event_time;
	AttrNumber from = event_column(plan, event_time);

	plan->converter->used = bms_add_member(plan->converter->used, from);
	lookup->time_column = NO_COLUMN;
	lookup->time = MOMENT_OPEN;
	if (lookup->validity == NULL)
		return;

	/* A dimension looks up another at the time that its own version starts. */
	if (event_time == NULL && spec->changed_at != NULL)
		from = converter_input(plan->converter, plan->start_column);
	else if (event_time == NULL && spec->kind == LOAD_DIMENSION)
		lookup->time = DatumGetInt64(
			cast_to_column(column_of(dimension, lookup->validity->from),
						   TIMESTAMPTZOID, TimestampTzGetDatum(spec->as_of)));
	else if (event_time == NULL)
		from = unnamed_event_column(plan, lookup);

	if (from != InvalidAttrNumber)
		lookup->time_column =
			converter_add(plan->converter, from, lookup->validity->type, -1,
						  InvalidOid, "event_time");
}

static const char *
obstacle_to_policy(const LoadPlan *plan, const Lookup *lookup,
				   Relation dimension)
{
	OnMissing policy = lookup->request->on_missing;
	Oid type = column_of(plan->target, linitial_int(lookup->fills))->atttypid;

	if ((policy == MISSING_REJECT || policy == MISSING_INFER) &&
		dimension == plan->target)
		return "The column references its own table.";
	if ((policy == MISSING_UNKNOWN || policy == MISSING_INFER) &&
		list_length(lookup->fills) > 1)
		return "The lookup fills more than one column.";
	if (policy == MISSING_UNKNOWN && !type_can_be_surrogate(type) &&
		!type_is_text(type))
		return "The column cannot hold a number.";
	if (policy == MISSING_INFER && lookup->condition != NULL)
		return "The dimension is a snapshot of the same period.";
	if (policy == MISSING_INFER && !lookup->default_key &&
		!OidIsValid(column_sequence(
			dimension, (AttrNumber) linitial_int(lookup->copies))))
		return "The dimension's surrogate has no sequence, so its keys cannot be made up.";
	if (policy == MISSING_INFER && !lookup->request->own_policy &&
		!has_any_column_right(RelationGetRelid(dimension), ACL_INSERT))
		return "The role may not insert into the dimension.";
	return NULL;
}

static void
report_obstacle(const Lookup *lookup, const char *obstacle)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg(
			"on_missing cannot be \"%s\" for column \"%s\", which is looked up in %s",
			on_missing_words[lookup->request->on_missing], lookup->column_name,
			relation_name(lookup->request->dimension)),
		errdetail_internal("%s", obstacle),
		errhint("Each entry of lookups can have its own \"on_missing\"."));
}

/* Make a miss an error, which gives the obstacle as its reason. */
void
waive_policy(Lookup *lookup, const char *obstacle)
{
	lookup->obstacle = obstacle;
	lookup->waived_policy = lookup->request->on_missing;
	lookup->request->on_missing = MISSING_ERROR;
}

/*
 * The call's on_missing covers a whole star, and seldom suits all of it: a
 * calendar has no sequence to infer with.  There a miss is an error instead.
 */
static void
settle_policy(const LoadPlan *plan, Lookup *lookup, Relation dimension)
{
	const char *obstacle = obstacle_to_policy(plan, lookup, dimension);

	if (lookup->request->on_missing == MISSING_REJECT &&
		!OidIsValid(plan->spec->rejects))
		report_obstacle(lookup, plan->spec->kind != LOAD_PERIOD ?
									"No table is given in rejects." :
									"A period rejects no rows.");
	if (obstacle == NULL)
		return;
	if (lookup->request->own_policy)
		report_obstacle(lookup, obstacle);

	waive_policy(lookup, obstacle);
}

static void
refuse_history_of_itself(const LoadPlan *plan, const Lookup *lookup,
						 Relation dimension)
{
	if (dimension == plan->target && plan->versioning)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"column \"%s\" cannot be looked up in %s while its history is loaded",
				lookup->column_name, plan->label),
			errdetail(
				"Each new version would call for new versions of the rows that reference it."),
			errhint(
				"Keep the referenced member's business key in an ordinary column."));
}

void
stage_lookup_key(LoadPlan *plan, Lookup *lookup)
{
	Relation dimension = relation_open(lookup->request->dimension, NoLock);

	for (int i = 0; i < list_length(lookup->matches); i++)
		lookup->key_columns[i] = converter_add_for_key(
			plan->converter, (AttrNumber) list_nth_int(lookup->sources, i),
			dimension, (AttrNumber) list_nth_int(lookup->matches, i));
	relation_close(dimension, NoLock);
}

void
stage_lookup_inputs(LoadPlan *plan)
{
	/* A misspelt event_time is an error even if no dimension needs it. */
	plan->converter->used = bms_add_member(
		plan->converter->used, event_column(plan, plan->spec->event_time));

	foreach_ptr(Lookup, lookup, plan->lookups)
	{
		Relation dimension = relation_open(lookup->request->dimension, NoLock);

		lookup->members = member_condition(
			dimension,
			member_predicate(dimension, lookup->matches,
							 validity_columns(lookup->validity), NULL));
		lookup->default_key =
			lookup->request->on_missing == MISSING_INFER &&
			linitial_int(lookup->copies) == default_filled_key(dimension);
		settle_policy(plan, lookup, dimension);
		refuse_history_of_itself(plan, lookup, dimension);
		for (int i = 0; i < list_length(lookup->fills); i++)
			lookup->fill_columns[i] = plan_column_of(
				plan, (AttrNumber) list_nth_int(lookup->fills, i));
		if (!lookup->by_member)
			stage_lookup_key(plan, lookup);
		stage_time(plan, lookup, dimension);
		relation_close(dimension, NoLock);
	}
}

/* Call this once no more policies can be waived. */
void
plan_unknown_keys(LoadPlan *plan)
{
	foreach_ptr(Lookup, lookup, plan->lookups)
		if (lookup->request->on_missing == MISSING_UNKNOWN)
			lookup->unknown_key = cast_to_column(
				column_of(plan->target, linitial_int(lookup->fills)), INT8OID,
				Int64GetDatum(lookup->request->unknown_key));
}
