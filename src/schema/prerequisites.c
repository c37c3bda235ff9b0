/*
 * prerequisites.c
 *	  What tables need before they can exist in another database.
 *
 * The source's pg_depend gives the needs, which are written depth first.  An
 * object that belongs to an extension stands for the extension.  When this
 * database is the target, what it has already is left out; when the target is
 * unknown, each object is wrapped in its own test.
 *
 * A few objects need a table in turn, such as a function of its row type.
 * Those are "late": they wait for the create phase and come right after it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_statistic_ext.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "schema/ddl_access.h"
#include "schema/model_read.h"
#include "schema/prerequisite_stale.h"
#include "schema/prerequisites.h"
#include "schema/sql_text.h"

typedef struct Prerequisite
{
	Oid catalog;
	Oid oid;
	char *schema;	  /* it is this schema, */
	Table *table;	  /* or this table of the set, */
	List *statements; /* or what these create */
	char *missing;	  /* the condition for running them */
	List *needs;	  /* Prerequisite */
	bool late;
	bool written;
} Prerequisite;

typedef struct Prerequisites
{
	Connection *source;
	Connection *target; /* NULL when unknown */
	TableSet *set;		/* if its tables keep their names */
	HTAB *by_oid;		/* to a List of Prerequisite, one for each catalog */
	HTAB *by_table;		/* to a List of what CREATE TABLE needs */
	List *all;
	List *mentioned; /* rows of catalog and OID, still to be added */
	bool bodies_unchecked;
	StaleObjects *stale; /* if set, objects are compared and not written */
} Prerequisites;

/* Objects that may have needs, as three parallel lists of OIDs. */
typedef struct ObjectList
{
	List *catalogs;
	List *oids;
	List *tables; /* InvalidOid unless CREATE TABLE makes the object */
} ObjectList;

static Prerequisite *add_object(Prerequisites *state, Oid catalog, Oid oid);

static List *
query_object(const Prerequisites *state, const Prerequisite *object,
			 const char *sql)
{
	return catalog_query(state->source,
						 "WITH o AS (SELECT '%u'::oid),"
						 " catalog AS (SELECT '%u'::oid) %s",
						 object->oid, object->catalog, sql);
}

static char *
first_value(List *rows)
{
	return rows ? ((char **) linitial(rows))[0] : NULL;
}

/* row is a catalog and an OID. */
static void
add_need(Prerequisites *state, Prerequisite *object, char **row)
{
	Prerequisite *need =
		add_object(state, value_oid(row[0]), value_oid(row[1]));

	if (need != NULL)
	{
		object->needs = lappend(object->needs, need);
		object->late |= need->late;
	}
}

/*
 * If the object is part of an extension, a type or a table, need that whole in
 * its place.
 */
static bool
defer_to_whole(Prerequisites *state, Prerequisite *object)
{
	List *rows =
		query_object(state, object,
					 "SELECT refclassid, refobjid FROM pg_depend"
					 " WHERE classid = (TABLE catalog) AND objid = (TABLE o)"
					 " AND deptype IN ('e', 'i') ORDER BY deptype");

	/* The row type of a table that is not copied becomes a composite type. */
	if (rows != NIL)
		add_need(state, object, linitial(rows));
	return object->needs != NIL;
}

static bool
is_missing(const Prerequisites *state, const Prerequisite *object)
{
	return state->target == NULL ||
		   value_bool(first_value(
			   catalog_query(state->target, "SELECT %s", object->missing)));
}

/* The statement that gives a new sequence the source's position. */
static char *
restart_statement(const Prerequisites *state, const Prerequisite *sequence)
{
	char *name = first_value(
		query_object(state, sequence, "SELECT (TABLE o)::regclass"));

	return model_deparsed(first_value(catalog_query(
		state->source,
		"SELECT format('ALTER SEQUENCE %%s RESTART WITH %%s',"
		" seqrelid::regclass, greatest(seqmin, least(seqmax,"
		"  last_value::numeric + is_called::int * seqincrement)))"
		" FROM %s AS s, pg_sequence WHERE seqrelid = '%u'",
		name, sequence->oid)));
}

