/*
 * table_read.c
 *	  Reading the rows of a target or parent that have the wanted keys.
 *
 * The cost of a load should follow its own size, not the table's.  While the
 * wanted keys are few next to the table, they are collected and joined to it
 * in SQL, and the planner uses an index if there is one.  When they become
 * many, the whole table is read instead.  The reader may so get more rows than
 * it asked for, but never fewer, and none twice.
 *
 * Unless the reader has a snapshot, rows are read under the latest: the
 * transaction's own may miss a committed row, and a key would be given twice.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "base/types.h"
#include "join/table_read.h"
#include "scan/scan_plan.h"

/* A table this small is read sooner than a join is planned. */
#define SMALL_TABLE_ROWS 1000
#define SMALL_PARTITION_ROWS 200

/* Each combination of null parts takes a query of its own. */
#define MAX_NULL_PATTERNS 8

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

/* A column of the table "t", in SQL. */
char *
column_reference(Oid relid, AttrNumber column)
{
	return psprintf("t.%s",
					quote_identifier(get_attname(relid, column, false)));
}

static const JoinedColumn *
joined_column(const TableReadSpec *spec, int column)
{
	return column < FIRST_JOINED_COLUMN ?
			   NULL :
			   list_nth(spec->joined, column - FIRST_JOINED_COLUMN);
}

static const char *
column_sql(const TableReadSpec *spec, int column)
{
	const JoinedColumn *joined = joined_column(spec, column);

	return joined ? joined->sql :
					column_reference(spec->relid, (AttrNumber) column);
}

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
make_statement(const TableRead *read, const char *join)
{
	const TableReadSpec *spec = &read->spec;
	char *table = relation_name(spec->relid);
	StringInfoData columns;
	StringInfoData sql;
	Statement *statement;

	initStringInfo(&columns);
	foreach_int(column, spec->columns)
		append_item(&columns, "%s", column_sql(spec, column));
	if (spec->only)
		table = local_relation_alone(spec->relid);

	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT %s FROM %s t%s%s WHERE %s", columns.data,
					 table, spec->joins ? spec->joins : "", join,
					 spec->condition ? spec->condition : "true");
	if (spec->order_by != NULL)
		appendStringInfo(&sql, " ORDER BY %s", spec->order_by);
	if (spec->lock_rows)
		appendStringInfoString(&sql, " FOR KEY SHARE OF t");
	statement = statement_create(sql.data);
	statement->any_schema = spec->as_owner;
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

static bool
is_small(const TableRead *read)
{
	int partitions =
		list_length(linitial_node(PlannedStmt, read->whole->plans)->rtable) -
		1;

	return read->table_rows <=
		   SMALL_TABLE_ROWS + (int64) SMALL_PARTITION_ROWS * partitions;
}

TableRead *
table_read_create(const TableReadSpec *spec)
{
	TableRead *read = palloc0(sizeof(TableRead));
	Relation table = relation_open(spec->relid, AccessShareLock);
	Caller caller;
	ListCell *cell;

	read->spec = *spec;
	read->context = CurrentMemoryContext;
	foreach(cell, spec->columns)
	{
		AttrNumber column = (AttrNumber) lfirst_int(cell);

		const JoinedColumn *joined = joined_column(spec, column);

		if (joined != NULL)
			(void) layout_add(&read->layout, joined->type.type,
							  joined->type.typmod, joined->type.collation);
		else if (column > 0)
			(void) layout_add_attribute(
				&read->layout,
				TupleDescAttr(RelationGetDescr(table), column - 1));
		else
			(void) layout_add(&read->layout,
							  SystemAttributeDefinition(column)->atttypid, -1,
							  InvalidOid);
	}
	relation_close(table, NoLock);

	read->key_columns = palloc(sizeof(int) * spec->nkeys);
	for (int i = 0; i < spec->nkeys; i++)
		read->key_columns[i] = i;

	caller = become_reader(read);
	read->whole = make_statement(read, "");
	plan_read(read, read->whole);
	stop_reading(read, caller);
	read->table_rows = (int64) linitial_node(PlannedStmt, read->whole->plans)
						   ->planTree->plan_rows;

	/* Only the rows that are needed may be locked. */
	read->selective = spec->lock_rows || (!spec->all_rows && !is_small(read));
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
}

/* About how many rows a scan reads in the time of one index probe. */
static int
rows_per_probe(const TableRead *read)
{
	if (read->spec.order_by != NULL)
		return 4;
	return read->skims ? 48 : 16;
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

	if (!read->spec.lock_rows &&
		(read->nwanted > read->table_rows / rows_per_probe(read) ||
		 list_length(read->null_patterns) > MAX_NULL_PATTERNS))
		table_read_want_all(read);
}

