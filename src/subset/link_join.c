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

#include "base/settings.h"
#include "base/sql.h"
#include "fkey/key_check.h"
#include "join/join.h"
#include "scan/query.h"
#include "scan/scan_plan.h"
#include "subset/link_join.h"
#include "subset/row_set_read.h"

typedef struct Fan Fan;

typedef struct Ray
{
	const Fan *fan;
	int number;
	int nkeys;
	int columns[INDEX_MAX_KEYS]; /* the key's, in the known rows */
	KeyJoin *join;
} Ray;

/* The links of a group, which all start at one table. */
struct Fan
{
	Ray *rays;
	int nrays;
	RowLayout layout; /* of the known rows */
	RowBatch *whole_keys;
	ReachedRow reached;
	void *arg;
};

/* The key of a local constraint, if it compares alike from either end. */
const ForeignKey *
link_joinable_key(const TableConstraint *constraint)
{
	ForeignKey *key = foreign_key_read(constraint->oid);

	for (int i = 0; i < key->ncolumns; i++)
	{
		RowColumn child;
		RowColumn parent;

		get_atttypetypmodcoll(key->child, key->child_columns[i], &child.type,
							  &child.typmod, &child.collation);
		get_atttypetypmodcoll(key->parent, key->parent_columns[i],
							  &parent.type, &parent.typmod, &parent.collation);
		if (child.collation != parent.collation)
			return NULL;
	}
	return key_check_supports(key) ? key : NULL;
}

static AttrNumber
key_column(const Link *link, int part, Direction end)
{
	return end == UP ? link->key->parent_columns[part] :
					   link->key->child_columns[part];
}

/* Lay out the columns that the links start from, and plan a query for them. */
static Statement *
select_known(Fan *fan, List *group)
{
	const Table *from = ((const Link *) linitial(group))->from;
	StringInfo list = makeStringInfo();
	Statement *query;
	int level;

	for (int i = 0; i < fan->nrays; i++)
	{
		const Link *link = list_nth(group, i);

		fan->rays[i] = (Ray){fan, i, link->key->ncolumns};
		for (int part = 0; part < link->key->ncolumns; part++)
		{
			AttrNumber attribute =
				key_column(link, part, link->direction == UP ? DOWN : UP);
			RowColumn column;

			get_atttypetypmodcoll(from->oid, attribute, &column.type,
								  &column.typmod, &column.collation);
			fan->rays[i].columns[part] = layout_add(
				&fan->layout, column.type, column.typmod, column.collation);
			append_item(list, "%s", column_reference(from->oid, attribute));
		}
	}

	query = statement_create(
		psprintf("SELECT %s FROM %s t", list->data,
				 relation_alone(from->qualified, from->kind)));
	level = settings_override("enable_indexonlyscan", "off");
	statement_plan(query);
	settings_restore(level);
	return query;
}

static void
report_reached(RowBatch *batch, KeyEntry **entries, void *arg)
{
	const Ray *ray = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *address = batch_values(batch, row) + ray->nkeys;

		if (entries[row] != NULL)
			ray->fan->reached(ray->number, DatumGetObjectId(address[0]),
							  (ItemPointer) DatumGetPointer(address[1]),
							  ray->fan->arg);
	}
}

static void
start_join(Ray *ray, const Link *link, Snapshot snapshot, JoinMemory *memory,
		   int64 expected_rows)
{
	TableReadSpec to = {.relid = link->to->oid,
						.nkeys = ray->nkeys,
						.only = true,
						.snapshot = snapshot};
	JoinSpec spec = {
		.build = {&ray->fan->layout, ray->columns, NULL},
		.nparts = ray->nkeys,
		.memory = memory,
		.expected_rows = expected_rows,
		.arg = ray,
	};

	for (int part = 0; part < ray->nkeys; part++)
		to.columns =
			lappend_int(to.columns, key_column(link, part, link->direction));
	to.columns = list_concat(to.columns,
							 list_make2_int(TableOidAttributeNumber,
											SelfItemPointerAttributeNumber));
	spec.probe_table = table_read_create(&to);
	spec.probe = (JoinSide){&spec.probe_table->layout,
							spec.probe_table->key_columns, report_reached};
	ray->join = join_create(&spec);
}

static bool
has_null_part(const RowBatch *batch, int row, const Ray *ray)
{
	for (int part = 0; part < ray->nkeys; part++)
		if (batch_nulls(batch, row)[ray->columns[part]])
			return true;
	return false;
}

/* To the join, a null part of a longer key is a value; here it ends the way.
 */
static void
add_known(RowBatch *batch, void *arg)
{
	Fan *fan = arg;

	for (const Ray *ray = fan->rays; ray < fan->rays + fan->nrays; ray++)
	{
		fan->whole_keys->nrows = 0;
		for (int row = 0; ray->nkeys > 1 && row < batch->nrows; row++)
			if (!has_null_part(batch, row, ray))
				batch_append(fan->whole_keys, batch, row);
		join_build(ray->nkeys > 1 ? fan->whole_keys : batch, ray->join);
	}
}

static void
read_known(Fan *fan, Statement *query, RowSet *known, const CopyPlan *plan)
{
	Batcher *batcher;

	fan->whole_keys = batch_create(fan->layout.ncolumns);
	if (known == NULL)
	{
		query_batches(query, plan->snapshot, &fan->layout, add_known, fan);
		return;
	}
	batcher = batcher_create(&fan->layout, add_known, fan);
	row_set_fetch(plan, known, query, batcher_add_slot, batcher);
	batcher_flush(batcher);
}

/*
 * Report the rows that a group of links reaches from the known ones, or for
 * NULL from all.  Returns false, having reported none, if that takes SQL.
 */
bool
links_join(const CopyPlan *plan, List *group, RowSet *known,
		   ReachedRow reached, void *arg)
{
	MemoryContext context;
	MemoryContext previous;
	Fan fan = {.nrays = list_length(group), .reached = reached, .arg = arg};
	Statement *query;
	bool possible;

	if (((const Link *) linitial(group))->key == NULL)
		return false;

	context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload link join", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(context);
	fan.rays = palloc(sizeof(Ray) * fan.nrays);
	query = select_known(&fan, group);
	possible = plan_only_scans_heaps(linitial(query->plans));
	if (possible)
	{
		JoinMemory *memory = join_memory_create(memory_budget());

		for (int i = 0; i < fan.nrays; i++)
			start_join(&fan.rays[i], list_nth(group, i), plan->snapshot,
					   memory, known ? row_set_count(known) : 0);
		read_known(&fan, query, known, plan);
		for (int i = 0; i < fan.nrays; i++)
			join_finish(fan.rays[i].join);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return possible;
}
