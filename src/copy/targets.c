/*
 * targets.c
 *	  Finding, checking and dropping the tables that a copy would replace.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "copy/safety.h"
#include "copy/targets.h"
#include "schema/catalog.h"

#define MAX_LISTED_DEPENDENTS 100

/*
 * What would be lost or broken if the tables went: objects that depend on
 * them or their parts, those of their parts that a copy does not create, and
 * other tables that count their rows as their own.
 */
static const char dependents_query[] =
	"WITH RECURSIVE doomed (classid, objid) AS ("
	"  SELECT 'pg_class'::regclass::oid, unnest($1)"
	"  UNION SELECT d.classid, d.objid FROM doomed JOIN pg_depend d"
	"   ON (d.refclassid, d.refobjid) = (doomed.classid, doomed.objid)"
	"   WHERE d.deptype <> 'n')"
	" SELECT pg_describe_object(coalesce(whole.refclassid, d.classid),"
	"    coalesce(whole.refobjid, d.objid), d.objsubid) || ' depends on ' ||"
	"    pg_describe_object(d.refclassid, d.refobjid, 0)"
	"  FROM doomed JOIN pg_depend d"
	"   ON (d.refclassid, d.refobjid) = (doomed.classid, doomed.objid)"
	"  LEFT JOIN pg_depend whole ON whole.deptype = 'i'"
	"   AND (whole.classid, whole.objid) = (d.classid, d.objid)"
	"  WHERE d.deptype = 'n' AND NOT EXISTS (SELECT FROM doomed other"
	"   WHERE (other.classid, other.objid) = (d.classid, d.objid))"
	" UNION SELECT pg_describe_object(classid, objid, 0) || ' would be lost'"
	"  FROM doomed WHERE classid = ANY ("
	"    '{pg_policy, pg_publication_rel, pg_rewrite}'::regclass[])"
	"   OR classid = 'pg_trigger'::regclass AND (SELECT NOT tgisinternal"
	"    AND tgparentid = 0 FROM pg_trigger WHERE oid = objid)"
	" UNION SELECT format('table %s has the rows of table %s',"
	"    inhparent::regclass, inhrelid::regclass)"
	"  FROM pg_inherits WHERE inhrelid = ANY ($1) AND inhparent <> ALL ($1)"
	" ORDER BY 1";

/* The relation that has a table's name in the target schema, if any. */
Oid
target_of(const CopyPlan *plan, const Table *table)
{
	char *schema = pstrdup(plan_target_schema(plan, table));

	return RangeVarGetRelid(makeRangeVar(schema, table->name, -1), NoLock,
							true);
}

static void
require_no_source(const CopyPlan *plan, Oid target)
{
	if (!plan->source->is_this_database)
		return;
	foreach_oid(member, find_all_inheritors(target, NoLock, NULL))
		if (tableset_find(plan->set, member) != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s is both a source and a target",
						   relation_name(member)),
					errhint("Pass a target_schema that holds none of the "
							"source tables."));
}

/* Dropping a foreign key locks the table that it references. */
static void
require_no_key_to_source(const CopyPlan *plan, Oid target)
{
	int level = connection_begin_catalog();
	List *parents = connection_run_oids(
		connection_open(NULL),
		query_of_oids(
			"SELECT confrelid FROM pg_constraint WHERE conrelid = ANY ($1) AND contype = 'f'",
			list_make1_oid(target)),
		1);

	connection_end_catalog(level);
	foreach_oid(parent, parents)
		if (tableset_find(plan->set, parent) != NULL)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot replace %s, which references source table %s",
					   relation_name(target), relation_name(parent)),
				errdetail(
					"The server leads back to this database, and its lock on the source would block the drop."),
				errhint("Leave out server, or drop the foreign key first."));
}

static void
require_usable(const CopyPlan *plan, Oid target)
{
	char kind = get_rel_relkind(target);

	if (plan->spec->if_exists == EXISTS_ERROR)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
				errmsg("%s already exists", relation_name(target)),
				errhint("Pass if_exists => 'replace' or 'reload', or another "
						"target_schema."));
	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s exists and is not a table", relation_name(target)),
				errhint("Drop it, or pass another target_schema."));

	/* A schema's owner may drop a table, but not give its successor away. */
	if (plan->spec->if_exists == EXISTS_RELOAD)
	{
		require_any_column_right(target, ACL_INSERT);
		if (pg_class_aclcheck(target, GetUserId(), ACL_TRUNCATE) !=
			ACLCHECK_OK)
			require_table_right(target, ACL_DELETE);
	}
	else if (!compat_owns_relation(target, GetUserId()) &&
			 (plan->spec->owner == NULL ||
			  !compat_owns_schema(get_rel_namespace(target), GetUserId())))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE,
					   relation_name(target));
}

/*
 * Emptying a foreign table empties the table behind it.  After a restore of
 * the source's schema, that is the very one that the source reads.
 */
static void
refuse_foreign_partitions(List *reloaded)
{
	StringInfo names = makeStringInfo();

	foreach_oid(target, reloaded)
		foreach_oid(member, with_partitions(target))
			if (get_rel_relkind(member) == RELKIND_FOREIGN_TABLE)
				append_item(names, "%s", relation_name(member));
	if (names->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot reload a table that has foreign partitions"),
			errdetail(
				"That would delete rows outside this database, through: %s.",
				names->data),
			errhint(
				"List the table in exclude.  Or, to get ordinary partitions in their place, run: DROP FOREIGN TABLE %s;",
				names->data));
}

