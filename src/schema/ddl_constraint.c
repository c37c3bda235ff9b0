/*
 * ddl_constraint.c
 *	  The index and constraint phases, which follow the rows.
 *
 * Each index is created on its own table alone and then attached, so that a
 * partition's index keeps its name and can be built apart from the others.
 * A NOT VALID check waits for the rows, since they may break it.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "nodes/parsenodes.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "schema/ddl_access.h"
#include "schema/sql_text.h"

static bool
passes_down(const Table *parent, const TableConstraint *constraint)
{
	const Column *column = NULL;

	if (constraint->kind == NOT_NULL_CONSTRAINT)
	{
		column = model_column(
			parent, ((Column *) linitial(constraint->columns))->name);
		return column != NULL && column->not_null_constraint != NULL;
	}
	foreach_ptr(TableConstraint, inherited, parent->definition->constraints)
		if (strcmp(inherited->name, constraint->name) == 0)
			return true;
	return false;
}

/* A function of a table's whole row cannot exist before the table does. */
bool
constraint_is_late(const TableConstraint *constraint)
{
	return !constraint->validated ||
		   (constraint->kind == CONSTRAINT_CHECK &&
			sql_has_whole_row(constraint->expression));
}

/*
 * Must a check or NOT NULL be written for its table, or does a parent bring
 * it?
 */
bool
is_declared_here(const TableConstraint *constraint)
{
	const Table *table = constraint->table;

	/* ATTACH PARTITION requires the parent's constraints to be there. */
	if (constraint->is_local ||
		(table->is_partition && !constraint_is_late(constraint)))
		return true;
	foreach_ptr(const Table, parent, table->inherits)
		if (passes_down(parent, constraint))
			return false;
	return true;
}

static const char *
timing_words(const TableConstraint *constraint)
{
	if (constraint->deferred)
		return " DEFERRABLE INITIALLY DEFERRED";
	return constraint->deferrable ? " DEFERRABLE" : "";
}

static const char *
validity_words(const TableConstraint *constraint)
{
	if (constraint->enforced)
		return constraint->validated ? "" : " NOT VALID";
	require_target_version(18, "a NOT ENFORCED constraint", constraint->table,
						   constraint->name);
	return " NOT ENFORCED";
}

/* The word, if the constraint is temporal. */
static const char *
temporal_word(const TableConstraint *constraint, const char *word)
{
	if (!constraint->temporal)
		return "";
	require_target_version(18, "a temporal constraint", constraint->table,
						   constraint->name);
	return word;
}

/* A check or NOT NULL, as a table constraint. */
char *
constraint_clause(const TableConstraint *constraint)
{
	char *body;

	if (constraint->kind == CONSTRAINT_CHECK)
		body =
			psprintf("CHECK (%s)", sql_for_copy(constraint->expression, NIL));
	else
	{
		require_target_version(18, "a NOT VALID not-null constraint",
							   constraint->table, constraint->name);
		body = psprintf("NOT NULL %s",
						quote_identifier(
							((Column *) linitial(constraint->columns))->name));
	}
	return psprintf("CONSTRAINT %s %s%s%s", quote_identifier(constraint->name),
					body, constraint->no_inherit ? " NO INHERIT" : "",
					validity_words(constraint));
}

static char *
included_clause(const TableIndex *index)
{
	return index->included ?
			   psprintf(" INCLUDE %s",
						quoted_columns(index->included, "", "")) :
			   "";
}

static char *
options_clause(const TableIndex *index)
{
	return index->options ? psprintf(" WITH (%s)", index->options) : "";
}

static const char *
nulls_clause(const TableIndex *index)
{
	return index->nulls_not_distinct ? " NULLS NOT DISTINCT" : "";
}

static char *
key_definition(const TableIndex *index)
{
	const TableConstraint *key = index->constraint;

	if (key->kind == CONSTRAINT_EXCLUSION)
	{
		if (index->table->definition->partition_key != NULL)
			require_target_version(
				17, "an exclusion constraint on a partitioned table",
				index->table, key->name);
		return sql_for_copy(key->expression, NIL);
	}
	return psprintf("%s%s %s%s%s%s",
					key->kind == CONSTRAINT_PRIMARY ? "PRIMARY KEY" : "UNIQUE",
					nulls_clause(index),
					quoted_columns(key->columns, "",
								   temporal_word(key, " WITHOUT OVERLAPS")),
					included_clause(index), options_clause(index),
					timing_words(key));
}

