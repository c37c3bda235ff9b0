/*
 * table_read.c
 *	  Reading the rows of a target or parent that have the wanted keys.
 *
 * The cost of a load should follow its own size, not the table's.  While the
 * wanted keys are few next to the table, they are collected and joined to it
 * in SQL, and the planner uses an index if there is one.  When they become
 * many, the whole table is read instead, or a range of integer keys.  The
 * reader may so get more rows than it asked for, but never fewer, and none
 * twice.
 *
 * A partitioned table is not even planned while the keys rule out most of its
 * partitions, as that would lock them all.  Of a history, a reader that names
 * a span of time may get only the versions around it.
 *
 * Unless the reader has a snapshot, rows are read under the latest: the
 * transaction's own may miss a committed row, and a key would be given twice.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/types.h"
#include "join/table_read.h"
#include "scan/scan_plan.h"

/* A table this small is read sooner than a join is planned. */
#define SMALL_TABLE_ROWS 1000
#define SMALL_PARTITION_ROWS 200

/* Each combination of null parts takes a query of its own. */
#define MAX_NULL_PATTERNS 8

/* For more keys, short histories are read sooner whole than by their span. */
#define MAX_KEYS_FOR_SPAN 1000
#define LONG_HISTORY 32

/*
 * A range of keys is read through an index only if that seems this many times
 * cheaper than a scan, as the planner does not know of page scans.
 */
#define RANGE_GAIN 3

/* A digest of the rows that a snapshot sees. */
typedef struct Versions
{
	uint64 count;
	uint64 sum;
} Versions;

typedef struct Receiver
{
	const RowLayout *layout;
	BatchCallback callback; /* NULL to digest only */
	void *arg;
	bool digest;
	Versions versions;
} Receiver;

static Caller
become_reader(const TableRead *read)
{
	return read->spec.as_owner ? act_as_owner(read->spec.relid) :
								 (Caller){InvalidOid};
}

static void
stop_reading(const TableRead *read, Caller caller)
{
	if (read->spec.as_owner)
		act_as_caller(caller);
}

static Statement *
make_statement(const TableRead *read, const char *sql)
{
	Statement *statement = statement_create(sql);

	statement->any_schema = read->spec.as_owner;
	return statement;
}

/*
 * The planner leaves out a partition that is being detached only if the active
 * snapshot sees the detach.  Its rows must not satisfy a foreign key, so such
 * a read is planned under the latest snapshot, as in RI_FKey_check().  A
 * detach that starts later waits for our lock on the referencing table.
 */
static void
plan_read(const TableRead *read, Statement *statement)
{
	bool latest = read->spec.as_owner && !IsInParallelMode();

	if (latest)
		PushActiveSnapshot(GetLatestSnapshot());
	statement_plan(statement);
	if (latest)
		PopActiveSnapshot();
}

/* Integers of any width are wanted as bigint, and domains as their base. */
static TupleDesc
describe_wanted(const TableRead *read)
{
	RowLayout layout = {0};

	for (int i = 0; i < read->spec.nkeys; i++)
	{
		const RowColumn *column = &read->layout.columns[i];

		(void) layout_add(&layout,
						  type_is_integer(column->type) ?
							  INT8OID :
							  getBaseType(column->type),
						  -1, column->collation);
	}
	return layout_to_desc(&layout);
}

static int
planned_partitions(const TableRead *read)
{
	return list_length(
			   linitial_node(PlannedStmt, read->whole->plans)->rtable) -
		   1;
}

static bool
is_small(const TableRead *read)
{
	return read->table_rows <=
		   SMALL_TABLE_ROWS +
			   (int64) SMALL_PARTITION_ROWS * planned_partitions(read);
}

static const Plan *
plan_of(const Statement *statement)
{
	return linitial_node(PlannedStmt, statement->plans)->planTree;
}