static void
require_right_to_create(const char *name)
{
	Oid schema = get_namespace_oid(name, true);

	if (!OidIsValid(schema))
	{
		if (object_aclcheck(DatabaseRelationId, MyDatabaseId, GetUserId(),
							ACL_CREATE) != ACLCHECK_OK)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("permission denied to create schema \"%s\"", name),
					errhint("Ask for the schema, or for the CREATE privilege "
							"on the database."));
	}
	else if (object_aclcheck(NamespaceRelationId, schema, GetUserId(),
							 ACL_CREATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA, name);
}

static List *
find_for_transfer(const CopyPlan *plan, Transfer *transfer, List *existing)
{
	Oid root = target_of(plan, transfer->table);

	/* A reloaded table keeps its own partitions, whatever they are called. */
	transfer->kept =
		OidIsValid(root) && plan->spec->if_exists == EXISTS_RELOAD;
	if (transfer->kept)
	{
		transfer->target = root;
		return lappend_oid(existing, root);
	}

	foreach_ptr(const Table, table, transfer->members)
	{
		Oid target = target_of(plan, table);

		if (!OidIsValid(target))
			continue;
		if (plan->spec->if_exists == EXISTS_RELOAD)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("%s already exists, but %s does not",
						   relation_name(target), transfer->target_name),
					errhint("Pass if_exists => 'replace'."));
		existing = lappend_oid(existing, target);
	}
	return existing;
}

/*
 * Find the tables that are to be replaced or reloaded, and return their OIDs.
 * Fail if one is in the way or the caller lacks a right.  This takes no lock.
 */
List *
targets_find(CopyPlan *plan)
{
	List *existing = NIL;

	foreach_ptr(Transfer, transfer, plan->transfers)
		existing = find_for_transfer(plan, transfer, existing);
	foreach_oid(oid, existing)
		require_no_source(plan, oid);
	foreach_oid(oid, existing)
		require_usable(plan, oid);
	if (plan->spec->if_exists == EXISTS_RELOAD)
		refuse_foreign_partitions(existing);
	foreach_ptr(const Transfer, transfer, plan->transfers)
		if (!transfer->kept)
			require_right_to_create(plan_target_schema(plan, transfer->table));
	return existing;
}

/* Fail, listing them, if objects outside these tables depend on them. */
static void
require_no_dependents(List *existing)
{
	TextQuery *query = query_of_oids(dependents_query, existing);
	StringInfo listing = makeStringInfo();
	List *rows;
	int level;

	if (existing == NIL)
		return;
	/* A kept plan has only nested loops, and no index serves this join. */
	query->keep_plan = false;
	level = connection_begin_catalog();
	rows = connection_run(connection_open(NULL), query);
	connection_end_catalog(level);
	if (rows == NIL)
		return;

	for (int i = 0; i < Min(list_length(rows), MAX_LISTED_DEPENDENTS); i++)
		appendStringInfo(listing, "%s%s", i > 0 ? "\n" : "",
						 ((char **) list_nth(rows, i))[0]);
	if (list_length(rows) > MAX_LISTED_DEPENDENTS)
		appendStringInfo(listing, "\nand %d more",
						 list_length(rows) - MAX_LISTED_DEPENDENTS);
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot replace tables that other objects depend on"),
			errdetail_internal("%s", listing->data),
			errhint("Drop those objects first, or keep them with if_exists => "
					"'reload'."));
}

void
targets_require_droppable(const CopyPlan *plan, List *existing)
{
	require_no_dependents(existing);
	if (plan->source->remote == NULL || !plan->source->is_this_database)
		return;
	foreach_oid(oid, existing)
		foreach_oid(member, with_partitions(oid))
			require_no_key_to_source(plan, member);
}

/* One statement drops them all, however they reference each other. */
void
targets_drop(List *existing)
{
	StringInfo names = makeStringInfo();

	foreach_oid(oid, existing)
		append_item(names, "%s", relation_name(oid));
	if (existing != NIL)
		run_command(psprintf("DROP TABLE %s", names->data));
}

/*
 * A foreign key's triggers find its parent as that table's owner.  A copy that
 * keeps its owner grants nothing on a schema that was there before.
 */
void
targets_warn_of_owners(const CopyPlan *plan)
{
	List *warned = NIL;

	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		foreach_ptr(TableConstraint, constraint,
					transfer->kept ? NIL : transfer_foreign_keys(transfer))
		{
			Oid parent = transfer_of(plan, constraint->parent)->target;
			Oid schema = get_rel_namespace(parent);
			Oid owner = relation_owner(parent);

			if (list_member_oid(warned, owner) ||
				object_aclcheck(NamespaceRelationId, schema, owner,
								ACL_USAGE) == ACLCHECK_OK)
				continue;
			warned = lappend_oid(warned, owner);
			ereport(
				WARNING,
				errmsg("the owner of %s cannot use its schema",
					   relation_name(parent)),
				errdetail("Inserts that reference the table will fail."),
				errhint("Run GRANT USAGE ON SCHEMA %s TO %s.",
						quote_identifier(get_namespace_name(schema)),
						quote_identifier(GetUserNameFromId(owner, false))));
		}
	}
}
