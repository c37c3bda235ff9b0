/*
 * carry.c
 *	  Giving new versions the values that their source lacks.
 *
 * A new version keeps its predecessor's value in a column that the source does
 * not have, so that several feeds can share a dimension, and in a column of
 * ignore_nulls that is null.  Once the match has chosen the new rows, they are
 * joined with their members' stored versions, and come out with the carried
 * columns after the kept ones.
 *
 * Values are only ever taken from the newest version.  Later versions may have
 * carried what a change before them replaces, and nothing records which did.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "load/match.h"

/*
 * An entry's payload.  Its mark is the attribute number of a carried column
 * in which some version has another value than the default, or 0.
 */
typedef struct NewestVersion
{
	Moment start;
	PackedRow *values;
} NewestVersion;

typedef struct Carry
{
	Load *load;
	int ncarried;
	NullableDatum *defaults;
	Bitmapset *domains; /* carried columns whose missing default is checked */
	void **domain_checks;

	/* The target's rows: the key, the start, then the values to take */
	TableRead *target;
	RowLayout taken; /* the carried columns, then those of ignore_nulls */
	KeyJoin *join;

	RowLayout layout; /* of the rows that come out */
	StagedRow row;
	StagedRow previous;
	Spool *run;
	List *runs;
} Carry;

static Bitmapset *
columns_not_carried(const LoadPlan *plan)
{
	Bitmapset *versions = validity_columns(plan->validity);
	Bitmapset *surrogate =
		plan->surrogate ? bms_make_singleton(plan->surrogate->column) : NULL;
	Bitmapset *columns = bms_union(versions, surrogate);

	columns = bms_add_member(columns, plan->is_inferred);
	columns = bms_union(columns, plan->stamped);
	for (int i = 0; i < plan->nwritten; i++)
		columns = bms_add_member(columns, plan->attributes[i]);

	/* No two versions may share such a value. */
	foreach_ptr(UniqueKey, key, unique_keys(plan->target, surrogate, versions))
		if (key->whole)
			columns = bms_union(columns, key->set);
	return columns;
}

static bool
only_converts(const FuncExpr *call)
{
	return call->funcid == F_TO_DATE || call->funcid == F_TO_NUMBER ||
		   call->funcid == F_TO_TIMESTAMP_TEXT_TEXT ||
		   (call->funcid < FirstGenbkiObjectId &&
			(call->funcformat == COERCE_IMPLICIT_CAST ||
			 call->funcformat == COERCE_EXPLICIT_CAST));
}

/*
 * A converted literal is a constant too, though the conversion may depend on a
 * setting, as that of 0 to money or of a date to timestamptz does.
 */
static bool
is_constant(Node *expression)
{
	if (IsA(expression, CoerceToDomain))
		return is_constant((Node *) ((CoerceToDomain *) expression)->arg);
	if (!IsA(expression, FuncExpr) || !only_converts((FuncExpr *) expression))
		return !contain_mutable_functions(expression);

	foreach_ptr(Node, argument, ((FuncExpr *) expression)->args)
		if (!is_constant(argument))
			return false;
	return true;
}

static NullableDatum
evaluate_default(Expr *expression, Form_pg_attribute column)
{
	NullableDatum result = {.isnull = true};
	EState *estate;

	if (expression == NULL)
		return result;
	estate = CreateExecutorState();
	result.value = ExecEvalExprSwitchContext(
		ExecPrepareExpr(expression, estate), GetPerTupleExprContext(estate),
		&result.isnull);
	if (!result.isnull)
		result.value =
			datumCopy(result.value, column->attbyval, column->attlen);
	FreeExecutorState(estate);
	return result;
}