static char *
index_definition(const TableIndex *index)
{
	if (index->definition != NULL)
		return sql_for_copy(index->definition, NIL);
	return psprintf(
		"USING btree %s%s%s%s", quoted_columns(index->columns, "", ""),
		included_clause(index), nulls_clause(index), options_clause(index));
}

static void
write_index_properties(DdlScript *script, TableIndex *index)
{
	Table *table = index->table;
	const char *target = table->definition->target;
	const char *name = quote_identifier(index->target_name);

	if (script_may_use_tablespace(index->tablespace))
		script_add(script, DDL_PROPERTY, table,
				   "ALTER INDEX %s SET TABLESPACE %s", index->target,
				   quote_identifier(index->tablespace))
			->index = index;
	if (index->statistics != NULL)
		script_add(script, DDL_PROPERTY, table, "ALTER INDEX %s %s",
				   index->target, index->statistics)
			->index = index;
	if (index->clustered)
		script_add(script, DDL_PROPERTY, table, "ALTER TABLE %s CLUSTER ON %s",
				   target, name)
			->index = index;
	if (index->replica_identity)
		script_add(script, DDL_PROPERTY, table,
				   "ALTER TABLE ONLY %s REPLICA IDENTITY USING INDEX %s",
				   target, name)
			->index = index;
	script_comment(script, table, index->comment, "INDEX %s", index->target);
	if (index->constraint != NULL)
		script_comment(script, table, index->constraint->comment,
					   "CONSTRAINT %s ON %s", name, target);
}

static void
write_index(DdlScript *script, TableIndex *index)
{
	Table *table = index->table;
	const char *name = quote_identifier(index->target_name);
	DdlStatement *statement;

	if (index->constraint != NULL)
		statement = script_add(
			script, DDL_KEY, table, "ALTER TABLE ONLY %s ADD CONSTRAINT %s %s",
			table->definition->target, name, key_definition(index));
	else
		statement = script_add(
			script, DDL_INDEX, table, "CREATE %sINDEX %s ON %s%s %s",
			index->unique ? "UNIQUE " : "", name,
			table->definition->partition_key ? "ONLY " : "",
			table->definition->target, index_definition(index));
	statement->index = index;
	statement->constraint = index->constraint;
}

static void
attach_index(DdlScript *script, TableIndex *index)
{
	if (index->parent != NULL)
		script_add(script, DDL_ATTACH_INDEX, index->table,
				   "ALTER INDEX %s ATTACH PARTITION %s", index->parent->target,
				   index->target)
			->index = index;
}

static void
for_each_index(DdlScript *script, const Table *root,
			   void (*write)(DdlScript *, TableIndex *))
{
	foreach_ptr(Table, table, root->members)
		foreach_ptr(TableIndex, index, table->definition->indexes)
			write(script, index);
}

static void
write_statistics(DdlScript *script, Table *table)
{
	foreach_ptr(const Statistics, statistics, table->definition->statistics)
	{
		script_add(script, DDL_STATISTICS, table,
				   "CREATE STATISTICS %s %s FROM %s", statistics->target,
				   sql_for_copy(statistics->definition, NIL),
				   table->definition->target);
		if (statistics->sample != NULL)
			script_add(script, DDL_PROPERTY, table,
					   "ALTER STATISTICS %s SET STATISTICS %s",
					   statistics->target, statistics->sample);
		script_add_owner(script, table, "STATISTICS", statistics->target,
						 statistics->owner);
		script_comment(script, table, statistics->comment, "STATISTICS %s",
					   statistics->target);
	}
}

void
write_indexes(DdlScript *script)
{
	foreach_ptr(const Table, root, script->set->roots)
	{
		for_each_index(script, root, write_index);
		for_each_index(script, root, attach_index);
		for_each_index(script, root, write_index_properties);
		foreach_ptr(Table, table, root->members)
			write_statistics(script, table);
	}
}

static const char *
action_clause(const char *event, char action, List *columns)
{
	const char *words = action == FKCONSTR_ACTION_RESTRICT	 ? "RESTRICT" :
						action == FKCONSTR_ACTION_CASCADE	 ? "CASCADE" :
						action == FKCONSTR_ACTION_SETNULL	 ? "SET NULL" :
						action == FKCONSTR_ACTION_SETDEFAULT ? "SET DEFAULT" :
															   NULL;

	if (words == NULL)
		return "";
	return psprintf(" ON %s %s%s%s", event, words, columns ? " " : "",
					columns ? quoted_columns(columns, "", "") : "");
}