static void
read_statements(Prerequisites *state, Prerequisite *object,
				const ObjectQueries *queries)
{
	char **about = linitial(query_object(
		state, object,
		"SELECT type || ' ' || identity, (SELECT quote_literal(description)"
		" FROM pg_description WHERE objoid = (TABLE o)"
		" AND classoid = (TABLE catalog) AND objsubid = 0)"
		" FROM pg_identify_object((TABLE catalog), (TABLE o), 0)"));

	foreach_row(row, query_object(state, object, queries->statements))
		object->statements =
			lappend(object->statements, model_deparsed(row[0]));

	if (object->statements == NIL && state->target != NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot copy %s from %s", model_deparsed(about[0]),
				   state->source->label),
			errdetail(
				"Base types, aggregates and ranges with a canonical function are not copied unless an extension provides them."),
			errhint("Create it in this database first."));
	if (object->catalog == RelationRelationId)
		object->statements =
			lappend(object->statements, restart_statement(state, object));
	if (object->statements != NIL && about[1] != NULL &&
		object->catalog != ExtensionRelationId)
		object->statements = lappend(
			object->statements, psprintf("COMMENT ON %s IS %s",
										 model_deparsed(about[0]), about[1]));
}

static void
read_needs(Prerequisites *state, Prerequisite *object,
		   const ObjectQueries *queries)
{
	ListCell *cell;

	foreach(cell,
			query_object(
				state, object,
				psprintf("SELECT DISTINCT refclassid, refobjid FROM pg_depend"
						 " WHERE deptype = 'n' AND (classid, objid) IN"
						 " (SELECT (TABLE catalog), (TABLE o)%s%s) ORDER BY 2",
						 queries->parts ? " UNION ALL " : "",
						 queries->parts ? queries->parts : "")))
		add_need(state, object, lfirst(cell));

	if (queries->mentions != NULL)
		state->mentioned = list_concat(
			state->mentioned, query_object(state, object, queries->mentions));
}

static void
describe(Prerequisites *state, Prerequisite *object)
{
	const ObjectQueries *queries = object_queries(object->catalog);

	if (object->catalog == NamespaceRelationId)
	{
		object->schema = model_deparsed(first_value(
			query_object(state, object, "SELECT " SCHEMA_NAME("(TABLE o)"))));
		return;
	}
	if (defer_to_whole(state, object) || queries == NULL)
		return;

	object->missing = model_deparsed(
		first_value(query_object(state, object, queries->missing)));
	if (state->stale != NULL)
	{
		if (!is_missing(state, object))
			stale_compare(state->stale, state->source, object->catalog,
						  object->oid, queries->statements);
		read_needs(state, object, queries);
	}
	else if (is_missing(state, object))
	{
		read_statements(state, object, queries);
		read_needs(state, object, queries);
	}
}

/* Does the create phase make this sequence, under its own name? */
static bool
is_sequence_of_set(const Prerequisites *state, Oid oid)
{
	foreach_ptr(Sequence, sequence, state->set ? state->set->sequences : NIL)
		if (sequence->oid == oid)
			return true;
	return false;
}

/* A copy of any other sequence could give out keys that are in use. */
static bool
is_readable_sequence(const Prerequisites *state, Oid oid)
{
	return catalog_query(
			   state->source,
			   "SELECT FROM pg_class WHERE oid = '%u' AND relkind = 'S'"
			   " AND has_table_privilege(oid, 'SELECT')"
			   " AND has_schema_privilege(relnamespace, 'USAGE')",
			   oid) != NIL;
}

/* The object with all it needs; NULL if a copy does not create it. */
static Prerequisite *
add_object(Prerequisites *state, Oid catalog, Oid oid)
{
	List *known = oid_map_get(state->by_oid, oid);
	Table *table = NULL;
	bool late;
	Prerequisite *object;

	check_stack_depth();
	foreach_ptr(Prerequisite, prerequisite, known)
		if (prerequisite->catalog == catalog)
			return prerequisite;
	if (catalog == RelationRelationId && state->set != NULL)
		table = tableset_find(state->set, oid);
	late = table != NULL ||
		   (catalog == RelationRelationId && is_sequence_of_set(state, oid));
	if (oid < FirstNormalObjectId || (catalog == RelationRelationId && !late &&
									  !is_readable_sequence(state, oid)))
		return NULL;

	object = palloc0(sizeof(Prerequisite));
	object->catalog = catalog;
	object->oid = oid;
	object->table = table;
	object->late = late;
	oid_map_put(state->by_oid, oid, lappend(known, object));
	if (!late)
		describe(state, object);
	state->all = lappend(state->all, object);
	return object;
}

