/*
 * cycle.c
 *	  Refreshing tables whose lookups form a cycle.
 *
 * One table of the cycle is loaded in two passes.  The first leaves out the
 * columns that look up a later table.  The second, when every table has its
 * rows, matches the same staged rows by business key and fills them in.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/json.h"
#include "load/business_key.h"
#include "load/lookup_request.h"
#include "source/cast.h"
#include "star/cycle.h"
#include "write/target_rows.h"

/* A source that keeps the rows of its first reading for a second. */
typedef struct ReplayedSource
{
	RowSource base;
	RowSource *origin;
	Tuplestorestate *rows; /* NULL until it is read */
	RowCallback callback;
	void *arg;
	MemoryContext context;
} ReplayedSource;

struct SecondPass
{
	Bitmapset *columns; /* those that the first pass leaves out */
	List *key;			/* attribute numbers */
	ReplayedSource source;
	RowIds old_rows; /* of a keyed table, before the first pass */
};

static void
keep_row(TupleTableSlot *row, void *arg)
{
	ReplayedSource *source = arg;

	tuplestore_puttupleslot(source->rows, row);
	source->callback(row, source->arg);
}

static uint64
read_or_replay(RowSource *base, Snapshot snapshot, RowCallback callback,
			   void *arg)
{
	ReplayedSource *source = (ReplayedSource *) base;
	TupleTableSlot *row;
	uint64 count = 0;

	if (source->rows == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(source->context);

		source->rows = tuplestore_begin_heap(false, false, work_mem);
		MemoryContextSwitchTo(previous);
		source->callback = callback;
		source->arg = arg;
		return source->origin->read(source->origin, snapshot, keep_row,
									source);
	}

	row = MakeSingleTupleTableSlot(base->desc, &TTSOpsMinimalTuple);
	for (; tuplestore_gettupleslot(source->rows, true, false, row); count++)
		callback(row, arg);
	ExecDropSingleTupleTableSlot(row);
	tuplestore_end(source->rows);
	return count;
}

/* The columns that are looked up in parent, apart from the period's. */
static Bitmapset *
columns_looked_up_in(const PeriodTable *table, Relation target,
					 const PeriodTable *parent)
{
	List *keys = foreign_keys_of(table->relid);
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach(cell, keys)
	{
		const ForeignKey *key = lfirst(cell);

		for (int i = 0; i < key->ncolumns; i++)
			if (list_member_oid(parent->members, key->parent))
				columns = bms_add_member(columns, key->child_columns[i]);
	}
	foreach(cell, lookup_requests_parse(table->load, target, keys))
	{
		const LookupRequest *request = lfirst(cell);

		if (list_member_oid(parent->members, request->dimension))
			columns = bms_add_member(columns, request->column);
	}
	return bms_del_member(columns, table->column);
}

/* The load's key, or else the only unique one; NIL if there is neither. */
static List *
business_key(const PeriodTable *table, Relation target)
{
	const Surrogate *surrogate =
		surrogate_find(target, table->load->surrogate);
	Bitmapset *period = bms_make_singleton(table->column);
	List *keys;

	if (period_table_is_keyed(table))
		return key_from_names(target, table->load->key, period);

	keys = unique_keys(
		target, surrogate ? bms_make_singleton(surrogate->column) : NULL,
		period);
	if (list_length(keys) != 1 ||
		bms_is_member(0, ((UniqueKey *) linitial(keys))->set))
		return NIL;
	return ((UniqueKey *) linitial(keys))->columns;
}