/* A domain is cast to its base type, as anyenum and its like take no domain.
 */
static void
append_equality(StringInfo sql, const char *column, const char *wanted,
				Oid type)
{
	Oid base = getBaseType(type);

	if (type != base)
		column = psprintf("%s::%s", column,
						  format_type_extended(base, -1,
											   FORMAT_TYPE_TYPEMOD_GIVEN |
												   FORMAT_TYPE_FORCE_QUALIFY));
	if (type_is_integer(base))
		appendStringInfo(sql, "%s OPERATOR(pg_catalog.=) %s", column, wanted);
	else
		generate_operator_clause(
			sql, column, base,
			lookup_type_cache(base, TYPECACHE_EQ_OPR)->eq_opr, wanted, base);
}

/* Is this a text column whose equal values have the same bytes? */
static bool
is_equal_by_bytes(const RowColumn *column)
{
	return type_is_text(column->type) &&
		   get_collation_isdeterministic(column->collation);
}

/* IS NOT DISTINCT FROM uses no index, so nulls are asked for by pattern. */
static void
append_match(StringInfo sql, const TableRead *read, int part, bool is_null)
{
	const RowColumn *type = &read->layout.columns[part];
	const char *column =
		column_sql(&read->spec, list_nth_int(read->spec.columns, part));
	char *wanted = psprintf("w.c%d", part);

	if (is_null)
		appendStringInfo(
			sql,
			"%s IS NOT DISTINCT FROM NULL AND %s IS NOT DISTINCT FROM NULL",
			column, wanted);
	else
		append_equality(sql, column, wanted, type->type);
}

/*
 * DISTINCT sorts the keys, so that index probes that follow each other share
 * pages.  Text is sorted by its bytes, which is quick and close enough.
 */
static Statement *
select_wanted(const TableRead *read, uint32 null_pattern)
{
	StringInfo keys = makeStringInfo();
	StringInfo matches = makeStringInfo();
	Statement *statement;

	for (int i = 0; i < read->spec.nkeys; i++)
	{
		append_item(keys, "c%d%s", i,
					is_equal_by_bytes(&read->layout.columns[i]) ?
						" COLLATE pg_catalog.\"C\"" :
						"");
		appendStringInfoString(matches, i > 0 ? " AND " : "");
		append_match(matches, read, i, null_pattern >> i & 1);
	}

	statement = make_statement(
		read, psprintf(" JOIN (SELECT DISTINCT ON (%s) * FROM wanted) w ON %s",
					   keys->data, matches->data));
	statement_attach(statement, "wanted", read->wanted, read->wanted_desc,
					 read->nwanted);
	plan_read(read, statement);
	return statement;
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
run_statement(const TableRead *read, Statement *statement,
			  BatchCallback callback, void *arg)
{
	Receiver receiver = {&read->layout, callback, arg,
						 .digest = read->spec.snapshot == NULL &&
								   IsolationUsesXactSnapshot() &&
								   !IsInParallelMode()};
	Snapshot snapshot = read->spec.snapshot ?
							RegisterSnapshot(read->spec.snapshot) :
							snapshot_take_latest();

	query_batches(statement, snapshot, &read->layout, receive_rows, &receiver);
	UnregisterSnapshot(snapshot);

	if (receiver.digest)
		compare_snapshots(read, statement, receiver.versions);
}

static Cost
cost_of(const Statement *statement)
{
	return linitial_node(PlannedStmt, statement->plans)->planTree->total_cost;
}

/* Without a suitable index, a join would only be a slower way to read all. */
static List *
choose_statements(const TableRead *read)
{
	List *statements = NIL;
	Cost cost = 0;
	ListCell *cell;

	if (!read->selective)
		return list_make1(read->whole);
	foreach(cell, read->null_patterns)
	{
		statements =
			lappend(statements, select_wanted(read, lfirst_int(cell)));
		cost += cost_of(llast(statements));
	}
	if (read->skims && cost > cost_of(read->whole) && !read->spec.lock_rows &&
		read->spec.order_by == NULL)
		return list_make1(read->whole);
	return statements;
}

/* Pass the rows to callback, in read->layout.  This can be done once. */
void
table_read_run(TableRead *read, BatchCallback callback, void *arg)
{
	Caller caller = become_reader(read);

	foreach_ptr(Statement, statement, choose_statements(read))
		run_statement(read, statement, callback, arg);
	stop_reading(read, caller);
	table_read_want_all(read);
}