static void
choose_carried(Carry *carry)
{
	Load *load = carry->load;
	Relation table = load->plan->target;
	int natts = RelationGetNumberOfAttributes(table);
	Bitmapset *others = columns_not_carried(load->plan);

	carry->defaults = palloc(sizeof(NullableDatum) * natts);
	carry->domain_checks = palloc0(sizeof(void *) * natts);
	for (AttrNumber number = 1; number <= natts; number++)
	{
		Form_pg_attribute column = column_of(table, number);
		Node *expression;

		if (column->attisdropped || column->attgenerated ||
			bms_is_member(number, others))
			continue;
		expression = build_column_default(table, number);
		if (expression != NULL &&
			!is_constant((Node *) expression_planner((Expr *) expression)))
			continue;
		if (expression == NULL &&
			get_typtype(column->atttypid) == TYPTYPE_DOMAIN)
			carry->domains = bms_add_member(carry->domains, carry->ncarried);
		carry->defaults[carry->ncarried++] =
			evaluate_default((Expr *) expression, column);
		load->carried = lappend_int(load->carried, number);
	}
}

static void
open_target(Carry *carry)
{
	const LoadPlan *plan = carry->load->plan;
	TableReadSpec spec = match_read_spec(plan);
	RowLayout *stored;

	spec.columns = lappend_int(spec.columns, plan->validity->from);
	spec.columns = list_concat(spec.columns, carry->load->carried);
	foreach_ptr(SparseColumn, sparse, plan->feed.sparse)
		spec.columns =
			lappend_int(spec.columns, plan->attributes[sparse->column]);
	if (!carry->load->has_late_change)
		spec.span = validity_span(plan->validity, MOMENT_OPEN);
	spec.span.ignores_overlaps = true;
	carry->target = table_read_create(&spec);

	stored = &carry->target->layout;
	carry->taken = (RowLayout){stored->ncolumns - plan->nkeys - 1,
							   stored->columns + plan->nkeys + 1};
	for (int i = 0; i < plan->kept.ncolumns + carry->ncarried; i++)
	{
		const RowColumn *type =
			i < plan->kept.ncolumns ?
				&plan->kept.columns[i] :
				&carry->taken.columns[i - plan->kept.ncolumns];

		(void) layout_add(&carry->layout, type->type, type->typmod,
						  type->collation);
	}
	carry->row = staged_row_create(carry->layout.ncolumns);
	carry->previous = staged_row_create(carry->taken.ncolumns);
}

static void
want_members(RowBatch *batch, void *arg)
{
	Carry *carry = arg;
	const LoadPlan *plan = carry->load->plan;

	for (int row = 0; row < batch->nrows && carry->target->selective; row++)
		table_read_want(carry->target, batch_values(batch, row),
						batch_nulls(batch, row), &plan->kept,
						plan->key_columns);
}

static bool
is_default(const Carry *carry, int i, Datum value, bool isnull)
{
	const RowColumn *type = &carry->taken.columns[i];

	if (isnull || carry->defaults[i].isnull)
		return isnull == carry->defaults[i].isnull;
	return same_bytes(type, value, carry->defaults[i].value);
}

static void
note_versions(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Carry *carry = arg;
	int at = carry->load->plan->nkeys;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row) + at + 1;
		const bool *nulls = batch_nulls(batch, row) + at + 1;
		Moment start = start_moment(values[-1], nulls[-1]);
		KeyEntry *entry = entries[row];
		NewestVersion *newest;

		if (entry == NULL)
			continue;
		for (int i = 0; i < carry->ncarried && entry->mark == 0; i++)
			if (!is_default(carry, i, values[i], nulls[i]))
				entry->mark = list_nth_int(carry->load->carried, i);

		newest = entry_payload(entry);
		if (newest->values != NULL && newest->start >= start)
			continue;
		newest->start = start;
		newest->values = repack_row(&carry->taken, values, nulls, 0,
									newest->values, join_arena(carry->join));
	}
}

static void
report_late_change(const Carry *carry, KeyEntry *entry)
{
	const LoadPlan *plan = carry->load->plan;
	const StagedRow *row = &carry->row;

	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("%s lacks %s, so it cannot change %s before its newest version",
			   plan->spec->source->label,
			   describe_column(plan->target, (AttrNumber) entry->mark),
			   plan_describe_key(plan, row->values, row->nulls)),
		errdetail(
			"The change is at %s, and the newest version starts at %s. Later versions may hold copies of the values that it replaces.",
			match_describe_time(
				plan, DatumGetInt64(row->values[plan->start_column])),
			match_describe_time(
				plan, ((NewestVersion *) entry_payload(entry))->start)),
		errhint(
			"Load the feeds in order of time, or stage the late change and all later ones with every column."));
}

