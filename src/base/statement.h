/*
 * statement.h
 *	  Running generated SQL straight through the planner and executor.
 */
#ifndef STARLOAD_BASE_STATEMENT_H
#define STARLOAD_BASE_STATEMENT_H

#include "executor/execdesc.h"
#include "utils/queryenvironment.h"
#include "utils/tuplestore.h"

/* Receives a row, which is valid until it returns. */
typedef void (*RowCallback)(TupleTableSlot *row, void *arg);

typedef struct Statement
{
	const char *sql;
	Expr *filter; /* a further condition on its first table, or NULL */
	QueryEnvironment *environment;	 /* rows that sql reads by name */
	EphemeralNamedRelation attached; /* those rows, or NULL */
	bool uses_arrays;		  /* are they passed as parameters instead? */
	ParamListInfo parameters; /* for $1 and so on, or NULL */
	bool generic;			  /* must the plan suit any values of those? */
	bool parallel;			  /* may the plan use workers? */
	bool any_schema;		  /* resolve names without checking USAGE */
	List *plans;			  /* PlannedStmt; rules can add some */
	QueryDesc *running;		  /* while it runs, and after an error */
} Statement;

extern Statement *statement_create(const char *sql);
extern void statement_attach(Statement *statement, const char *name,
							 Tuplestorestate *rows, TupleDesc desc,
							 int64 count);
extern void statement_plan(Statement *statement);
extern uint64 statement_run(Statement *statement, Snapshot snapshot,
							RowCallback callback, void *arg);
extern uint64 statement_write(Statement *statement);
extern void statement_start(Statement *statement, PlannedStmt *plan,
							Snapshot snapshot, DestReceiver *receiver);
extern uint64 statement_end(Statement *statement);
extern Snapshot snapshot_take(void);
extern Snapshot snapshot_take_latest(void);

#endif /* STARLOAD_BASE_STATEMENT_H */
