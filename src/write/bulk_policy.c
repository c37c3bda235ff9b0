/*
 * bulk_policy.c
 *	  Deciding whether rows may be written in bulk.
 *
 * The bulk writer holds rows back, fires only the user's AFTER triggers, and
 * may fill indexes late.  That is allowed only if a survey of the target and
 * the partitions that the rows may go to finds nothing that could tell the
 * difference.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "partitioning/partdesc.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/locks.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/settings.h"
#include "base/user_code.h"
#include "fkey/key_check.h"
#include "write/after_triggers.h"
#include "write/bulk_policy.h"

/* For fewer rows, setting up costs more than it saves. */
#define MIN_BULK_ROWS 10

/* With fewer rows in each empty table, inserting beats an index build. */
#define MIN_ROWS_TO_DEFER 2000

/*
 * Can each insert trigger of this table be queued, unless it checks a foreign
 * key of the target?  Sets *keys to the sorted OIDs of those keys, and *fires
 * if there is a trigger to queue.
 */
static bool
triggers_allow_bulk(Relation table, Oid target, List **keys, bool *fires)
{
	const TriggerDesc *triggers = table->trigdesc;

	*keys = NIL;
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
	{
		const Trigger *trigger = &triggers->triggers[i];
		ForeignKey *key;

		if (!TRIGGER_FOR_INSERT(trigger->tgtype) ||
			trigger->tgenabled == TRIGGER_DISABLED)
			continue;
		if (RI_FKey_trigger_type(trigger->tgfoid) != RI_TRIGGER_FK)
		{
			if (IsInParallelMode() || !trigger_can_be_queued(trigger))
				return false;
			*fires = true;
			continue;
		}
		if (trigger->tgenabled != TRIGGER_FIRES_ON_ORIGIN)
			return false;

		key = foreign_key_read(trigger->tgconstraint);
		while (key->child != target && OidIsValid(key->derived_from))
			key = foreign_key_read(key->derived_from);
		if (key->child != target)
			return false;
		*keys = list_append_unique_oid(*keys, key->oid);
	}
	list_sort(*keys, list_oid_cmp);
	return true;
}

static bool
table_allows_bulk(Relation table, Oid target, List **keys, bool *fires)
{
	List *expressions = insert_expressions(table);

	/* Whether rows reach a half-detached partition depends on the snapshot. */
	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ?
			RelationGetPartitionDesc(table, false)->detached_exist ||
				table_is_taken_over(RelationGetRelid(table)) :
			!table_is_plain_heap(table))
		return false;

	foreach_oid(index_oid, RelationGetIndexList(table))
		expressions = list_concat(expressions, index_expressions(index_oid));
	return user_code_in(expressions) != USER_CODE_VOLATILE &&
		   triggers_allow_bulk(table, target, keys, fires);
}

/* The target, and the partitions that the rows' condition leaves. */
static List *
tables_to_survey(const WriterSpec *spec)
{
	Statement *query;
	List *members = list_make1_oid(spec->relid);

	if (get_rel_relkind(spec->relid) != RELKIND_PARTITIONED_TABLE)
		return members;
	if (spec->condition == NULL)
		return find_all_inheritors(spec->relid, RowExclusiveLock, NULL);

	query = statement_create(psprintf("SELECT FROM %s t WHERE %s",
									  relation_name(spec->relid),
									  spec->condition));
	query->any_schema = true;
	statement_plan(query);
	foreach_node(RangeTblEntry, entry,
				 linitial_node(PlannedStmt, query->plans)->rtable)
		if (entry->rtekind == RTE_RELATION &&
			get_rel_relispartition(entry->relid) &&
			list_member_oid(get_partition_ancestors(entry->relid),
							spec->relid))
			members = lappend_oid(members, entry->relid);
	return members;
}

/* Every row gets the same checks, so all leaves must enforce the same keys. */
static bool
survey_tables(BulkPolicy *policy, List *members)
{
	bool allowed = true;

	for (int i = 0; allowed && i < list_length(members); i++)
	{
		Relation table =
			table_open(list_nth_oid(members, i), RowExclusiveLock);
		List *keys;

		allowed = table_allows_bulk(table, policy->target, &keys,
									&policy->fires_triggers);
		if (allowed && table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		{
			allowed =
				policy->leaves == NIL || equal(keys, policy->trigger_keys);
			policy->trigger_keys = keys;
			policy->leaves =
				lappend_oid(policy->leaves, RelationGetRelid(table));
		}
		table_close(table, NoLock);
	}
	return allowed && policy->leaves != NIL;
}

/* Did rules, row security and other extensions leave the INSERT as it was? */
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
		   user_code_in(outerPlan(plan)->targetlist) != USER_CODE_VOLATILE;
}

