/*
 * access.c
 *	  Who owns the targets of a copy, and who may read them.
 *
 * A replaced table is a new one, which default privileges may open to more
 * roles than the old.  It gets the old one's owner, grants and row security.
 * That comes last, so that it is filled as any new table is.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "utils/syscache.h"

#include "base/command.h"
#include "base/names.h"
#include "base/rights.h"
#include "copy/access.h"
#include "copy/safety.h"
#include "copy/targets.h"
#include "schema/catalog.h"
#include "schema/row_security.h"

/* A table or sequence that is about to be dropped. */
typedef struct Replaced
{
	Oid schema;
	char *name;
	Oid owner;
	bool row_security;
	bool forces_row_security;
	List *grants; /* rows of read_grants() */
} Replaced;

static FormData_pg_class
class_of(Oid relid)
{
	HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
	FormData_pg_class class = {0};

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	memcpy(&class, GETSTRUCT(row), CLASS_TUPLE_SIZE);
	ReleaseSysCache(row);
	return class;
}

/* Rows of privilege, column or NULL, grantee and grant option. */
static List *
read_grants(Oid relid)
{
	int level = connection_begin_catalog();
	/* clang-format off */
	List *rows = catalog_query_of(connection_open(NULL), list_make1_oid(relid),
		"SELECT privilege_type, attname, CASE grantee WHEN 0 THEN 'PUBLIC'"
		"  ELSE grantee::regrole::text END, is_grantable"
		" FROM pg_class c, LATERAL (SELECT NULL::name, relacl UNION ALL"
		"  SELECT attname, attacl FROM pg_attribute WHERE attrelid = c.oid"
		"  AND attnum > 0 AND NOT attisdropped) AS a (attname, acl),"
		" aclexplode(acl) WHERE c.oid = ANY ($1) AND grantee <> relowner");
	/* clang-format on */

	connection_end_catalog(level);
	return rows;
}

static Replaced *
remember(Oid relid)
{
	FormData_pg_class class = class_of(relid);
	Replaced *old = palloc(sizeof(Replaced));

	*old = (Replaced){class.relnamespace,
					  pstrdup(NameStr(class.relname)),
					  class.relowner,
					  class.relrowsecurity,
					  class.relforcerowsecurity,
					  read_grants(relid)};
	return old;
}

static void
change_owner(Oid relid, Oid owner)
{
	if (relation_owner(relid) != owner)
		run_command(
			psprintf("ALTER TABLE %s OWNER TO %s", relation_name(relid),
					 quote_identifier(GetUserNameFromId(owner, false))));
}

static void
revoke_grants(Oid relid)
{
	foreach_row(row, read_grants(relid))
		run_command(psprintf("REVOKE ALL ON %s FROM %s", relation_name(relid),
							 row[2]));
}

static void
restore(const Replaced *old, Oid relid)
{
	char *name = relation_name(relid);

	revoke_grants(relid);
	foreach_row(row, old->grants)
		if (row[1] == NULL || get_attnum(relid, row[1]) != InvalidAttrNumber)
			run_command(psprintf(
				"GRANT %s%s ON %s TO %s%s", row[0],
				row[1] ? psprintf(" (%s)", quote_identifier(row[1])) : "",
				name, row[2], value_bool(row[3]) ? " WITH GRANT OPTION" : ""));

	if (old->row_security)
		run_command(psprintf(
			"ALTER TABLE ONLY %s ENABLE ROW LEVEL SECURITY%s", name,
			old->forces_row_security ? ", FORCE ROW LEVEL SECURITY" : ""));
}

/* The target, or its partition, that has a member's name; else InvalidOid. */
static Oid
kept_counterpart(const CopyPlan *plan, const Transfer *transfer,
				 const Table *member)
{
	Oid relid = target_of(plan, member);

	return list_member_oid(with_partitions(transfer->target), relid) ?
			   relid :
			   InvalidOid;
}

