/*
 * ddl_drop.c
 *	  The drop phase: removing an earlier copy, children first.
 *
 * Nothing cascades, so an object outside the set that depends on a target
 * makes its statement fail.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/ddl_script.h"

static void
refuse_dropping_sources(const DdlScript *script)
{
	if (!script->for_this_database)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("with_drop needs target_schema or server"),
			errdetail("The statements would drop the source tables."),
			errhint("Give the schema that holds the copy as target_schema."));
	if (!script->connection->is_this_database)
		return;

	foreach_ptr(const Table, table, script->set->tables)
		if (tableset_find(script->set, ddl_existing_target(table)) != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("target table %s is also a source",
						   table->definition->target),
					errdetail("The statements would drop it."),
					errhint("Give another target_schema."));
}

/* No table of a cycle can go first while its foreign keys stand. */
static void
open_cycle(DdlScript *script, Table *table)
{
	foreach_ptr(TableConstraint, key, table->definition->foreign_keys)
		if (key->parent->root != table->root &&
			key->parent->root->cycle == table->root->cycle)
			script_add(script, DDL_DROP_FOREIGN_KEY, table,
					   "ALTER TABLE IF EXISTS %s DROP CONSTRAINT IF EXISTS %s",
					   table->definition->target, quote_identifier(key->name))
				->constraint = key;
}

/* Partitions go with their table, but inheritance children must be named. */
static void
drop_tree(DdlScript *script, Table *root)
{
	List *tables = list_make1(root);
	StringInfo names = makeStringInfo();

	foreach_ptr(const Table, table, tables)
	{
		append_item(names, "%s", table->definition->target);
		if (table->definition->partition_key == NULL)
			tables = list_concat_unique_ptr(tables, table->heirs);
	}
	script_add(script, DDL_DROP_TABLE, root, "DROP TABLE IF EXISTS %s",
			   names->data);
}

/* Does a tree other than its owner's draw from the sequence? */
static bool
is_shared(const Sequence *sequence)
{
	if (sequence->table == NULL || sequence->identity)
		return false;
	foreach_ptr(Table, table, sequence->users)
		if (table->root != sequence->table->root)
			return true;
	return false;
}

void
write_drops(DdlScript *script)
{
	const TableSet *set = script->set;

	refuse_dropping_sources(script);
	foreach_ptr(Table, table, set->tables)
		if (table->root->cycle != 0)
			open_cycle(script, table);
	foreach_ptr(Sequence, sequence, set->sequences)
		if (is_shared(sequence))
			script_add(script, DDL_DISOWN_SEQUENCE, sequence->table,
					   "ALTER SEQUENCE IF EXISTS %s OWNED BY NONE",
					   sequence->target)
				->sequence = sequence;

	for (int i = list_length(set->roots) - 1; i >= 0; i--)
		drop_tree(script, list_nth(set->roots, i));

	foreach_ptr(Sequence, sequence, set->sequences)
		if (sequence->table == NULL || is_shared(sequence))
			script_add(script, DDL_DROP_SEQUENCE, NULL,
					   "DROP SEQUENCE IF EXISTS %s", sequence->target)
				->sequence = sequence;
}
