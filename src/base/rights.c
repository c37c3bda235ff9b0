/*
 * rights.c
 *	  Checks of the caller's rights, made before any lock or work.
 *
 * The executor checks every statement again.  These keep a role from locking
 * a table that it could not write, and make the outcome independent of which
 * statements the data happens to need.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"

static void
refuse(Oid relid, AclMode right, const char *scope)
{
	const char *word = right == ACL_SELECT	 ? "SELECT" :
					   right == ACL_INSERT	 ? "INSERT" :
					   right == ACL_UPDATE	 ? "UPDATE" :
					   right == ACL_DELETE	 ? "DELETE" :
					   right == ACL_TRUNCATE ? "TRUNCATE" :
											   "REFERENCES";

	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for table %s", relation_name(relid)),
			errdetail("This call needs the %s privilege on %s.", word, scope),
			errhint("Ask the table's owner to grant it."));
}

/* A regclass can name a table in a schema that the role may not use. */
static bool
has_table_right(Oid relid, AclMode right)
{
	Oid schema;

	(void) relation_name(relid); /* fails if there is no such relation */
	schema = get_rel_namespace(relid);
	if (object_aclcheck(NamespaceRelationId, schema, GetUserId(), ACL_USAGE) !=
		ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SCHEMA,
					   get_namespace_name(schema));
	return pg_class_aclcheck(relid, GetUserId(), right) == ACLCHECK_OK;
}

/* Require one privilege on the whole table. */
void
require_table_right(Oid relid, AclMode right)
{
	if (!has_table_right(relid, right))
		refuse(relid, right, "the table");
}

bool
has_any_column_right(Oid relid, AclMode right)
{
	return pg_class_aclcheck(relid, GetUserId(), right) == ACLCHECK_OK ||
		   pg_attribute_aclcheck_all(relid, GetUserId(), right, ACLMASK_ANY) ==
			   ACLCHECK_OK;
}

/* Require one privilege on the table or on at least one of its columns. */
void
require_any_column_right(Oid relid, AclMode right)
{
	if (!has_table_right(relid, right) && !has_any_column_right(relid, right))
		refuse(relid, right, "the table");
}

void
require_column_right(Oid relid, AttrNumber column, AclMode right)
{
	if (pg_class_aclcheck(relid, GetUserId(), right) != ACLCHECK_OK &&
		pg_attribute_aclcheck(relid, column, GetUserId(), right) !=
			ACLCHECK_OK)
		refuse(relid, right,
			   psprintf("column \"%s\"", get_attname(relid, column, false)));
}

/* Do the policies for SELECT let every row through, whatever it holds? */
static bool
policies_show_all(Oid relid)
{
	char *sql = psprintf("SELECT FROM %s", relation_name(relid));
	RawStmt *raw = linitial_node(RawStmt, pg_parse_query(sql));
	Query *query = linitial_node(
		Query, pg_analyze_and_rewrite_fixedparams(raw, sql, NULL, 0, NULL));
	ListCell *cell;

	foreach(cell, linitial_node(RangeTblEntry, query->rtable)->securityQuals)
	{
		Const *policy = (Const *) eval_const_expressions(NULL, lfirst(cell));

		if (!IsA(policy, Const) || policy->constisnull ||
			!DatumGetBool(policy->constvalue))
			return false;
	}
	return true;
}

/* A copy, a key match or a maximum is wrong if it misses a row. */
void
require_all_rows_visible(Oid relid)
{
	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED &&
		!policies_show_all(relid))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("row-level security would hide rows of %s",
				   relation_name(relid)),
			errdetail("This call must see every row of the table."),
			errhint("Run it as a role that the policies do not restrict."));
}

/* Could the caller run LOCK TABLE ... IN SHARE MODE? */
bool
may_share_lock(Oid relid)
{
	return pg_class_aclcheck(relid, GetUserId(),
							 ACL_UPDATE | ACL_DELETE | ACL_TRUNCATE) ==
		   ACLCHECK_OK;
}

Oid
relation_owner(Oid relid)
{
	return GetSysCacheOid1(RELOID, Anum_pg_class_relowner,
						   ObjectIdGetDatum(relid));
}

Caller
current_caller(void)
{
	Caller caller = {InvalidOid};

	GetUserIdAndSecContext(&caller.user, &caller.context);
	return caller;
}

/* Change roles and nothing else.  This is cheap enough for every row. */
void
switch_role(Caller role)
{
	SetUserIdAndSecContext(role.user, role.context);
}

/* A table's owner, without row security and in a restricted operation. */
static Caller
owner_role(Oid relid)
{
	Caller owner = current_caller();

	owner.user = relation_owner(relid);
	owner.context |= SECURITY_LOCAL_USERID_CHANGE |
					 SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS;
	return owner;
}

/*
 * Act as a table's owner, as foreign key triggers and index builds do, unable
 * to leave anything behind in the session.  The search_path stays, for the
 * table's own functions.  act_as_caller() or an error ends this.
 */
Caller
act_as_owner_on_path(Oid relid)
{
	Caller caller = current_caller();

	switch_role(owner_role(relid));
	caller.settings = NewGUCNestLevel();
	return caller;
}

/* As act_as_owner(), with a search_path that is safe for our own SQL. */
Caller
act_as_owner(Oid relid)
{
	Caller caller = act_as_owner_on_path(relid);

	(void) settings_override("search_path", "pg_catalog, pg_temp");
	return caller;
}

/* This also undoes any SET of the owner's functions. */
void
act_as_caller(Caller caller)
{
	AtEOXact_GUC(false, caller.settings);
	switch_role(caller);
}

/* action is what needs the ownership, as the start of a sentence. */
void
require_owner(Oid relid, const char *action)
{
	if (!compat_owns_relation(relid, GetUserId()))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("must be owner of %s %s",
				   get_rel_relkind(relid) == RELKIND_SEQUENCE ? "sequence" :
																"table",
				   relation_name(relid)),
			errdetail("%s needs its ownership.", action),
			errhint(
				"Run the call as the owner, or as a member of that role."));
}
