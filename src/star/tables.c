/*
 * tables.c
 *	  The tables of a star, and which of them are facts.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"

#include "base/compat.h"
#include "fkey/foreign_key.h"
#include "schema/table_set.h"
#include "star/tables.h"

/* Does another table reference it, whether or not that is in the star? */
static bool
is_referenced(const Table *table)
{
	List *members = find_all_inheritors(table->oid, AccessShareLock, NULL);

	LockRelationOid(table->oid, AccessShareLock);
	foreach_ptr(const ForeignKey, key, foreign_keys_to(members))
		if (!list_member_oid(members, key->child))
			return true;
	return false;
}

/* The kinds are those that foreign keys show; options may change them. */
void
star_find_tables(Star *star)
{
	TableChoice choice = {.tables = star->table_list,
						  .follow = FOLLOW_PARENTS,
						  .acts_on_rows = true};
	TableSet *set = tableset_read(connection_open(NULL), &choice);

	connection_close(set->connection);
	foreach_ptr(const Table, root, set->roots)
	{
		StarTable *table = palloc0(sizeof(StarTable));

		table->star = star;
		table->name = root->qualified;
		table->bare_name = root->name;
		table->is_referenced = is_referenced(root);
		table->load.spec = load_spec_create(
			root->depends_on != NIL && !table->is_referenced ? LOAD_FACT :
															   LOAD_DIMENSION,
			root->oid);
		star->tables = lappend(star->tables, table);
	}
}

/* NULL if it is not in the star. */
StarTable *
star_table(const Star *star, Oid relid)
{
	foreach_ptr(StarTable, table, star->tables)
		if (table->load.spec->target == relid)
			return table;
	return NULL;
}

static void
name_the_table(void *table)
{
	errcontext("load of %s", ((const StarTable *) table)->name);
}

/* Run a step, whose errors will say which table they are about. */
void
star_for_table(StarTable *table, void (*step)(StarTable *table))
{
	ErrorContextCallback context = {error_context_stack, name_the_table,
									table};

	error_context_stack = &context;
	step(table);
	error_context_stack = context.previous;
}