/* The members (Table) whose kept copies have less row security than is due. */
static List *
lacking_row_security(const CopyPlan *plan, const Transfer *transfer)
{
	List *lacking = NIL;

	foreach_ptr(Table, member, transfer->kept ? transfer->members : NIL)
	{
		Oid relid = member->definition->row_security ?
						kept_counterpart(plan, transfer, member) :
						InvalidOid;

		if (OidIsValid(relid) && (!class_of(relid).relrowsecurity ||
								  (!class_of(relid).relforcerowsecurity &&
								   row_security_is_forced(relid, member))))
			lacking = lappend(lacking, member);
	}
	return lacking;
}

void
access_check(const CopyPlan *plan)
{
	foreach_ptr(const Transfer, transfer, plan->transfers)
		foreach_ptr(const Table, member, lacking_row_security(plan, transfer))
			require_owner(target_of(plan, member),
						  "Turning on row security, as in the source,");
}

static void
turn_on_row_security(Oid target, const Table *source)
{
	bool was_on = class_of(target).relrowsecurity;

	foreach_oid(relid, with_partitions(target))
		row_security_inherit(relid, source);
	ereport(NOTICE,
			errmsg("%s row security for %s, as in its source",
				   was_on ? "forcing" : "turning on", relation_name(target)),
			errhint("Create policies for the roles that read it."));
}

/* The tables that replace drops, then the sequences that go with them. */
static List *
doomed_relations(const CopyPlan *plan, List *existing)
{
	List *tables = NIL;
	List *sequences = NIL;

	foreach_oid(relid, existing)
		tables = list_concat_unique_oid(tables, with_partitions(relid));
	foreach_ptr(const Sequence, sequence, plan->set->sequences)
	{
		Oid relid =
			RangeVarGetRelid(makeRangeVarFromNameList(parse_qualified_name(
								 sequence->target, "sequence")),
							 NoLock, true);

		if (OidIsValid(relid))
			sequences = lappend_oid(sequences, relid);
	}
	return list_concat(tables, sequences);
}

/* Call this before any table changes.  The result is for access_finish(). */
List *
access_begin(const CopyPlan *plan, List *existing)
{
	List *replaced = NIL;

	foreach_ptr(const Transfer, transfer, plan->transfers)
		foreach_ptr(const Table, member, lacking_row_security(plan, transfer))
			turn_on_row_security(target_of(plan, member), member);
	if (plan->spec->if_exists == EXISTS_REPLACE)
		foreach_oid(relid, doomed_relations(plan, existing))
			replaced = lappend(replaced, remember(relid));
	return replaced;
}

/* A new partition goes with its table, and an owned sequence does by itself.
 */
static void
restore_owner(const Replaced *old, Oid relid)
{
	foreach_oid(member, with_partitions(relid))
		change_owner(member, old->owner);
}

/* A partition that a replaced table did not have is closed like that table. */
static void
close_new_partitions(List *replaced)
{
	HTAB *successors = oid_map_create(list_length(replaced));

	foreach_ptr(Replaced, old, replaced)
		oid_map_put(successors, get_relname_relid(old->name, old->schema),
					old);
	foreach_ptr(const Replaced, old, replaced)
	{
		foreach_oid(relid,
					with_partitions(get_relname_relid(old->name, old->schema)))
		{
			if (oid_map_get(successors, relid) != NULL)
				continue;
			revoke_grants(relid);
			row_security_follow_parent(relid);
		}
	}
}

void
access_finish(const CopyPlan *plan, List *replaced)
{
	foreach_ptr(const Replaced, old, plan->spec->owner ? NIL : replaced)
	{
		Oid relid = get_relname_relid(old->name, old->schema);

		if (OidIsValid(relid) && (get_rel_relkind(relid) != RELKIND_SEQUENCE ||
								  !OidIsValid(sequence_owning_table(relid))))
			restore_owner(old, relid);
	}
	foreach_ptr(const Replaced, old, replaced)
	{
		Oid relid = get_relname_relid(old->name, old->schema);

		if (OidIsValid(relid))
			restore(old, relid);
	}
	close_new_partitions(replaced);

	foreach_ptr(const Transfer, transfer, plan->transfers)
		foreach_ptr(const Table, table,
					transfer->kept ? transfer->new_partitions :
									 transfer->members)
			row_security_inherit(target_of(plan, table), table);
}