static void
write_foreign_key(DdlScript *script, TableConstraint *key)
{
	const char *period = temporal_word(key, "PERIOD ");
	char *columns = quoted_columns(key->columns, period, "");
	char *parent_columns = quoted_columns(key->parent_columns, period, "");

	if (key->enforced && !key->validated &&
		key->table->definition->partition_key != NULL)
		require_target_version(
			18, "a NOT VALID foreign key on a partitioned table", key->table,
			key->name);
	script_add(
		script, DDL_FOREIGN_KEY, key->table,
		"ALTER TABLE %s ADD CONSTRAINT %s FOREIGN KEY %s REFERENCES %s %s%s%s%s%s%s",
		key->table->definition->target, quote_identifier(key->name), columns,
		key->parent->definition->target, parent_columns,
		key->match == FKCONSTR_MATCH_FULL ? " MATCH FULL" : "",
		action_clause("UPDATE", key->on_update, NIL),
		action_clause("DELETE", key->on_delete, key->on_delete_columns),
		timing_words(key), validity_words(key))
		->constraint = key;
	pfree(columns);
	pfree(parent_columns);
}

/*
 * A key to a partitioned table adds a constraint for each partition, under a
 * name that is made from its columns or, from PostgreSQL 18, its own name.
 * Could an earlier key take the name of this one?
 */
static bool
name_is_at_risk(const TableConstraint *key)
{
	foreach_ptr(const TableConstraint, earlier,
				key->table->definition->foreign_keys)
	{
		if (earlier == key)
			break;
		if (earlier->parent->kind == RELKIND_PARTITIONED_TABLE &&
			(list_difference_ptr(earlier->columns, key->columns) == NIL ||
			 (TARGET_VERSION >= 18 &&
			  strncmp(earlier->name, key->name, strlen(earlier->name)) == 0)))
			return true;
	}
	return false;
}

/*
 * Add a table's foreign keys.  A name that an earlier key could take for its
 * partitions is reserved by a dummy CHECK constraint until its own key is
 * added.
 */
static void
write_foreign_keys(DdlScript *script, Table *table)
{
	const char *target = table->definition->target;

	foreach_ptr(const TableConstraint, key, table->definition->foreign_keys)
		if (name_is_at_risk(key))
			script_add(
				script, DDL_PROPERTY, table,
				"ALTER TABLE %s ADD CONSTRAINT %s CHECK (true)%s NOT VALID",
				target, quote_identifier(key->name),
				table->kind == RELKIND_PARTITIONED_TABLE ? "" : " NO INHERIT");
	foreach_ptr(TableConstraint, key, table->definition->foreign_keys)
	{
		if (name_is_at_risk(key))
			script_add(script, DDL_PROPERTY, table,
					   "ALTER TABLE %s DROP CONSTRAINT %s", target,
					   quote_identifier(key->name));
		write_foreign_key(script, key);
	}
}

static void
write_table_constraints(DdlScript *script, Table *table)
{
	foreach_ptr(TableConstraint, constraint, table->definition->constraints)
		if (constraint_is_late(constraint) && is_declared_here(constraint))
			script_add(script, DDL_CHECK, table, "ALTER TABLE %s ADD %s",
					   table->definition->target,
					   constraint_clause(constraint))
				->constraint = constraint;
	write_foreign_keys(script, table);
}

/* Comment on constraints.  Those with an index get theirs along with it. */
static void
write_comments(DdlScript *script, List *constraints)
{
	foreach_ptr(const TableConstraint, constraint, constraints)
		if (constraint->comment != NULL &&
			(constraint->kind == CONSTRAINT_CHECK ||
			 constraint->kind == CONSTRAINT_FOREIGN ||
			 (constraint->kind == NOT_NULL_CONSTRAINT &&
			  TARGET_VERSION >= 18)))
			script_comment(script, constraint->table, constraint->comment,
						   "CONSTRAINT %s ON %s",
						   quote_identifier(constraint->name),
						   constraint->table->definition->target);
}

void
write_constraints(DdlScript *script)
{
	foreach_ptr(Table, table, script->set->tables)
		write_table_constraints(script, table);
	foreach_ptr(Table, table, script->set->tables)
	{
		const TableDefinition *definition = table->definition;

		write_comments(script, definition->constraints);
		write_comments(script, definition->foreign_keys);
	}
}