/* Plan the read of every row that meets the condition, and drop the filter. */
static void
plan_whole(TableRead *read)
{
	MemoryContext previous = MemoryContextSwitchTo(read->context);
	Caller caller = become_reader(read);

	read->filter = NULL;
	read->whole = make_statement(read, read_query_whole(&read->spec));
	plan_read(read, read->whole);
	stop_reading(read, caller);
	MemoryContextSwitchTo(previous);
	read->table_rows = (int64) plan_of(read->whole)->plan_rows;
}

static List *
key_of(const TableReadSpec *spec)
{
	return list_truncate(list_copy(spec->columns), spec->nkeys);
}

TableRead *
table_read_create(const TableReadSpec *spec)
{
	TableRead *read = palloc0(sizeof(TableRead));
	Relation table = relation_open(spec->relid, AccessShareLock);

	read->spec = *spec;
	read->context = CurrentMemoryContext;
	read->layout = read_query_layout(spec, table);
	if (!spec->all_rows)
		read->filter = partition_filter_create(table, key_of(spec));
	read->keys_prune = read->filter != NULL;
	relation_close(table, NoLock);

	read->key_columns = palloc(sizeof(int) * spec->nkeys);
	for (int i = 0; i < spec->nkeys; i++)
		read->key_columns[i] = i;

	if (read->filter == NULL)
		plan_whole(read);

	/* Only the rows that are needed may be locked. */
	read->selective = spec->lock_rows || read->filter != NULL ||
					  (!spec->all_rows && !is_small(read));
	if (read->selective)
	{
		read->wanted = tuplestore_begin_heap(false, false, work_mem);
		read->wanted_desc = describe_wanted(read);
	}
	return read;
}

/* Ask for every row. */
void
table_read_want_all(TableRead *read)
{
	if (read->selective)
		tuplestore_end(read->wanted);
	read->selective = false;
	if (read->filter != NULL)
		plan_whole(read);
}

/* About how many rows a scan reads in the time of one index probe. */
static int
rows_per_probe(const TableRead *read)
{
	if (read->spec.order_by != NULL)
		return 4;
	return read->skims ? 48 : 16;
}

static bool
wants_too_many(const TableRead *read)
{
	return !read->spec.lock_rows &&
		   (read->nwanted > read->table_rows / rows_per_probe(read) ||
			list_length(read->null_patterns) > MAX_NULL_PATTERNS);
}

/* Ask for the rows with the key that a row has in key_columns. */
void
table_read_want(TableRead *read, const Datum *values, const bool *nulls,
				const RowLayout *layout, const int *key_columns)
{
	Datum key[INDEX_MAX_KEYS];
	bool key_nulls[INDEX_MAX_KEYS];
	uint32 pattern = 0;
	int nnulls = 0;
	MemoryContext previous;

	for (int i = 0; i < read->spec.nkeys; i++)
	{
		const RowColumn *column = &layout->columns[key_columns[i]];

		key[i] = values[key_columns[i]];
		if (column->by_value)
			key[i] = Int64GetDatum(datum_word(key[i], column->length));
		key_nulls[i] = nulls[key_columns[i]];
		pattern |= (uint32) key_nulls[i] << i;
		nnulls += key_nulls[i];
	}
	if (!read->selective || nnulls == read->spec.nkeys)
		return;

	tuplestore_putvalues(read->wanted, read->wanted_desc, key, key_nulls);
	read->nwanted++;
	previous = MemoryContextSwitchTo(read->context);
	read->null_patterns =
		list_append_unique_int(read->null_patterns, (int) pattern);
	MemoryContextSwitchTo(previous);

	if (read->filter != NULL)
	{
		partition_filter_add(read->filter, values, nulls, layout, key_columns);
		if (partition_filter_is_narrow(read->filter))
			return;
		plan_whole(read);
	}
	if (wants_too_many(read))
		table_read_want_all(read);
}