/* Arrange to look up parent in a second pass, if the table allows that. */
bool
cycle_postpone(PeriodTable *table, const PeriodTable *parent)
{
	Relation target = relation_open(table->relid, NoLock);
	Bitmapset *columns = columns_looked_up_in(table, target, parent);
	List *key = business_key(table, target);
	bool possible = key != NIL && !bms_is_empty(columns);
	int column = -1;

	while ((column = bms_next_member(columns, column)) >= 0)
		if (column_refuses_null(
				TupleDescAttr(RelationGetDescr(target), column - 1)) ||
			list_member_int(key, column))
			possible = false;
	relation_close(target, NoLock);
	if (!possible)
		return false;

	if (table->second_pass == NULL)
		table->second_pass = palloc0(sizeof(SecondPass));
	table->second_pass->key = key;
	table->second_pass->columns =
		bms_join(table->second_pass->columns, columns);
	return true;
}

static void
push_member(JsonbParseState **state, const char *name, JsonbValue *value)
{
	JsonbValue key = {.type = jbvString};

	key.val.string.val = pstrdup(name);
	key.val.string.len = (int) strlen(name);
	pushJsonbValue(state, WJB_KEY, &key);
	pushJsonbValue(state, WJB_VALUE, value);
}

/* The load's lookups, with null for the columns that have to wait. */
static Jsonb *
first_lookups(const PeriodTable *table)
{
	const Bitmapset *waiting = table->second_pass->columns;
	Jsonb *given = table->load->lookups;
	Relation target = relation_open(table->relid, NoLock);
	TupleDesc desc = RelationGetDescr(target);
	JsonbParseState *state = NULL;
	JsonbValue null = {.type = jbvNull};
	int column = -1;
	ListCell *cell;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach(cell, given ? json_members(&given->root) : NIL)
	{
		JsonMember *member = lfirst(cell);

		if (!bms_is_member(
				require_json_column(desc, member->name, table->name), waiting))
			push_member(&state, member->name, &member->value);
	}
	while ((column = bms_next_member(waiting, column)) >= 0)
		push_member(&state,
					quote_identifier(
						NameStr(TupleDescAttr(desc, column - 1)->attname)),
					&null);
	relation_close(target, NoLock);
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

void
cycle_first_pass(PeriodTable *table, Snapshot snapshot)
{
	SecondPass *pass = table->second_pass;
	LoadSpec load = *table->load;

	pass->source = (ReplayedSource){.base = *load.source,
									.origin = load.source,
									.context = CurrentMemoryContext};
	pass->source.base.read = read_or_replay;
	load.source = &pass->source.base;
	load.lookups = first_lookups(table);

	if (period_table_is_keyed(table))
		pass->old_rows = collect_rows(period_statement(
			table,
			psprintf("SELECT t.tableoid, t.ctid FROM %s t", table->name),
			NULL));
	table->result = load_run(&load, snapshot);
}

static void
require_all_matched(void *arg, int64 staged, const RowIds *absent)
{
	const PeriodTable *table = arg;

	if (absent->count > 0)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("could not find the rows just loaded into %s by their key",
				   table->name),
			errdetail(
				"Its lookups are part of a cycle, and so are filled in afterwards."),
			errhint(
				"Give it a \"key\" that is unique, and that no trigger changes."));
}

/* A row that both passes wrote counts once. */
static void
recount(PeriodTable *table)
{
	RowIds *old_rows = &table->second_pass->old_rows;
	LoadResult *result = &table->result;
	int64 survivors = result->updated + result->existing;

	result->existing = target_rows_count(
		&(TargetRows){table->relid, period_table_condition(table), old_rows},
		false);
	result->updated = survivors - result->existing;
	tuplestore_end(old_rows->rows);
}

void
cycle_second_pass(PeriodTable *table, Snapshot snapshot)
{
	SecondPass *pass = table->second_pass;
	Relation target = relation_open(table->relid, NoLock);
	LoadSpec load = *table->load;
	LoadPeriod period = *load.period;

	load.key = column_list(target, pass->key);
	relation_close(target, NoLock);
	load.source = &pass->source.base;
	load.period = &period;
	period.make_room = require_all_matched;

	(void) load_run(&load, snapshot);
	if (period_table_is_keyed(table))
		recount(table);
}
