/*
 * ddl.c
 *	  The statements that create a copy of a set of tables, phase by phase.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "schema/catalog.h"
#include "schema/ddl.h"
#include "schema/ddl_access.h"
#include "schema/prerequisites.h"

const char *const ddl_phase_words[] = {"drop", "prepare", "create", "index",
									   "constraint"};

/* The schema that all of the tables are in, or NULL. */
static const char *
only_schema(const TableSet *set)
{
	const char *schema = ((Table *) linitial(set->tables))->schema;

	foreach_ptr(Table, table, set->tables)
		if (strcmp(table->schema, schema) != 0)
			return NULL;
	return schema;
}

static void
write_schemas(DdlScript *script)
{
	const TableSet *set = script->set;

	if (script->target_schema != NULL)
	{
		script_need_schema(script, script->target_schema, only_schema(set));
		return;
	}

	foreach_ptr(const Table, table, set->tables)
	{
		script_need_schema(script, table->schema, table->schema);
		foreach_ptr(Statistics, statistics, table->definition->statistics)
		{
			const char *schema = statistics->schema;

			script_need_schema(script, schema, schema);
		}
	}
	foreach_ptr(Sequence, sequence, set->sequences)
	{
		const char *schema = sequence->schema;

		script_need_schema(script, schema, schema);
	}
}

static void
write_phases(DdlScript *script, bool with_drop)
{
	script->phase = PHASE_DROP;
	if (with_drop)
		write_drops(script);

	script->phase = PHASE_PREPARE;
	write_schemas(script);
	if (!script->for_this_database || !script->connection->is_this_database)
		prerequisites_prepare_tables(script);
	script_admit_owners(script);

	script->phase = PHASE_CREATE;
	write_tables(script);
	script_admit_owners(script);

	script->phase = PHASE_INDEX;
	write_indexes(script);

	script->phase = PHASE_CONSTRAINT;
	write_constraints(script);
	write_row_security(script);
}

/* The DdlStatements for a copy of the set, in the order in which they run. */
List *
ddl_build(TableSet *set, const char *target_schema, bool with_drop)
{
	int level = connection_begin_catalog();
	DdlScript script = {.connection = set->connection,
						.set = set,
						.target_schema = target_schema,
						.for_this_database =
							ddl_is_for_this_database(set, target_schema),
						.created = oid_map_create(list_length(set->tables))};

	if (set->connection->remote == NULL && target_schema != NULL &&
		superuser())
		set->keeps_owners = true;

	ddl_name_targets(set, target_schema);
	if (set->tables != NIL)
		write_phases(&script, with_drop);
	connection_end_catalog(level);
	return script.statements;
}

/* The DdlStatements that create here what the types of some Columns need. */
List *
ddl_prepare_columns(Connection *connection, List *columns)
{
	DdlScript script = {.connection = connection,
						.for_this_database = true,
						.phase = PHASE_PREPARE};
	int level;

	if (connection->is_this_database)
		return NIL;
	level = connection_begin_catalog();
	prerequisites_prepare_columns(&script, columns);
	connection_end_catalog(level);
	return script.statements;
}