/*
 * Say that the wanted keys begin with an integer between these two.  Too many
 * to probe for may still be a small part of the table, such as its newest
 * rows.
 */
void
table_read_want_between(TableRead *read, int64 least, int64 greatest)
{
	TableReadSpec spec = read->spec;
	Statement *range;
	Caller caller;

	if (read->selective || spec.all_rows || spec.joins != NULL ||
		is_small(read))
		return;
	spec.condition = psprintf(
		"(%1$s) AND %2$s OPERATOR(pg_catalog.>=) '%3$lld'::pg_catalog.int8"
		" AND %2$s OPERATOR(pg_catalog.<=) '%4$lld'::pg_catalog.int8",
		spec.condition ? spec.condition : "true",
		column_reference(spec.relid, (AttrNumber) linitial_int(spec.columns)),
		(long long) least, (long long) greatest);
	range = make_statement(read, read_query_whole(&spec));
	caller = become_reader(read);
	plan_read(read, range);
	stop_reading(read, caller);

	if (plan_of(range)->total_cost * RANGE_GAIN <
		plan_of(read->whole)->total_cost)
	{
		read->whole = range;
		read->spec.condition = spec.condition;
	}
}

/*
 * The planner charges each key for a probe of every partition, and would
 * rather scan them.  The executor probes only the one that the key belongs to.
 */
static Statement *
plan_with_keys(const TableRead *read, const char *sql)
{
	Statement *statement = make_statement(read, sql);
	int level = NewGUCNestLevel();

	if (read->keys_prune && planned_partitions(read) > 1)
		(void) settings_override(
			"random_page_cost",
			psprintf("%g", random_page_cost / planned_partitions(read)));
	statement_attach(statement, "wanted", read->wanted, read->wanted_desc,
					 read->nwanted);
	plan_read(read, statement);
	settings_restore(level);
	return statement;
}

static Statement *
select_wanted(const TableRead *read, uint32 null_pattern,
			  const char *condition)
{
	return plan_with_keys(read, read_query_wanted(&read->spec, &read->layout,
												  null_pattern, condition));
}

/* The versions in the reader's span; NULL if no index finds just those. */
static Statement *
select_span(const TableRead *read, Snapshot snapshot)
{
	const TableReadSpec *spec = &read->spec;
	VersionIndexes indexes =
		version_indexes(spec->relid, key_of(spec), &spec->span);
	char *covers;
	Statement *uncovered;

	if (indexes.by_start &&
		(read->nwanted <= MAX_KEYS_FOR_SPAN ||
		 plan_of(select_wanted(read, 0, "true"))->plan_rows >
			 LONG_HISTORY * (double) read->nwanted))
		return plan_with_keys(read, read_query_span(spec, &read->layout));
	if (indexes.has_all || indexes.predicate == NULL || spec->span.needs_ended)
		return NULL;

	covers = psprintf("%s AND %s", indexes.predicate,
					  version_span_is_covered(spec->relid, &spec->span));
	uncovered = plan_with_keys(
		read, read_query_unmatched(spec, &read->layout, covers));
	if (statement_run(uncovered, snapshot, NULL, NULL) > 0)
		return NULL;
	return select_wanted(read, 0, covers);
}

static uint64
hash_row(const RowLayout *layout, const Datum *values, const bool *nulls)
{
	uint64 hash = 0;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const RowColumn *column = &layout->columns[i];
		int64 word =
			column->by_value ? datum_word(values[i], column->length) : 0;
		const void *data = &word;
		Size size = sizeof(word);

		if (nulls[i])
			size = 0;
		else if (!column->by_value)
		{
			data = DatumGetPointer(values[i]);
			size = datumGetSize(values[i], false, column->length);
		}
		hash = hash_bytes_extended(data, (int) size, hash + 1);
	}
	return hash;
}

