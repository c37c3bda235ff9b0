/*
 * ddl_access.c
 *	  The statements that say who owns new objects, and who may use them.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "schema/catalog.h"
#include "schema/ddl_access.h"
#include "schema/row_security.h"

/* A function, type or sequence of the source. */
typedef struct OwnedObject
{
	char *name; /* after its kind, as ALTER takes it */
	char *owner;
	bool owner_is_ordinary;
	bool is_code;
	bool is_closed; /* must PUBLIC be kept from calling its copy? */
} OwnedObject;

/*
 * The role that gets the copy of what this role has in the source; NULL if it
 * stays the caller's.
 */
const char *
ddl_new_owner(const TableSet *set, const char *owner)
{
	Oid role;

	if (set == NULL || (set->new_owner == NULL && !set->keeps_owners))
		return NULL;
	if (set->new_owner != NULL)
		owner = set->new_owner;
	role = get_role_oid(owner, true);
	return OidIsValid(role) && role != GetUserId() ? owner : NULL;
}

/* Hand over an object whose source has this owner; NULL if it stays. */
DdlStatement *
script_add_owner(DdlScript *script, Table *table, const char *kind,
				 const char *name, const char *owner)
{
	owner = ddl_new_owner(script->set, owner);
	if (owner == NULL)
		return NULL;
	return script_add(script, DDL_OWNER, table, "ALTER %s %s OWNER TO %s",
					  kind, name, quote_identifier(owner));
}

/* The new owners of the tables, as String nodes. */
static List *
table_owners(const TableSet *set)
{
	List *owners = NIL;

	foreach_ptr(Table, table, set ? set->tables : NIL)
	{
		const char *owner = ddl_new_owner(set, table->definition->owner);

		if (owner != NULL)
			owners = list_append_unique(owners, makeString(pstrdup(owner)));
	}
	return owners;
}

/*
 * Let the new owners use the schemas that the script has created so far.  Keys
 * are checked, and functions run, as those roles.
 */
void
script_admit_owners(DdlScript *script)
{
	/* Only a superuser can give an object to a role that cannot create it. */
	const char *rights = superuser() ? "USAGE" : "USAGE, CREATE";

	foreach_ptr(Node, owner,
				list_concat_unique(table_owners(script->set), script->authors))
	{
		foreach_ptr(const char, schema, script->new_schemas)
		{
			Node *grant = (Node *) makeString(psprintf(
				"GRANT %s ON SCHEMA %s TO %s", rights,
				quote_identifier(schema), quote_identifier(strVal(owner))));

			if (list_member(script->admissions, grant))
				continue;
			script->admissions = lappend(script->admissions, grant);
			script_add(script, DDL_OWNER, NULL, "%s", strVal(grant));
		}
	}
}

/*
 * A function can do more than its caller if it is SECURITY DEFINER, or in an
 * untrusted language.  The second kind is closed only if the source's is.
 */
static OwnedObject
read_object(Connection *source, Oid catalog, Oid oid)
{
	/* clang-format off */
	const char *facts =
		catalog == ProcedureRelationId ?
		"'ROUTINE ' || oid::regprocedure, proowner, true, prosecdef"
		" OR NOT has_function_privilege('public', oid, 'EXECUTE')"
		"  AND (SELECT NOT lanpltrusted FROM pg_language l WHERE l.oid = prolang)"
		" FROM pg_proc" :
		catalog == TypeRelationId ?
		"'TYPE ' || oid::regtype, typowner, EXISTS (SELECT FROM pg_constraint, "
		FUNCTIONS_IN("conbin::text") " WHERE contypid = t.oid AND " HAS_REACH
		"), false FROM pg_type t" :
		"'SEQUENCE ' || oid::regclass, relowner, false, false FROM pg_class";
	List *rows = catalog_query(source,
		"SELECT name, pg_get_userbyid(owner), " IS_ORDINARY("owner") ", code, closed"
		" FROM (SELECT %s WHERE oid = '%u') AS o (name, owner, code, closed)",
		facts, oid);
	/* clang-format on */
	char **row;

	if (rows == NIL)
		report_catalog_changed();
	row = linitial(rows);
	return (OwnedObject){row[0], row[1], value_bool(row[2]),
						 value_bool(row[3]), value_bool(row[4])};
}

/* Grants to the tables' new owners, if their old ones may call a function. */
static List *
grants_to_table_owners(const DdlScript *script, Oid function, const char *name)
{
	List *grants = NIL;

	if (script->set == NULL)
		return NIL;
	foreach_row(
		row, catalog_query(
				 script->connection,
				 "SELECT DISTINCT pg_get_userbyid(relowner) FROM pg_class"
				 " WHERE oid = ANY (%s)"
				 " AND has_function_privilege(relowner, '%u'::oid, 'EXECUTE')",
				 oid_array(table_oids(script->set->tables)), function))
	{
		const char *owner = ddl_new_owner(script->set, row[0]);

		if (owner != NULL)
			grants = lappend(grants, psprintf("GRANT EXECUTE ON %s TO %s",
											  name, quote_identifier(owner)));
	}
	return grants;
}

/*
 * The statements that follow the creation of a prerequisite.  What a superuser
 * wrote stays the caller's.  Code that finds no role here goes on the set's
 * list of ownerless objects.
 */
List *
prerequisite_access(DdlScript *script, Oid catalog, Oid oid)
{
	TableSet *set = script->set;
	List *statements = NIL;
	OwnedObject object;
	const char *owner;

	if (catalog != ProcedureRelationId && catalog != TypeRelationId &&
		catalog != RelationRelationId)
		return NIL;
	object = read_object(script->connection, catalog, oid);
	owner = object.owner_is_ordinary || catalog == RelationRelationId ?
				ddl_new_owner(set, object.owner) :
				NULL;

	if (owner != NULL)
	{
		statements = list_make1(psprintf("ALTER %s OWNER TO %s", object.name,
										 quote_identifier(owner)));
		script->authors =
			list_append_unique(script->authors, makeString(pstrdup(owner)));
	}
	else if (set != NULL && object.is_code && object.owner_is_ordinary &&
			 !OidIsValid(get_role_oid(object.owner, true)))
		set->ownerless =
			lappend(set->ownerless,
					psprintf("%s%s of role %s",
							 catalog == TypeRelationId ? "domain" : "function",
							 strchr(object.name, ' '),
							 quote_identifier(object.owner)));

	if (!object.is_closed)
		return statements;
	statements = lappend(
		statements, psprintf("REVOKE ALL ON %s FROM PUBLIC", object.name));
	return list_concat(statements,
					   grants_to_table_owners(script, oid, object.name));
}

void
write_row_security(DdlScript *script)
{
	foreach_ptr(Table, table, script->set->tables)
	{
		const char *owner = table->definition->owner;
		const char *new_owner = ddl_new_owner(script->set, owner);
		char *sql = row_security_statement(
			table, table->definition->target,
			strcmp(owner, new_owner ?
							  new_owner :
							  GetUserNameFromId(GetUserId(), false)) == 0);

		if (sql != NULL)
			script_add(script, DDL_ROW_SECURITY, table, "%s", sql);
	}
}