static void
write_statements(DdlScript *script, const Prerequisite *object)
{
	List *access = prerequisite_access(script, object->catalog, object->oid);
	StringInfoData block;

	if (script->for_this_database)
	{
		foreach_ptr(char, sql, object->statements)
			script_add(script, DDL_PREREQUISITE, NULL, "%s", sql);
		foreach_ptr(char, sql, access)
			script_add(script, DDL_OWNER, NULL, "%s", sql);
		return;
	}

	initStringInfo(&block);
	appendStringInfo(&block, " BEGIN IF %s THEN\n", object->missing);
	foreach_ptr(char, sql, list_concat_copy(object->statements, access))
		appendStringInfo(&block, "%s;\n", sql);
	appendStringInfoString(&block, "END IF; END ");
	script_add(script, DDL_PREREQUISITE, NULL, "DO %s",
			   sql_dollar_quote(block.data));
}

/* A body may name tables and functions that do not exist yet. */
static void
set_bodies_unchecked(DdlScript *script, bool unchecked)
{
	if (script->prerequisites->bodies_unchecked != unchecked)
		script_add(script, DDL_SETTING, NULL, "%s",
				   unchecked ? "SET check_function_bodies = off" :
							   "RESET check_function_bodies");
	script->prerequisites->bodies_unchecked = unchecked;
}

static void
write_object(DdlScript *script, Prerequisite *object)
{
	check_stack_depth();
	if (object->written)
		return;
	object->written = true;
	foreach_ptr(Prerequisite, need, object->needs)
		write_object(script, need);

	if (object->schema != NULL)
		script_need_schema(script, object->schema, object->schema);
	else if (object->table != NULL)
		write_table(script, object->table);
	else if (object->statements != NIL)
	{
		if (object->catalog == ProcedureRelationId)
			set_bodies_unchecked(script, true);
		write_statements(script, object);
	}
}

static void
write_all(DdlScript *script, bool late)
{
	foreach_ptr(Prerequisite, prerequisite, script->prerequisites->all)
		if (prerequisite->late == late)
			write_object(script, prerequisite);
	set_bodies_unchecked(script, false);
}

static Prerequisites *
begin_preparing(DdlScript *script)
{
	Prerequisites *state = palloc0(sizeof(Prerequisites));

	state->source = script->connection;
	state->target = script->for_this_database ? connection_open(NULL) : NULL;
	state->set = script->target_schema ? NULL : script->set;
	state->by_oid = oid_map_create(0);
	state->by_table = oid_map_create(0);
	script->prerequisites = state;
	return state;
}

/*
 * Objects that a function's body names come last: CREATE FUNCTION does not
 * need them, and they may depend on the function.
 */
static void
add_mentioned(Prerequisites *state)
{
	for (int i = 0; i < list_length(state->mentioned); i++)
	{
		char **row = list_nth(state->mentioned, i);

		(void) add_object(state, value_oid(row[0]), value_oid(row[1]));
	}
}

static void
add_part(ObjectList *parts, Oid catalog, Oid oid, Oid table)
{
	parts->catalogs = lappend_oid(parts->catalogs, catalog);
	parts->oids = lappend_oid(parts->oids, oid);
	parts->tables = lappend_oid(parts->tables, table);
}

/* Could the table itself, or a plain index on it, need anything? */
static bool
is_beyond_built_ins(const TableDefinition *definition)
{
	foreach_ptr(const Column, column, definition->columns)
		if (column->type_oid >= FirstNormalObjectId ||
			column->collation_oid >= FirstNormalObjectId || column->generated)
			return true;
	return definition->partition_key || definition->of_type ||
		   definition->access_method;
}