static void
receive_rows(RowBatch *batch, void *arg)
{
	Receiver *receiver = arg;

	for (int row = 0; receiver->digest && row < batch->nrows; row++)
	{
		receiver->versions.count++;
		receiver->versions.sum +=
			hash_row(receiver->layout, batch_values(batch, row),
					 batch_nulls(batch, row));
	}
	if (receiver->callback != NULL)
		receiver->callback(batch, receiver->arg);
}

/*
 * A transaction with one snapshot must not act on rows that it cannot see, so
 * the same query has to give the same rows under that snapshot.
 */
static void
compare_snapshots(const TableRead *read, Statement *statement, Versions latest)
{
	Receiver receiver = {.layout = &read->layout, .digest = true};
	Snapshot snapshot = snapshot_take();

	query_batches(statement, snapshot, &read->layout, receive_rows, &receiver);
	UnregisterSnapshot(snapshot);

	if (receiver.versions.count != latest.count ||
		receiver.versions.sum != latest.sum)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg(
				"could not serialize access due to concurrent changes to %s",
				relation_name(read->spec.relid)),
			errhint("Retry the transaction."));
}

static void
run_statement(const TableRead *read, Statement *statement, Snapshot snapshot,
			  BatchCallback callback, void *arg)
{
	Receiver receiver = {&read->layout, callback, arg,
						 .digest = read->spec.snapshot == NULL &&
								   IsolationUsesXactSnapshot() &&
								   !IsInParallelMode()};

	query_batches(statement, snapshot, &read->layout, receive_rows, &receiver);
	if (receiver.digest)
		compare_snapshots(read, statement, receiver.versions);
}

/* Without a suitable index, a join would only be a slower way to read all. */
static List *
choose_statements(const TableRead *read)
{
	List *statements = NIL;
	Cost cost = 0;

	if (!read->selective)
		return list_make1(read->whole);
	foreach_int(pattern, read->null_patterns)
	{
		statements = lappend(statements, select_wanted(read, pattern, "true"));
		cost += plan_of(llast(statements))->total_cost;
	}
	if (read->skims && cost > plan_of(read->whole)->total_cost &&
		!read->spec.lock_rows && read->spec.order_by == NULL)
		return list_make1(read->whole);
	return statements;
}

/* Once all keys are known, the partitions that they lie in are the table. */
static void
apply_filter(TableRead *read)
{
	TableReadSpec *spec = &read->spec;

	spec->condition =
		psprintf("(%s) AND %s", spec->condition ? spec->condition : "true",
				 partition_filter_condition(read->filter));
	plan_whole(read);
	if (wants_too_many(read))
		table_read_want_all(read);
}

/* Reading a span probes for each key, which needs the table's own indexes. */
static bool
may_keep_to_span(const TableRead *read)
{
	return read->selective && read->spec.span.from != InvalidAttrNumber &&
		   read->spec.joins == NULL && !has_subclass(read->spec.relid) &&
		   !table_is_taken_over(read->spec.relid) &&
		   equal(read->null_patterns, list_make1_int(0));
}

/* Pass the rows to callback, in read->layout.  This can be done once. */
void
table_read_run(TableRead *read, BatchCallback callback, void *arg)
{
	Caller caller;
	Snapshot snapshot;
	Statement *span;

	if (read->filter != NULL)
		apply_filter(read);
	read->gave_every_row = !read->selective && read->spec.condition == NULL &&
						   read->spec.joins == NULL;
	caller = become_reader(read);

	/* The whole table's plan has locked all that the others will read. */
	snapshot = read->spec.snapshot ? RegisterSnapshot(read->spec.snapshot) :
									 snapshot_take_latest();
	span = may_keep_to_span(read) ? select_span(read, snapshot) : NULL;
	foreach_ptr(Statement, statement,
				span ? list_make1(span) : choose_statements(read))
		run_statement(read, statement, snapshot, callback, arg);
	UnregisterSnapshot(snapshot);
	stop_reading(read, caller);
	table_read_want_all(read);
}
