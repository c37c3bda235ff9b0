/*
 * reading.c
 *	  Queries on the source of a copy, wherever it is.
 *
 * These queries can hold the caller's filter and masks, so they run under an
 * ordinary search_path.  All that we write around those is qualified.
 */
#include "postgres.h"

#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "copy/confine.h"
#include "copy/reading.h"
#include "source/remote_source.h"

typedef struct Trial
{
	const char *what;
	const char *hint;
} Trial;

typedef struct Opening
{
	const char *sql;
	RowSource *source;
} Opening;

/* A transfer's table, for a FROM clause.  It goes by its root's name. */
char *
reading_from(const Transfer *transfer)
{
	const Table *table = transfer->table;
	char *sql =
		relation_alone(table->qualified, table->kind, table->has_chunks);

	if (table == table->root)
		return sql;
	return psprintf("%s AS %s", sql, quote_identifier(table->root->name));
}

/*
 * The role for the functions that planning a local query runs.  A filter or
 * mask mixes in the caller's, so confine_to_authors() has to do for those.
 */
static Oid
role_for_planning(const CopyPlan *plan, const Transfer *transfer)
{
	if (plan->spec->filter != NULL || plan->spec->mask != NULL)
		return InvalidOid;
	return relation_owner(transfer->table->oid);
}

static void
open_locally(void *arg)
{
	Opening *opening = arg;

	opening->source = source_open(opening->sql);
}

/* Plan a query whose rows keep their order and may be written somewhere. */
RowSource *
reading_open(const CopyPlan *plan, const Transfer *transfer, const char *sql)
{
	Opening opening = {sql};

	if (plan->source->remote != NULL)
		return remote_source_select(plan->source, sql,
									transfer->table->qualified);
	confine_functions(role_for_planning(plan, transfer), open_locally,
					  &opening);
	return opening.source;
}

static void
explain_trial(void *arg)
{
	const Trial *trial = arg;

	if (trial->hint != NULL && geterrcode() == ERRCODE_UNDEFINED_COLUMN)
		errhint("%s", trial->hint);
	errcontext("%s", trial->what);
}

/*
 * Fail unless the source accepts a condition on the table's rows.  WHERE takes
 * no aggregate and no function that returns a set, either of which would
 * change the number of rows.  hint is for a column that does not exist.
 */
void
reading_try(const CopyPlan *plan, const Transfer *transfer,
			const char *condition, const char *what, const char *hint)
{
	Trial trial = {what, hint};
	ErrorContextCallback context = {error_context_stack, explain_trial,
									&trial};

	error_context_stack = &context;
	(void) reading_open(plan, transfer,
						psprintf("SELECT FROM %s WHERE %s",
								 reading_from(transfer), condition));
	error_context_stack = context.previous;
}

static void
plan_locally(void *statement)
{
	statement_plan(statement);
}

/* Run a query of our own on a table here, under the latest snapshot. */
void
reading_run_here(Oid table, const char *sql, RowCallback callback, void *arg)
{
	Statement *statement = statement_create(sql);
	Snapshot snapshot;

	LockRelationOid(table, AccessShareLock);
	snapshot = snapshot_take_latest();
	confine_functions(relation_owner(table), plan_locally, statement);
	(void) statement_run(statement, snapshot, callback, arg);
	UnregisterSnapshot(snapshot);
}

static void
note_row(TupleTableSlot *row, void *found)
{
	*(bool *) found = true;
}

/* Does a table here, or one below it, have a row? */
bool
reading_finds_row(Oid table)
{
	bool found = false;

	reading_run_here(table,
					 psprintf("SELECT FROM %s LIMIT 1", relation_name(table)),
					 note_row, &found);
	return found;
}

/* Run a query whose rows may come in any order, and so in parallel. */
void
reading_run(const CopyPlan *plan, const Transfer *transfer, const char *sql,
			RowCallback callback, void *arg)
{
	if (plan->source->remote != NULL)
	{
		RowSource *source = reading_open(plan, transfer, sql);

		source->read(source, plan->snapshot, callback, arg);
	}
	else
	{
		Statement *statement = statement_create(sql);

		statement->parallel = true;
		confine_functions(role_for_planning(plan, transfer), plan_locally,
						  statement);
		(void) statement_run(statement, plan->snapshot, callback, arg);
	}
}

static void
store_count(TupleTableSlot *row, void *count)
{
	bool isnull;

	*(int64 *) count = DatumGetInt64(slot_getattr(row, 1, &isnull));
}

/* The number of rows that a transfer would carry. */
int64
reading_count(const CopyPlan *plan, const Transfer *transfer)
{
	int64 count = 0;

	if (transfer->subset != NULL)
		return row_set_count(transfer->subset);
	reading_run(plan, transfer,
				psprintf("SELECT pg_catalog.count(*) FROM %s WHERE %s",
						 reading_from(transfer),
						 transfer->condition ? transfer->condition : "true"),
				store_count, &count);
	return count;
}