/* Most tables and keys need nothing, and the model is enough to tell. */
static void
add_parts_of(ObjectList *parts, const Table *table)
{
	const TableDefinition *definition = table->definition;
	bool special = is_beyond_built_ins(definition);

	if (special)
		add_part(parts, RelationRelationId, table->oid, table->oid);
	foreach_ptr(Column, column, definition->columns)
		if (column->expression != NULL)
			add_part(parts, AttrDefaultRelationId, column->default_oid,
					 table->oid);
	foreach_ptr(const TableConstraint, constraint, definition->constraints)
	{
		bool early = constraint->kind == CONSTRAINT_CHECK &&
					 !constraint_is_late(constraint);

		if (constraint->expression != NULL)
			add_part(parts, ConstraintRelationId, constraint->oid,
					 early ? table->oid : InvalidOid);
	}
	foreach_ptr(const TableIndex, index, definition->indexes)
	{
		const TableConstraint *key = index->constraint;

		if (special || index->definition ||
			(key && (key->expression || key->temporal)))
			add_part(parts, RelationRelationId, index->oid, InvalidOid);
	}
	foreach_ptr(Statistics, statistics, definition->statistics)
		add_part(parts, StatisticExtRelationId, statistics->oid, InvalidOid);
}

/* Rows of catalog, OID, and the table if its CREATE TABLE has the need. */
static List *
query_table_needs(const DdlScript *script)
{
	ObjectList parts = {NIL, NIL, NIL};

	foreach_ptr(const Table, table, script->set->tables)
		add_parts_of(&parts, table);
	if (parts.oids == NIL)
		return NIL;
	return catalog_query(
		script->connection,
		"SELECT DISTINCT refclassid, refobjid, part.owner"
		" FROM unnest(%s, %s, %s) AS part (catalog, oid, owner)"
		" JOIN pg_depend ON classid = part.catalog AND objid = part.oid"
		" WHERE deptype = 'n' AND refobjid >= %u"
		" AND refclassid NOT IN (%u, %u) ORDER BY 2, 3",
		oid_array(parts.catalogs), oid_array(parts.oids),
		oid_array(parts.tables), FirstNormalObjectId, RelationRelationId,
		NamespaceRelationId);
}

static void
add_needs_of_tables(const DdlScript *script)
{
	Prerequisites *state = script->prerequisites;

	foreach_row(row, query_table_needs(script))
	{
		Prerequisite *need =
			add_object(state, value_oid(row[0]), value_oid(row[1]));
		Oid table = value_oid(row[2]);

		if (need->late)
			oid_map_put(state->by_table, table,
						lappend(oid_map_get(state->by_table, table), need));
	}
	add_mentioned(state);
}

/* Write what the set's tables need, apart from what is late. */
void
prerequisites_prepare_tables(DdlScript *script)
{
	(void) begin_preparing(script);
	add_needs_of_tables(script);
	write_all(script, false);
}

/*
 * Fail if something that another database's tables need exists here with
 * another definition.  Returns the OIDs of the relations among their needs.
 */
List *
prerequisites_compare(TableSet *set, const char *target_schema)
{
	int level = connection_begin_catalog();
	DdlScript script = {set->connection, set, target_schema, true};
	StaleObjects stale = {makeStringInfo(), makeStringInfo()};
	List *relations = NIL;

	begin_preparing(&script)->stale = &stale;
	add_needs_of_tables(&script);
	stale_report(&stale, set->connection);
	connection_end_catalog(level);

	foreach_ptr(const Prerequisite, object, script.prerequisites->all)
		if (object->catalog == RelationRelationId)
			relations = lappend_oid(relations, object->oid);
	return relations;
}

/* Write what the types and collations of some Columns need. */
void
prerequisites_prepare_columns(DdlScript *script, List *columns)
{
	Prerequisites *state = begin_preparing(script);

	foreach_ptr(const Column, column, columns)
	{
		(void) add_object(state, TypeRelationId, column->type_oid);
		(void) add_object(state, CollationRelationId, column->collation_oid);
	}
	add_mentioned(state);
	write_all(script, false);
}

/* Write the late objects without which a table cannot be created. */
void
prerequisites_write_for(DdlScript *script, const Table *table)
{
	if (script->prerequisites == NULL)
		return;
	foreach_ptr(
		Prerequisite, object,
		(List *) oid_map_get(script->prerequisites->by_table, table->oid))
		write_object(script, object);
}

/* Write the remaining late objects, once all tables exist. */
void
prerequisites_write_rest(DdlScript *script)
{
	if (script->prerequisites != NULL)
		write_all(script, true);
}
