/*
 * ddl_table.c
 *	  The create phase: sequences and tables, ready for their rows.
 *
 * A partition is created on its own and then attached, which keeps its column
 * order and defaults.  An inheritance child declares only what it declared in
 * the source, and is then altered where it differs from what it inherits.
 */
#include "postgres.h"

#include "access/toast_compression.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/catalog.h"
#include "schema/ddl_access.h"
#include "schema/prerequisites.h"
#include "schema/sql_text.h"

/* What a column gets from its table's parents by INHERITS. */
typedef struct InheritedColumn
{
	bool exists;
	bool not_null;
	const char *expression;
	bool ambiguous; /* do the parents' defaults conflict? */
} InheritedColumn;

static bool
same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

static InheritedColumn
inherited_by(const Table *table, const Column *column)
{
	InheritedColumn inherited = {0};

	foreach_ptr(Table, parent, table->is_partition ? NIL : table->inherits)
	{
		const Column *above = model_column(parent, column->name);

		if (above == NULL)
			continue;
		inherited.exists = true;
		inherited.not_null |= above->not_null;
		if (above->expression == NULL)
			continue;
		if (inherited.expression != NULL &&
			!same_text(inherited.expression, above->expression))
			inherited.ambiguous = true;
		inherited.expression = above->expression;
	}
	return inherited;
}

static bool
is_listed(const Column *column, const InheritedColumn *inherited)
{
	return column->is_local || !inherited->exists || inherited->ambiguous;
}

/* Before PostgreSQL 18, NOT NULL is no more than a flag on the column. */
static const TableConstraint *
not_null_constraint(const Column *column)
{
	return TARGET_VERSION >= 18 ? column->not_null_constraint : NULL;
}

static bool
is_written_inline(const TableConstraint *constraint)
{
	return !constraint_is_late(constraint) && is_declared_here(constraint);
}

static void
append_not_null(StringInfo sql, const Table *table, const Column *column)
{
	const TableConstraint *constraint = not_null_constraint(column);

	if (!column->not_null || (constraint && !is_written_inline(constraint)))
		return;
	if (constraint != NULL &&
		strcmp(constraint->name,
			   psprintf("%s_%s_not_null", table->name, column->name)) != 0)
		appendStringInfo(sql, " CONSTRAINT %s",
						 quote_identifier(constraint->name));
	appendStringInfoString(sql, " NOT NULL");
	if (constraint != NULL && constraint->no_inherit)
		appendStringInfoString(sql, " NO INHERIT");
}

/* NULL also for a partition that only shares its table's identity. */
static char *
identity_clause(const Column *column)
{
	const Sequence *sequence;

	if (!column->identity || column->sequences == NIL)
		return NULL;
	sequence = linitial(column->sequences);
	return psprintf("GENERATED %s AS IDENTITY (SEQUENCE NAME %s%s)",
					column->identity == ATTRIBUTE_IDENTITY_ALWAYS ?
						"ALWAYS" :
						"BY DEFAULT",
					sequence->target, sequence->options);
}

static void
append_value(StringInfo sql, const Table *table, const Column *column,
			 const InheritedColumn *inherited)
{
	bool stored = column->generated == ATTRIBUTE_GENERATED_STORED;
	char *identity = identity_clause(column);

	if (identity != NULL)
		appendStringInfo(sql, " %s", identity);
	else if (!column->generated && column->expression != NULL)
		appendStringInfo(sql, " DEFAULT %s",
						 sql_for_copy(column->expression, column->sequences));
	else if (!column->generated && inherited->ambiguous)
		appendStringInfoString(sql, " DEFAULT NULL");
	else if (column->generated &&
			 (inherited->ambiguous ||
			  !same_text(column->expression, inherited->expression)))
	{
		if (!stored)
			require_target_version(18, "a virtual generated column", table,
								   column->name);
		appendStringInfo(sql, " GENERATED ALWAYS AS (%s) %s",
						 sql_for_copy(column->expression, NIL),
						 stored ? "STORED" : "VIRTUAL");
	}
}

static void
start_element(StringInfo elements)
{
	appendStringInfoString(elements, elements->len > 0 ? ",\n    " : "\n    ");
}

static void
append_column(StringInfo elements, const Table *table, const Column *column)
{
	InheritedColumn inherited = inherited_by(table, column);
	const TableConstraint *not_null = not_null_constraint(column);

	if (is_listed(column, &inherited))
	{
		start_element(elements);
		appendStringInfo(elements, "%s %s", quote_identifier(column->name),
						 column->type);
		if (column->collation != NULL)
			appendStringInfo(elements, " COLLATE %s", column->collation);
		append_value(elements, table, column, &inherited);
		append_not_null(elements, table, column);
	}
	else if (not_null != NULL && is_written_inline(not_null))
	{
		start_element(elements);
		appendStringInfoString(elements, constraint_clause(not_null));
	}
}

