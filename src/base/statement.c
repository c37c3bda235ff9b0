/*
 * statement.c
 *	  Running generated SQL straight through the planner and executor.
 *
 * SPI can stream rows to a receiver or use a given snapshot, but not both at
 * once, and it hides the executor's state, which the writers need.  This runs
 * SELECT, INSERT, UPDATE and DELETE; command.c runs utility commands.
 *
 * Names resolve under the caller's search_path, so that triggers and defaults
 * behave as usual.  Generated text must qualify every name and operator.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "commands/async.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "rewrite/rewriteManip.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/array_rows.h"
#include "base/compat.h"
#include "base/datum.h"
#include "base/plain_heap.h"
#include "base/settings.h"
#include "base/statement.h"

/* Rows that are passed as arrays are written this many bytes at a time. */
#define ARRAY_WRITE_BYTES ((Size) 32 * 1024 * 1024)

typedef struct CallbackReceiver
{
	DestReceiver base;
	RowCallback callback;
	void *arg;
	MemoryContext context; /* the caller's */
} CallbackReceiver;

/*
 * A Datum narrower than a word may have any bits above its value, and those
 * that TimescaleDB decompresses do.  Give them the form that a heap tuple's
 * have, so that callers can compare and hash them as words.
 */
static void
normalize_words(TupleTableSlot *slot)
{
	for (int i = 0; i < slot->tts_nvalid; i++)
	{
		Form_pg_attribute column = TupleDescAttr(slot->tts_tupleDescriptor, i);

		if (column->attbyval)
			slot->tts_values[i] =
				(Datum) datum_word(slot->tts_values[i], column->attlen);
	}
}

static bool
receive_row(TupleTableSlot *slot, DestReceiver *self)
{
	CallbackReceiver *receiver = (CallbackReceiver *) self;
	MemoryContext previous = MemoryContextSwitchTo(receiver->context);

	if (TTS_IS_VIRTUAL(slot))
		normalize_words(slot);
	receiver->callback(slot, receiver->arg);
	MemoryContextSwitchTo(previous);
	return true;
}

/* A receiver that passes each row to callback, in this memory context. */
static DestReceiver *
receiver_for_callback(RowCallback callback, void *arg)
{
	CallbackReceiver *receiver = palloc(sizeof(CallbackReceiver));

	*receiver = (CallbackReceiver){*None_Receiver, callback, arg,
								   CurrentMemoryContext};
	receiver->base.receiveSlot = receive_row;
	return &receiver->base;
}

Statement *
statement_create(const char *sql)
{
	Statement *statement = palloc0(sizeof(Statement));

	statement->sql = sql;
	statement->environment = create_queryEnv();
	return statement;
}

/*
 * Let the statement read rows as a table of this name; count is an estimate.
 * It must have no other attached rows, no parameters and no WITH clause.  A
 * statement that writes may be run on one part of the rows after another.
 */
void
statement_attach(Statement *statement, const char *name, Tuplestorestate *rows,
				 TupleDesc desc, int64 count)
{
	EphemeralNamedRelation table = palloc0(sizeof(*table));

	Assert(statement->attached == NULL && statement->parameters == NULL);
	statement->attached = table;
	table->md.name = pstrdup(name);
	table->md.tupdesc = desc;
	table->md.enrtype = ENR_NAMED_TUPLESTORE;
	table->md.enrtuples = (double) count;
	table->reldata = rows;
	register_ENR(statement->environment, table);
}

static Oid *
parameter_types(const Statement *statement, int *count)
{
	Oid *types;

	*count = statement->parameters ? statement->parameters->numParams : 0;
	types = palloc(sizeof(Oid) * *count);
	for (int i = 0; i < *count; i++)
		types[i] = statement->parameters->params[i].ptype;
	return types;
}

static Query *
analyze(const Statement *statement)
{
	RawStmt *parsed = linitial_node(RawStmt, pg_parse_query(statement->sql));
	int count;
	Oid *types = parameter_types(statement, &count);
	Oid user;
	int context;
	Query *query;

	/*
	 * Rights on tables are checked later, by the executor.  But reading a
	 * literal can run a domain's check now, so with any_schema a user's
	 * expression must come as the filter, and never as text.
	 */
	GetUserIdAndSecContext(&user, &context);
	if (statement->any_schema)
		SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID,
							   context | SECURITY_LOCAL_USERID_CHANGE);
	query = parse_analyze_fixedparams(parsed, statement->sql, types, count,
									  statement->environment);
	SetUserIdAndSecContext(user, context);
	AddQual(query, (Node *) statement->filter);
	return query;
}

static bool
names_taken_over_table(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return ((RangeTblEntry *) node)->rtekind == RTE_RELATION &&
			   table_is_taken_over(((RangeTblEntry *) node)->relid);
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, names_taken_over_table, NULL,
								 QTW_EXAMINE_RTES_BEFORE);
	return expression_tree_walker(node, names_taken_over_table, NULL);
}

/* Switch to arrays if the statement may not be able to read a tuplestore. */
static void
choose_how_to_pass_rows(Statement *statement)
{
	if (statement->attached == NULL || statement->uses_arrays ||
		!names_taken_over_table((Node *) analyze(statement), NULL))
		return;
	statement->uses_arrays = true;
	statement->sql = psprintf("%s %s", array_rows_clause(statement->attached),
							  statement->sql);
}

/* Earlier statements may have left the tuplestore on their read pointers. */
static void
rewind_attached_rows(const Statement *statement)
{
	tuplestore_select_read_pointer(statement->attached->reldata, 0);
	tuplestore_rescan(statement->attached->reldata);
}