/*
 * Locking one empty partition would block the readers of all the others.  So
 * unless the leaves are a whole table and all empty, only those qualify that
 * this transaction has to itself already.
 */
static List *
leaves_to_index_later(const BulkPolicy *policy, const WriterSpec *spec)
{
	int64 rows = spec->expected_rows;
	List *empty = NIL;
	List *held = NIL;

	if (rows < MIN_ROWS_TO_DEFER || IsInParallelMode() ||
		policy->fires_triggers)
		return NIL;
	foreach_oid(leaf, policy->leaves)
	{
		Relation table = table_open(leaf, NoLock);

		if (RelationGetNumberOfBlocks(table) == 0)
		{
			empty = lappend_oid(empty, leaf);
			if (CheckRelationLockedByMe(table, AccessExclusiveLock, false))
				held = lappend_oid(held, leaf);
		}
		table_close(table, NoLock);
	}
	if (spec->condition != NULL || get_rel_relispartition(spec->relid) ||
		list_length(empty) < list_length(policy->leaves))
		empty = held;
	return rows / MIN_ROWS_TO_DEFER >= list_length(empty) ? empty : NIL;
}

static bool
rows_supply_key(const WriterSpec *spec, const ForeignKey *key)
{
	for (int i = 0; i < key->ncolumns; i++)
		if (!list_member_int(spec->columns, key->child_columns[i]))
			return false;
	return true;
}

/*
 * A missing parent is not yet an error if the key can be deferred, or if a
 * trigger could add the parent or remove the row.  Only PostgreSQL's trigger
 * for the key can then decide, so such a key is checked before any row is
 * written, while the plain back end can still take over.
 */
static bool
plan_key_check(BulkPolicy *policy, const WriterSpec *spec, ForeignKey *key)
{
	if (!key_check_supports(key))
		return false;

	/* TimescaleDB lets only the key's trigger lock a compressed row. */
	if (table_is_taken_over(key->parent) && !table_is_held_still(key->parent))
		return false;

	if (!key->deferrable && !policy->fires_triggers)
		policy->foreign_keys = lappend(policy->foreign_keys, key);
	else if (rows_supply_key(spec, key))
		policy->keys_first = lappend(policy->keys_first, key);
	else
		return false;
	return true;
}

/* How to write in bulk, or NULL to run the planned INSERT as it is. */
BulkPolicy *
bulk_policy(const WriterSpec *spec, const Statement *insert)
{
	BulkPolicy *policy = palloc0(sizeof(BulkPolicy));

	policy->target = spec->relid;
	if (!starload_bulk || spec->feed_is_volatile ||
		(!spec->prefer_bulk && spec->expected_rows > 0 &&
		 spec->expected_rows < MIN_BULK_ROWS) ||
		SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA ||
		!plan_allows_bulk(spec, insert) ||
		!survey_tables(policy, tables_to_survey(spec)))
		return NULL;

	foreach_oid(oid,
				list_difference_oid(policy->trigger_keys, spec->proven_keys))
		if (!plan_key_check(policy, spec, foreign_key_read(oid)))
			return NULL;
	policy->index_later = leaves_to_index_later(policy, spec);
	return policy;
}

/*
 * ATTACH PARTITION does not wait for inserts, so a row can be routed to a leaf
 * that was not surveyed.  By then it is too late to choose the plain back end.
 */
void
bulk_policy_require_leaf(const BulkPolicy *policy, Relation leaf)
{
	List *keys;
	bool fires = policy->fires_triggers;

	if (!list_member_oid(policy->leaves, RelationGetRelid(leaf)) &&
		!(table_allows_bulk(leaf, policy->target, &keys, &fires) &&
		  fires == policy->fires_triggers &&
		  equal(keys, policy->trigger_keys)))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("partition %s was attached while %s was being written",
					   relation_name(RelationGetRelid(leaf)),
					   relation_name(policy->target)),
				errhint("Run the call again."));
}