static char *
table_elements(const Table *table)
{
	StringInfoData elements;

	initStringInfo(&elements);
	foreach_ptr(const Column, column, table->definition->columns)
		append_column(&elements, table, column);
	foreach_ptr(const TableConstraint, constraint,
				table->definition->constraints)
	{
		if (constraint->kind == CONSTRAINT_CHECK &&
			is_written_inline(constraint))
		{
			start_element(&elements);
			appendStringInfoString(&elements, constraint_clause(constraint));
		}
	}
	return elements.data;
}

static void
append_table_clauses(StringInfo sql, const Table *table)
{
	const TableDefinition *definition = table->definition;
	StringInfo parents = makeStringInfo();

	foreach_ptr(Table, parent, table->is_partition ? NIL : table->inherits)
		append_item(parents, "%s", parent->definition->target);
	if (parents->len > 0)
		appendStringInfo(sql, " INHERITS (%s)", parents->data);
	pfree(parents->data);
	if (definition->partition_key != NULL)
		appendStringInfo(sql, " PARTITION BY %s",
						 sql_for_copy(definition->partition_key, NIL));
	if (definition->access_method != NULL &&
		(definition->partition_key == NULL || TARGET_VERSION >= 17))
		appendStringInfo(sql, " USING %s",
						 quote_identifier(definition->access_method));
	if (definition->options != NULL)
		appendStringInfo(sql, " WITH (%s)", definition->options);
	if (script_may_use_tablespace(definition->tablespace))
		appendStringInfo(sql, " TABLESPACE %s",
						 quote_identifier(definition->tablespace));
}

/* A partitioned table has no storage, and PostgreSQL 18 refuses the word. */
static bool
is_created_unlogged(const Table *table)
{
	return table->definition->unlogged &&
		   (table->definition->partition_key == NULL || TARGET_VERSION < 18);
}

static void
write_create(DdlScript *script, Table *table)
{
	char *elements = table_elements(table);
	StringInfoData clauses;

	initStringInfo(&clauses);
	append_table_clauses(&clauses, table);
	script_add(script, DDL_TABLE, table, "CREATE %sTABLE %s (%s\n)%s",
			   is_created_unlogged(table) ? "UNLOGGED " : "",
			   table->definition->target, elements, clauses.data);
	pfree(elements);
	pfree(clauses.data);
}

static void
alter_column(DdlScript *script, Table *table, const Column *column,
			 const char *action, const char *value)
{
	script_add(script, DDL_PROPERTY, table,
			   "ALTER TABLE ONLY %s ALTER COLUMN %s %s%s",
			   table->definition->target, quote_identifier(column->name),
			   action, value);
}

static void
adjust_not_null(DdlScript *script, Table *table, const Column *column,
				const InheritedColumn *inherited)
{
	if (TARGET_VERSION >= 18 && script->connection->version >= 180000)
		return;
	if (column->not_null && !inherited->not_null &&
		!is_listed(column, inherited))
		alter_column(script, table, column, "SET NOT NULL", "");
	if (column->not_null || !inherited->not_null)
		return;

	if (TARGET_VERSION >= 18)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"column \"%s\" of table %s is nullable under a NOT NULL parent, which PostgreSQL %d does not allow",
				column->name, table->qualified, TARGET_VERSION),
			errhint("Make the column NOT NULL in the source."));
	alter_column(script, table, column, "DROP NOT NULL", "");
}

/*
 * Make a new child's column differ from what it inherits as the source's does.
 * This must precede the creation of the child's own children.
 */
static void
adjust_inherited(DdlScript *script, Table *table, const Column *column)
{
	InheritedColumn inherited = inherited_by(table, column);
	bool listed = is_listed(column, &inherited);

	adjust_not_null(script, table, column, &inherited);
	if (column->expression == NULL && inherited.expression != NULL)
		alter_column(script, table, column, "DROP DEFAULT", "");
	else if (!listed && !column->generated &&
			 !same_text(column->expression, inherited.expression))
		alter_column(script, table, column, "SET DEFAULT ",
					 sql_for_copy(column->expression, column->sequences));
	if (!listed && identity_clause(column) != NULL)
		alter_column(script, table, column, "ADD ", identity_clause(column));
}

