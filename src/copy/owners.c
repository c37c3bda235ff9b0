/*
 * owners.c
 *	  The role that runs what the owner of a source table wrote.
 *
 * A table's checks and index expressions run as its owner, long after the copy
 * too: in autovacuum, for one.  So a superuser's copy is not left with a
 * superuser if an ordinary role has put code in it, unless "owner" says so.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/acl.h"

#include "base/rights.h"
#include "base/sql.h"
#include "copy/owners.h"
#include "copy/targets.h"
#include "schema/catalog.h"
#include "schema/ddl_access.h"

/* Say whose the new objects are, before their statements are written. */
void
owners_choose(const CopyPlan *plan)
{
	const char *owner = plan->spec->owner;

	if (owner != NULL &&
		!has_privs_of_role(GetUserId(), get_role_oid(owner, false)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be a member of role \"%s\"", owner),
				errhint("Pass as owner a role whose privileges you have."));
	plan->set->new_owner = owner;
	plan->set->keeps_owners = superuser();
}

/* Whose a new table is while it is filled; InvalidOid for the caller's. */
Oid
owner_of_copy(const CopyPlan *plan, const Table *table)
{
	const char *name = ddl_new_owner(plan->set, table->definition->owner);

	return name ? get_role_oid(name, false) : InvalidOid;
}

/* Would the table be a superuser's, though that is not who has its name? */
static bool
falls_to_superuser(const CopyPlan *plan, const Table *table)
{
	Oid namesake = get_role_oid(table->definition->owner, true);
	Oid replaced = target_of(plan, table);

	return !OidIsValid(namesake) ||
		   (OidIsValid(replaced) && !superuser_arg(namesake) &&
			superuser_arg(relation_owner(replaced)));
}

/* Descriptions of those of the tables that hold an ordinary role's code. */
static List *
tables_with_code(const CopyPlan *plan, List *tables)
{
	int level = connection_begin_catalog();
	List *found = NIL;

	/* clang-format off */
	foreach_row(row, catalog_query(plan->source,
		"SELECT format('table %%s of role %%s', c.oid::regclass, relowner::regrole)"
		" FROM pg_class c WHERE c.oid = ANY (%s) AND " IS_ORDINARY("relowner")
		" AND EXISTS (SELECT FROM ("
		"  SELECT conbin::text, true FROM pg_constraint WHERE conrelid = c.oid"
		"  UNION ALL SELECT concat(indexprs, indpred), false FROM pg_index"
		"   WHERE indrelid = c.oid"
		"  UNION ALL SELECT adbin::text, false FROM pg_attrdef WHERE adrelid = c.oid"
		"  UNION ALL SELECT stxexprs::text, false FROM pg_statistic_ext"
		"   WHERE stxrelid = c.oid"
		" ) AS e (tree, is_check), " FUNCTIONS_IN("tree")
		" WHERE " IS_ORDINARY("p.proowner") " OR is_check AND " HAS_REACH ")"
		" ORDER BY 1", oid_array(tables)))
		found = lappend(found, row[0]);
	/* clang-format on */
	connection_end_catalog(level);
	return found;
}

/* Call this once the statements are chosen. */
void
owners_check(const CopyPlan *plan)
{
	StringInfo listing = makeStringInfo();
	List *tables = NIL;

	if (!superuser() || plan->spec->owner != NULL)
		return;
	foreach_ptr(const Transfer, transfer, plan->transfers)
		foreach_ptr(const Table, table,
					transfer->kept ? NIL : transfer->members)
			if (falls_to_superuser(plan, table))
				tables = lappend_oid(tables, table->oid);
	foreach_ptr(const char, object,
				list_concat(tables ? tables_with_code(plan, tables) : NIL,
							plan->set->ownerless))
		append_item(listing, "%s", object);

	if (listing->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"code that an ordinary role wrote would run as a superuser"),
			errdetail("It is in: %s.", listing->data),
			errhint(
				"Pass owner, the role that is to own and run it.  Or create the source's role here, and give it any table that is to be replaced."));
}
