/*
 * source.c
 *	  The rows of a local table, view or query, read once.
 *
 * Reading goes through the planner and the executor, so rights, views, row
 * security, partitions and foreign tables behave as in any SELECT.  The plan
 * is serial: Gather would lose the order of the rows, and parallel mode would
 * forbid their receiver to write.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/clauses.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/names.h"
#include "base/settings.h"
#include "source/source.h"

/* The column that a name matches by itself; InvalidAttrNumber if none. */
AttrNumber
source_find_column(const RowSource *source, const char *name)
{
	TupleDesc desc = source->desc;
	int added = -1;

	if (source->added != NULL)
		desc = CreateTupleDescCopy(desc);
	while ((added = bms_next_member(source->added, added)) >= 0)
		TupleDescAttr(desc, added - 1)->attisdropped = true;
	return find_column(desc, name, source->label);
}

/* Where a row is, as in 'row 5 of stg.sales' or 'line 6 of file "..."'. */
char *
source_describe_row(const RowSource *source, int64 row)
{
	char *place = source->locate_row ? source->locate_row(source, row) : NULL;

	return place ? place :
				   psprintf("row %lld of %s", (long long) row, source->label);
}

/* The same for a message that has named the source already. */
char *
source_name_row(const RowSource *source, int64 row)
{
	return source->locate_row ? source_describe_row(source, row) :
								psprintf("row %lld", (long long) row);
}

void
source_report_fault(const RowSource *source, int64 row, const text *fault)
{
	ereport(
		ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		errmsg("%s: %s", source_describe_row(source, row),
			   value_for_message(TEXTOID, PointerGetDatum(fault), false)),
		errhint(
			"Correct the file, or for CSV check \"delimiter\", \"header\" and \"footer\" in parse. With rejects and max_rejects, a load sets such rows aside."));
}

/* Point a syntax error into the source's text, not into the call. */
static void
locate_error(void *sql)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(sql);
	}
}

static void
refuse_source(const char *detail)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("source must be a table name or one read-only query"),
			errdetail_internal("%s", detail));
}

/* Parse the text of a source, which must be one SELECT. */
RawStmt *
source_parse(const char *sql)
{
	List *parsed = pg_parse_query(sql);

	if (list_length(parsed) != 1)
		refuse_source(parsed == NIL ? "It is empty." :
									  "It holds several statements.");
	if (!IsA(linitial_node(RawStmt, parsed)->stmt, SelectStmt))
		refuse_source("It is not a SELECT.");
	return linitial(parsed);
}

static PlannedStmt *
plan_query(const char *sql, bool *allows_parallel_mode)
{
	ErrorContextCallback context = {error_context_stack, locate_error,
									unconstify(char *, sql)};
	Query *query;
	PlannedStmt *plan;

	error_context_stack = &context;
	query = linitial_node(Query, pg_analyze_and_rewrite_fixedparams(
									 source_parse(sql), sql, NULL, 0, NULL));
	if (query->commandType != CMD_SELECT || query->hasModifyingCTE)
		refuse_source("It would write to a table.");

	*allows_parallel_mode = max_parallel_hazard(query) != PROPARALLEL_UNSAFE;
	plan = pg_plan_query(query, sql, 0, NULL);
	if (plan->rowMarks != NIL)
		refuse_source("It would lock rows.");
	error_context_stack = context.previous;
	return plan;
}

static void
read_local(RowSource *source, Snapshot snapshot, RowCallback callback,
		   void *arg)
{
	/* A synchronized scan may start in the middle of the table. */
	int level = settings_override("synchronize_seqscans", "off");

	source_check_snapshot(source, snapshot);
	(void) statement_run(source->statement, snapshot, callback, arg);
	settings_restore(level);
}

/*
 * Resolve and plan a source, which locks all that it reads against DDL.  Take
 * the snapshot to read it with after this.
 */
RowSource *
source_open(const char *text)
{
	RowSource *source = palloc0(sizeof(RowSource));
	List *name = text_as_qualified_name(text);
	PlannedStmt *plan;

	if (name != NIL)
	{
		source->relid = RangeVarGetRelid(makeRangeVarFromNameList(name),
										 AccessShareLock, false);
		source->label = relation_name(source->relid);
		text = psprintf("SELECT * FROM %s", source->label);
	}
	else
		source->label = "the source query";

	plan = plan_query(text, &source->allows_parallel_mode);
	source->statement = statement_create(text);
	source->statement->plans = list_make1(plan);
	source->desc = ExecCleanTypeFromTL(plan->planTree->targetlist);
	source->estimated_rows = (int64) Min(plan->planTree->plan_rows, 1e18);
	source->read = read_local;
	return source;
}

PlannedStmt *
source_plan(const RowSource *source)
{
	return linitial_node(PlannedStmt, source->statement->plans);
}

/* Check that snapshot can read every table of a local source. */
void
source_check_snapshot(const RowSource *source, Snapshot snapshot)
{
	foreach_oid(relid, source_plan(source)->relationOids)
		require_not_rewritten(relid, snapshot);
}

/*
 * A table that was truncated, rewritten or created after a snapshot was taken
 * reads as empty under it.  Only a transaction's own snapshot can be older
 * than our lock on the table.
 */
void
require_not_rewritten(Oid relid, Snapshot snapshot)
{
	Relation table;
	Relation catalog;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	bool same;

	if (!IsolationUsesXactSnapshot())
		return;

	table = relation_open(relid, AccessShareLock);
	catalog = table_open(RelationRelationId, AccessShareLock);
	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan =
		systable_beginscan(catalog, ClassOidIndexId, true, snapshot, 1, &key);
	row = systable_getnext(scan);
	if (HeapTupleIsValid(row))
		same = ((Form_pg_class) GETSTRUCT(row))->relfilenode ==
			   table->rd_rel->relfilenode;
	else
		same = !RELKIND_HAS_STORAGE(table->rd_rel->relkind);

	/* What this transaction made after the snapshot is its own doing. */
	same = same || table->rd_createSubid != InvalidSubTransactionId;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	relation_close(table, NoLock);

	if (!same)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to %s", relation_name(relid)),
			errdetail(
				"The table was created, truncated or rewritten after this transaction's snapshot was taken."),
			errhint("Retry the transaction."));
}

/* Pass on the values that are asked of a source that reads files. */
void
source_read_values(RowSource *source, const RowRequest *request,
				   SourceRowCallback callback, void *arg)
{
	bool overrides = !Array_nulls && source->has_array_nulls;
	int level = overrides ? settings_override("array_nulls", "on") : 0;

	source->read_values(source, request, callback, arg);
	if (overrides)
		settings_restore(level);
}