static void
make_plans(Statement *statement)
{
	List *queries = pg_rewrite_query(analyze(statement));

	statement->plans =
		pg_plan_queries(queries, statement->sql,
						statement->parallel ? CURSOR_OPT_PARALLEL_OK : 0,
						statement->generic ? NULL : statement->parameters);

	foreach_node(PlannedStmt, plan, statement->plans)
	{
		/* These plans move rows and compute next to nothing. */
		plan->jitFlags = PGJIT_NONE;
	}
}

/* Plan now rather than on the first run, under the current settings. */
void
statement_plan(Statement *statement)
{
	choose_how_to_pass_rows(statement);
	if (statement->uses_arrays)
	{
		bool more;

		rewind_attached_rows(statement);
		statement->parameters =
			array_rows_read(statement->attached, SIZE_MAX, &more);
	}
	make_plans(statement);
}

/* Start the executor on one plan, which checks the caller's rights. */
void
statement_start(Statement *statement, PlannedStmt *plan, Snapshot snapshot,
				DestReceiver *receiver)
{
	PushCopiedSnapshot(snapshot);
	statement->running = CreateQueryDesc(
		plan, statement->sql, GetActiveSnapshot(), InvalidSnapshot, receiver,
		statement->parameters, statement->environment, 0);
	/*
	 * The executor refuses to run a write in parallel mode.  The leader may
	 * still insert rows by hand, with the state that this sets up.
	 */
	ExecutorStart(statement->running,
				  IsInParallelMode() && plan->commandType == CMD_INSERT ?
					  EXEC_FLAG_EXPLAIN_ONLY :
					  0);
}

/* Fire the AFTER triggers and shut down.  Returns the rows processed. */
uint64
statement_end(Statement *statement)
{
	QueryDesc *query = statement->running;
	uint64 processed = query->estate->es_processed;

	statement->running = NULL;
	if (!(query->estate->es_top_eflags & EXEC_FLAG_EXPLAIN_ONLY))
		ExecutorFinish(query);
	ExecutorEnd(query);
	FreeQueryDesc(query);
	PopActiveSnapshot();
	return processed;
}

/*
 * Run a query under snapshot, passing each row to callback in the caller's
 * memory context.  Returns the number of rows; callback may be NULL.
 */
uint64
statement_run(Statement *statement, Snapshot snapshot, RowCallback callback,
			  void *arg)
{
	if (statement->plans == NIL)
		statement_plan(statement);

	statement_start(
		statement, linitial_node(PlannedStmt, statement->plans), snapshot,
		callback ? receiver_for_callback(callback, arg) : None_Receiver);
	compat_executor_run(statement->running);
	return statement_end(statement);
}

static uint64
run_write_plans(Statement *statement)
{
	uint64 written = 0;

	foreach_node(PlannedStmt, plan, statement->plans)
	{
		Snapshot snapshot = snapshot_take();
		uint64 processed;

		if (plan->commandType == CMD_UTILITY)
		{
			/* NOTIFY is the only utility command that a rule can hold. */
			NotifyStmt *notify = castNode(NotifyStmt, plan->utilityStmt);

			Async_Notify(notify->conditionname, notify->payload);
		}
		else
		{
			int level = 0;

			statement_start(statement, plan, snapshot, None_Receiver);
			/* A plan that opens no table here may send its rows on as text. */
			if (statement->uses_arrays &&
				statement->running->estate->es_opened_result_relations == NIL)
				level = settings_print_exactly();
			compat_executor_run(statement->running);
			if (level > 0)
				settings_restore(level);
			processed = statement_end(statement);
			if (plan->canSetTag)
				written = processed;
		}
		UnregisterSnapshot(snapshot);
	}
	CommandCounterIncrement();
	return written;
}

/* An array holds at most 1 GB, and the planner makes copies of it. */
static uint64
write_arrays_in_parts(const Statement *statement)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload array write", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	uint64 written = 0;
	bool more = true;

	rewind_attached_rows(statement);
	while (more)
	{
		Statement part = *statement;

		part.parameters =
			array_rows_read(part.attached, ARRAY_WRITE_BYTES, &more);
		make_plans(&part);
		written += run_write_plans(&part);
		MemoryContextReset(context);
	}
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return written;
}

/*
 * Run an INSERT, UPDATE or DELETE as the transaction's next command.  Returns
 * the number of rows that it wrote.
 */
uint64
statement_write(Statement *statement)
{
	if (statement->plans == NIL)
		choose_how_to_pass_rows(statement);
	if (statement->uses_arrays)
		return write_arrays_in_parts(statement);
	if (statement->plans == NIL)
		make_plans(statement);
	return run_write_plans(statement);
}

/*
 * The snapshot that a new statement would get, seeing this transaction's work
 * so far.  Release it with UnregisterSnapshot().
 */
Snapshot
snapshot_take(void)
{
	if (IsInParallelMode())
		return RegisterSnapshot(GetActiveSnapshot());
	CommandCounterIncrement();
	return RegisterSnapshot(GetTransactionSnapshot());
}

/*
 * Likewise, but seeing all that has committed, at any isolation level.  A
 * parallel operation has only the snapshot that it began with.
 */
Snapshot
snapshot_take_latest(void)
{
	if (IsInParallelMode())
		return RegisterSnapshot(GetActiveSnapshot());
	CommandCounterIncrement();
	return RegisterSnapshot(GetLatestSnapshot());
}