static void
take_defaults(Carry *carry, Datum *values, bool *nulls)
{
	for (int i = 0; i < carry->ncarried; i++)
	{
		values[i] = carry->defaults[i].value;
		nulls[i] = carry->defaults[i].isnull;
		if (bms_is_member(i, carry->domains))
			domain_check((Datum) 0, true, carry->taken.columns[i].type,
						 &carry->domain_checks[i],
						 GetMemoryChunkContext(carry->domain_checks));
	}
}

static void
take_previous(Carry *carry, const NewestVersion *newest)
{
	const LoadPlan *plan = carry->load->plan;
	StagedRow *row = &carry->row;
	StagedRow *previous = &carry->previous;
	int at = carry->ncarried;

	unpack_row(&carry->taken, newest->values, previous->values,
			   previous->nulls);
	memcpy(row->values + plan->kept.ncolumns, previous->values,
		   sizeof(Datum) * at);
	memcpy(row->nulls + plan->kept.ncolumns, previous->nulls, at);
	match_fill_nulls(plan, row, previous->values + at, previous->nulls + at);
}

static void
complete_rows(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Carry *carry = arg;
	const LoadPlan *plan = carry->load->plan;
	int nkept = plan->kept.ncolumns;
	bool is_log = plan->start_column != NO_COLUMN;
	StagedRow *row = &carry->row;

	for (int i = 0; i < batch->nrows; i++)
	{
		KeyEntry *entry = entries[i];
		const NewestVersion *newest = entry ? entry_payload(entry) : NULL;

		memcpy(row->values, batch_values(batch, i), sizeof(Datum) * nkept);
		memcpy(row->nulls, batch_nulls(batch, i), nkept);
		if (is_log && entry != NULL && entry->mark != 0 &&
			DatumGetInt64(row->values[plan->start_column]) < newest->start)
			report_late_change(carry, entry);

		/* A row without an end corrects a version, and is not inserted. */
		if (is_log && row->nulls[plan->end_column])
			continue;
		if (newest == NULL)
			take_defaults(carry, row->values + nkept, row->nulls + nkept);
		else
			take_previous(carry, newest);

		if (carry->run == NULL)
		{
			carry->run = spool_create(&carry->layout,
									  carry->runs ? 0 : spool_allowance());
			carry->runs = lappend(carry->runs, carry->run);
		}
		spool_put(carry->run, row->values, row->nulls, batch->positions[i]);
	}
}

static void
end_run(KeyMap *map, void *arg)
{
	Carry *carry = arg;

	if (carry->run != NULL)
		spool_seal(carry->run);
	carry->run = NULL;
}

static void
replay_rows(Load *load, BatchCallback callback, void *arg)
{
	spools_merge(load->inserts, callback, arg);
	if (load->corrections != NULL)
		spool_replay(load->corrections, callback, arg);
}

static void
join_with_versions(Carry *carry)
{
	Load *load = carry->load;
	const LoadPlan *plan = load->plan;
	TableRead *target = carry->target;
	JoinSpec spec = {
		.build = {&target->layout, target->key_columns, note_versions},
		.probe = {&plan->kept, plan->key_columns, complete_rows},
		.nparts = plan->nkeys,
		.payload_size = sizeof(NewestVersion),
		.memory = load->memory,
		.end_round = end_run,
		.arg = carry,
	};

	replay_rows(load, want_members, carry);
	spec.expected_rows =
		target->selective ? target->nwanted : target->table_rows;
	carry->join = join_create(&spec);
	table_read_run(target, join_build, carry->join);
	replay_rows(load, join_probe, carry->join);
	inserts_free(load);
	join_finish(carry->join);
	load->inserts = carry->runs;
}

/* Run once the match has finished. */
void
carry_values(Load *load)
{
	Carry *carry;

	if (load->result.versioned == 0 && load->corrections == NULL)
		return;
	carry = palloc0(sizeof(Carry));
	carry->load = load;
	choose_carried(carry);
	if (carry->ncarried > 0 || load->plan->feed.sparse != NIL)
	{
		open_target(carry);
		join_with_versions(carry);
	}
	if (load->corrections != NULL)
		spool_free(load->corrections);
}
