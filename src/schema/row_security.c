/*
 * row_security.c
 *	  Row security for a table that holds another's rows.
 *
 * Policies are not copied, so such a table shows its rows only to its owner
 * until it gets some.  Otherwise default privileges and pg_read_all_data would
 * show rows that the source hides.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/names.h"
#include "base/rights.h"
#include "schema/row_security.h"

static bool
forces_row_security(const Table *source)
{
	return source->definition->forces_row_security ||
		   source->root->definition->forces_row_security;
}

/*
 * The statement for a target, by its qualified name; NULL if it needs none.
 * A partition or child can be read directly, so its root's setting counts too.
 */
char *
row_security_statement(const Table *source, const char *target,
					   bool keeps_owner)
{
	const TableDefinition *own = source->definition;
	const TableDefinition *root = source->root->definition;

	if (!own->row_security && !root->row_security)
		return NULL;
	return psprintf("ALTER TABLE ONLY %s ENABLE ROW LEVEL SECURITY%s", target,
					keeps_owner && forces_row_security(source) ?
						", FORCE ROW LEVEL SECURITY" :
						"");
}

/* Is that statement to force it, on a table that has its final owner? */
bool
row_security_is_forced(Oid target, const Table *source)
{
	return forces_row_security(source) &&
		   strcmp(GetUserNameFromId(relation_owner(target), false),
				  source->definition->owner) == 0;
}

/* Run the statement on such a table. */
void
row_security_inherit(Oid target, const Table *source)
{
	char *sql = row_security_statement(source, relation_name(target),
									   row_security_is_forced(target, source));

	if (sql != NULL)
		run_command(sql);
}

/*
 * A new partition can be read directly, and default privileges may let roles
 * do so.  PostgreSQL does not give it the row security of its parent.
 */
void
row_security_follow_parent(Oid partition)
{
	Relation parent =
		table_open(get_partition_parent(partition, false), NoLock);
	bool is_on = parent->rd_rel->relrowsecurity;

	table_close(parent, NoLock);
	if (is_on)
		run_command(psprintf("ALTER TABLE ONLY %s ENABLE ROW LEVEL SECURITY",
							 relation_name(partition)));
}
