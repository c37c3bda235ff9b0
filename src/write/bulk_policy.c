/*
 * bulk_policy.c
 *	  Deciding whether rows may be written in bulk.
 *
 * The bulk writer holds rows back, fires no trigger, and may fill indexes
 * late; a bulk UPDATE only does the last.  Each is allowed only where nothing
 * could tell the difference.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/settings.h"
#include "fkey/key_check.h"
#include "write/bulk_policy.h"

/* For fewer rows, setting up costs more than it saves. */
#define MIN_BULK_ROWS 10

/* The same for an UPDATE, whose rows each take longer. */
#define MIN_BULK_UPDATES 500

/* Rows for each empty table, below which an index build costs more. */
#define MIN_ROWS_TO_DEFER 2000

typedef struct Survey
{
	const WriterSpec *spec;
	List *keys; /* OIDs of the target's foreign keys that have triggers */
	List *empty_tables;
	List *new_tables; /* those of them that nobody else can see yet */
	bool has_rows;
} Survey;

static bool
is_volatile_user_function(Oid function, void *context)
{
	return function >= FirstNormalObjectId &&
		   func_volatile(function) == PROVOLATILE_VOLATILE;
}

/* Such a function sees the rows that the statement has written so far. */
static bool
could_read_target(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return check_functions_in_node(node, is_volatile_user_function, NULL) ||
		   expression_tree_walker(node, could_read_target, NULL);
}

static bool
checks_could_read_target(Relation table)
{
	const TupleConstr *constraints = RelationGetDescr(table)->constr;

	for (int i = 0; constraints != NULL && i < constraints->num_check; i++)
		if (could_read_target(stringToNode(constraints->check[i].ccbin), NULL))
			return true;
	return false;
}

/* Note the key that a trigger checks; false if it is not the target's own. */
static bool
note_foreign_key(Survey *survey, const Trigger *trigger)
{
	ForeignKey *key;

	if (RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_FK ||
		trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN)
		return false;

	key = foreign_key_read(trigger->tgconstraint);
	while (key->child != survey->spec->relid && OidIsValid(key->derived_from))
		key = foreign_key_read(key->derived_from);
	survey->keys = list_append_unique_oid(survey->keys, key->oid);
	return key->child == survey->spec->relid;
}

static void
note_emptiness(Survey *survey, Relation table)
{
	if (RelationGetNumberOfBlocks(table) > 0)
		survey->has_rows = true;
	else
	{
		survey->empty_tables =
			lappend_oid(survey->empty_tables, RelationGetRelid(table));
		if (table->rd_createSubid != InvalidSubTransactionId)
			survey->new_tables =
				lappend_oid(survey->new_tables, RelationGetRelid(table));
	}
}

static bool
table_allows_bulk(Survey *survey, Relation table)
{
	const TriggerDesc *triggers = table->trigdesc;

	if (table->rd_rel->relkind == RELKIND_RELATION)
	{
		if (table->rd_tableam != GetHeapamTableAmRoutine())
			return false;
		if (survey->spec->expected_rows >= MIN_ROWS_TO_DEFER)
			note_emptiness(survey, table);
	}
	else if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return false;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (TRIGGER_FOR_INSERT(triggers->triggers[i].tgtype) &&
			triggers->triggers[i].tgenabled != TRIGGER_DISABLED &&
			!note_foreign_key(survey, &triggers->triggers[i]))
			return false;
	return !checks_could_read_target(table);
}

static bool
tables_allow_bulk(Survey *survey)
{
	Oid relid = survey->spec->relid;
	List *members = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ?
						find_all_inheritors(relid, RowExclusiveLock, NULL) :
						list_make1_oid(relid);
	bool allowed = true;

	for (int i = 0; allowed && i < list_length(members); i++)
	{
		Relation table =
			table_open(list_nth_oid(members, i), RowExclusiveLock);

		allowed = table_allows_bulk(survey, table);
		table_close(table, NoLock);
	}
	return allowed;
}

/*
 * Did rules and row security leave the INSERT a plain one?  Citus and
 * TimescaleDB put nodes of their own in the plan, so this finds them too.
 */
static bool
plan_allows_bulk(const WriterSpec *spec, const Statement *insert)
{
	Relation table = table_open(spec->relid, NoLock);
	bool has_rules = table->rd_rules != NULL;
	Plan *plan;

	table_close(table, NoLock);
	if (has_rules)
		return false;

	plan = linitial_node(PlannedStmt, insert->plans)->planTree;
	return IsA(plan, ModifyTable) &&
		   ((ModifyTable *) plan)->withCheckOptionLists == NIL &&
		   IsA(outerPlan(plan), NamedTuplestoreScan) &&
		   !could_read_target((Node *) outerPlan(plan)->targetlist, NULL);
}

/* How to write in bulk, or NULL to run the planned INSERT as it is. */
BulkPolicy *
bulk_policy(const WriterSpec *spec, const Statement *insert)
{
	BulkPolicy *policy = palloc0(sizeof(BulkPolicy));
	Survey survey = {.spec = spec};
	List *empty;
	ListCell *cell;

	if (!starload_bulk ||
		(!spec->prefer_bulk && spec->expected_rows > 0 &&
		 spec->expected_rows < MIN_BULK_ROWS) ||
		SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA ||
		!plan_allows_bulk(spec, insert) || !tables_allow_bulk(&survey))
		return NULL;

	foreach(cell, survey.keys)
	{
		ForeignKey *key = foreign_key_read(lfirst_oid(cell));

		if (list_member_oid(spec->proven_keys, key->oid))
			continue;
		if (key->deferrable || !key_check_supports(key))
			return NULL;
		policy->foreign_keys = lappend(policy->foreign_keys, key);
	}
	/* Locking one empty partition would block readers of all the others. */
	empty = survey.has_rows ? survey.new_tables : survey.empty_tables;
	if (spec->expected_rows >=
			(int64) MIN_ROWS_TO_DEFER * list_length(empty) &&
		!IsInParallelMode())
		policy->index_later = empty;
	return policy;
}

static bool
has_own_update_trigger(const TriggerDesc *triggers)
{
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];

		if (TRIGGER_FOR_UPDATE(trigger->tgtype) &&
			trigger->tgenabled != TRIGGER_DISABLED &&
			RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_NONE)
			return true;
	}
	return false;
}

/* May so many rows of a table be updated by bulk_update_run()? */
bool
bulk_suits_update(Relation table, int64 rows)
{
	return starload_bulk && rows >= MIN_BULK_UPDATES &&
		   table->rd_tableam == GetHeapamTableAmRoutine() &&
		   !table->rd_rel->relhassubclass && !table->rd_rel->relrowsecurity &&
		   table->rd_rules == NULL &&
		   !has_own_update_trigger(table->trigdesc) &&
		   !checks_could_read_target(table) &&
		   RelationGetIndexList(table) != NIL;
}