/* Write a table, after whatever must exist before it. */
void
write_table(DdlScript *script, Table *table)
{
	const TableDefinition *definition = table->definition;

	check_stack_depth();
	if (oid_map_get(script->created, table->oid) != NULL)
		return;
	oid_map_put(script->created, table->oid, table);
	foreach_ptr(Table, parent, table->inherits)
		write_table(script, parent);
	prerequisites_write_for(script, table);

	write_create(script, table);
	if (table->is_partition && table->inherits != NIL)
		script_add(script, DDL_ATTACH_PARTITION, table,
				   "ALTER TABLE %s ATTACH PARTITION %s %s",
				   ((Table *) linitial(table->inherits))->definition->target,
				   definition->target,
				   sql_for_copy(definition->partition_bound, NIL));
	else if (table->inherits != NIL)
		foreach_ptr(const Column, column, definition->columns)
			adjust_inherited(script, table, column);
}

static const char *
storage_word(char storage)
{
	return storage == TYPSTORAGE_PLAIN	  ? "PLAIN" :
		   storage == TYPSTORAGE_EXTERNAL ? "EXTERNAL" :
		   storage == TYPSTORAGE_MAIN	  ? "MAIN" :
											"EXTENDED";
}

static void
write_column_properties(DdlScript *script, Table *table, const Column *column)
{
	if (column->storage)
		alter_column(script, table, column, "SET STORAGE ",
					 storage_word(column->storage));
	if (column->compression)
		alter_column(script, table, column, "SET COMPRESSION ",
					 GetCompressionMethodName(column->compression));
	if (column->statistics != NULL)
		alter_column(script, table, column, "SET STATISTICS ",
					 column->statistics);
	if (column->options != NULL)
		alter_column(script, table, column, "SET ",
					 psprintf("(%s)", column->options));
	if (column->comment != NULL)
		script_comment(script, table, column->comment, "COLUMN %s.%s",
					   table->definition->target,
					   quote_identifier(column->name));
}

/* These come after all the tables, so that no child inherits them. */
static void
write_properties(DdlScript *script, Table *table)
{
	const TableDefinition *definition = table->definition;
	char identity = definition->replica_identity;

	if (definition->of_type != NULL)
		script_add(script, DDL_PROPERTY, table, "ALTER TABLE %s OF %s",
				   definition->target, definition->of_type);
	if (table->kind != RELKIND_FOREIGN_TABLE &&
		(identity == REPLICA_IDENTITY_FULL ||
		 identity == REPLICA_IDENTITY_NOTHING))
		script_add(script, DDL_PROPERTY, table,
				   "ALTER TABLE ONLY %s REPLICA IDENTITY %s",
				   definition->target,
				   identity == REPLICA_IDENTITY_FULL ? "FULL" : "NOTHING");
	script_comment(script, table, definition->comment, "TABLE %s",
				   definition->target);
	foreach_ptr(const Column, column, definition->columns)
		write_column_properties(script, table, column);
}

static void
write_sequence(DdlScript *script, Sequence *sequence)
{
	if (!sequence->identity)
		script_add(script, DDL_SEQUENCE, sequence->table,
				   "CREATE %sSEQUENCE %s AS %s%s",
				   sequence->unlogged ? "UNLOGGED " : "", sequence->target,
				   sequence->type, sequence->options)
			->sequence = sequence;
}

static void
write_sequence_properties(DdlScript *script, Sequence *sequence)
{
	Table *table = sequence->table;

	if (table != NULL && !sequence->identity)
		script_add(script, DDL_PROPERTY, table,
				   "ALTER SEQUENCE %s OWNED BY %s.%s", sequence->target,
				   table->definition->target,
				   quote_identifier(sequence->column->name))
			->sequence = sequence;
	else if (table != NULL && sequence->unlogged != is_created_unlogged(table))
		script_add(script, DDL_PROPERTY, table, "ALTER SEQUENCE %s SET %s",
				   sequence->target,
				   sequence->unlogged ? "UNLOGGED" : "LOGGED")
			->sequence = sequence;
	script_comment(script, table, sequence->comment, "SEQUENCE %s",
				   sequence->target);
}

/* An owned sequence follows its table. */
static void
write_owners(DdlScript *script)
{
	foreach_ptr(Table, table, script->set->tables)
		script_add_owner(script, table, "TABLE", table->definition->target,
						 table->definition->owner);
	foreach_ptr(Sequence, sequence, script->set->sequences)
		if (sequence->table == NULL &&
			ddl_new_owner(script->set, sequence->owner) != NULL)
			script_add_owner(script, NULL, "SEQUENCE", sequence->target,
							 sequence->owner)
				->sequence = sequence;
}

void
write_tables(DdlScript *script)
{
	const TableSet *set = script->set;

	foreach_ptr(Sequence, sequence, set->sequences)
		write_sequence(script, sequence);
	foreach_ptr(Table, table, set->tables)
		write_table(script, table);
	prerequisites_write_rest(script);

	foreach_ptr(Table, table, set->tables)
		write_properties(script, table);
	foreach_ptr(Sequence, sequence, set->sequences)
		write_sequence_properties(script, sequence);
	write_owners(script);
}
