/*
 * link_join.c
 *	  Following foreign keys of local tables with our own join.
 *
 * This is the join that checks foreign keys, for the keys that it can check.
 * The known rows are its build side, and the table that a link leads to probes
 * it.  Next to a join in SQL, the known rows need not be written out as text.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "base/settings.h"
#include "base/sql.h"
#include "join/join.h"
#include "scan/scan_plan.h"
#include "subset/link_join.h"
#include "subset/row_set_read.h"

typedef struct GroupJoin GroupJoin;

/* The join for one link. */
typedef struct LinkJoin
{
	const GroupJoin *joins;
	int number;
	int nkeys;
	int columns[INDEX_MAX_KEYS]; /* the key's, in the known rows */
	KeyJoin *join;
} LinkJoin;

/* The links of a group, which all start at one table. */
struct GroupJoin
{
	LinkJoin *links;
	int nlinks;
	RowLayout layout; /* of the known rows */
	RowBatch *complete_keys;
	ReachedRow reached;
	void *arg;
};

static AttrNumber
key_column(const ReferenceEnd *end, int part)
{
	return ((const Column *) list_nth(end->columns, part))->number;
}

/* Lay out the columns that the links start from, and plan a query for them. */
static Statement *
select_known(GroupJoin *joins, List *group)
{
	const Table *from = ((const Link *) linitial(group))->from->table;
	StringInfo list = makeStringInfo();
	Statement *query;
	int level;

	for (int i = 0; i < joins->nlinks; i++)
	{
		const Link *link = list_nth(group, i);

		joins->links[i] =
			(LinkJoin){joins, i, list_length(link->from->columns)};
		for (int part = 0; part < joins->links[i].nkeys; part++)
		{
			AttrNumber attribute = key_column(link->from, part);
			RowColumn column;

			get_atttypetypmodcoll(from->oid, attribute, &column.type,
								  &column.typmod, &column.collation);
			joins->links[i].columns[part] = layout_add(
				&joins->layout, column.type, column.typmod, column.collation);
			append_item(list, "%s", column_reference(from->oid, attribute));
		}
	}

	query = statement_create(psprintf(
		"SELECT %s FROM %s t", list->data,
		relation_alone(from->qualified, from->kind, from->has_chunks)));
	level = settings_override("enable_indexonlyscan", "off");
	statement_plan(query);
	settings_restore(level);
	return query;
}

static void
report_reached(RowBatch *batch, KeyEntry **entries, void *arg)
{
	const LinkJoin *one = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *system_columns = batch_values(batch, row) + one->nkeys;

		if (entries[row] != NULL)
			one->joins->reached(
				one->number, DatumGetObjectId(system_columns[0]),
				(ItemPointer) DatumGetPointer(system_columns[1]),
				one->joins->arg);
	}
}

static void
start_join(LinkJoin *one, const Link *link, Snapshot snapshot,
		   JoinMemory *memory, int64 expected_rows)
{
	TableReadSpec to = {.relid = link->to->table->oid,
						.nkeys = one->nkeys,
						.only = true,
						.snapshot = snapshot};
	JoinSpec spec = {
		.build = {&one->joins->layout, one->columns, NULL},
		.nparts = one->nkeys,
		.memory = memory,
		.expected_rows = expected_rows,
		.arg = one,
	};

	for (int part = 0; part < one->nkeys; part++)
		to.columns = lappend_int(to.columns, key_column(link->to, part));
	to.columns = list_concat(to.columns,
							 list_make2_int(TableOidAttributeNumber,
											SelfItemPointerAttributeNumber));
	spec.probe_table = table_read_create(&to);
	spec.probe = (JoinSide){&spec.probe_table->layout,
							spec.probe_table->key_columns, report_reached};
	one->join = join_create(&spec);
}

static bool
has_null_part(const RowBatch *batch, int row, const LinkJoin *one)
{
	for (int part = 0; part < one->nkeys; part++)
		if (batch_nulls(batch, row)[one->columns[part]])
			return true;
	return false;
}

/*
 * A key with a null part references nothing.  The join would match null with
 * null in a key of several columns, so such rows are left out.
 */
static void
add_known(RowBatch *batch, void *arg)
{
	GroupJoin *joins = arg;

	for (const LinkJoin *one = joins->links;
		 one < joins->links + joins->nlinks; one++)
	{
		joins->complete_keys->nrows = 0;
		for (int row = 0; one->nkeys > 1 && row < batch->nrows; row++)
			if (!has_null_part(batch, row, one))
				batch_append(joins->complete_keys, batch, row);
		join_build(one->nkeys > 1 ? joins->complete_keys : batch, one->join);
	}
}

static void
read_known(GroupJoin *joins, Statement *query, RowSet *known,
		   Snapshot snapshot)
{
	Batcher *batcher;

	joins->complete_keys = batch_create(joins->layout.ncolumns);
	if (known == NULL)
	{
		query_batches(query, snapshot, &joins->layout, add_known, joins);
		return;
	}
	batcher = batcher_create(&joins->layout, add_known, joins);
	row_set_fetch(known, query, snapshot, batcher_add_slot, batcher);
	batcher_flush(batcher);
}

/*
 * Report the rows that a group of links reaches from the known ones, or for
 * NULL from all.  Returns false, having reported none, if that takes SQL.
 */
bool
links_join(List *group, RowSet *known, Snapshot snapshot, ReachedRow reached,
		   void *arg)
{
	MemoryContext context;
	MemoryContext previous;
	GroupJoin joins = {
		.nlinks = list_length(group), .reached = reached, .arg = arg};
	Statement *query;
	bool possible;

	if (!starload_bulk || !((const Link *) linitial(group))->joinable)
		return false;

	context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload link join", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(context);
	joins.links = palloc(sizeof(LinkJoin) * joins.nlinks);
	query = select_known(&joins, group);
	possible = plan_only_scans_heaps(linitial(query->plans));
	if (possible)
	{
		JoinMemory *memory = join_memory_create(memory_budget());

		ereport(DEBUG1,
				errmsg_internal("following foreign keys with a hash join"));
		for (int i = 0; i < joins.nlinks; i++)
			start_join(&joins.links[i], list_nth(group, i), snapshot, memory,
					   known ? row_set_count(known) : 0);
		read_known(&joins, query, known, snapshot);
		for (int i = 0; i < joins.nlinks; i++)
			join_finish(joins.links[i].join);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return possible;
}
