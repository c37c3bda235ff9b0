/*
 * key_match.c
 *	  The SQL condition under which a child row references a parent row.
 *
 * Rows match as they do for the key's triggers: by its own operators, under
 * the parent's collation.  The text comes from a query on the catalog, so that
 * it is the same for this database and for a server.
 */
#include "postgres.h"

#include "base/compat.h"
#include "fkey/key_match.h"
#include "schema/catalog.h"

/*
 * Both sides are cast to the operator's own types, so that no other operator
 * of that name fits better.
 */
static const char conditions_query[] =
	"SELECT string_agg(concat("
	"  '" PARENT_ALIAS ".', quote_ident(p.attname),"
	"  CASE WHEN l.oid <> p.atttypid THEN"
	"    format('::%s.%I', l.typnamespace::regnamespace, l.typname) END,"
	"  format(' OPERATOR(%s.%s) ', o.oprnamespace::regnamespace, o.oprname),"
	"  '" CHILD_ALIAS ".', quote_ident(c.attname),"
	"  CASE WHEN r.oid <> c.atttypid THEN"
	"    format('::%s.%I', r.typnamespace::regnamespace, r.typname) END,"
	"  ' COLLATE ' || co.collnamespace::regnamespace || '.' ||"
	"    quote_ident(co.collname)), ' AND ')"
	" FROM unnest($1) WITH ORDINALITY AS wanted (oid, position)"
	" JOIN pg_constraint k ON k.oid = wanted.oid"
	" CROSS JOIN unnest(k.conkey, k.confkey, k.conpfeqop) AS part (c, p, op)"
	" JOIN pg_attribute c ON c.attrelid = k.conrelid AND c.attnum = part.c"
	" JOIN pg_attribute p ON p.attrelid = k.confrelid AND p.attnum = part.p"
	" JOIN pg_operator o ON o.oid = part.op"
	" JOIN pg_type l ON l.oid = o.oprleft"
	" JOIN pg_type r ON r.oid = o.oprright"
	" LEFT JOIN pg_collation co"
	"   ON co.oid = p.attcollation AND co.oid <> c.attcollation"
	" GROUP BY position ORDER BY position";

/* The condition, as a C string, for the OID of each foreign key. */
List *
key_match_conditions(Connection *connection, List *oids)
{
	int level = connection_begin_catalog();
	List *rows;
	List *conditions = NIL;
	ListCell *cell;

	rows = connection_run(connection, query_of_oids(conditions_query, oids));
	connection_end_catalog(level);
	if (list_length(rows) != list_length(oids))
		report_catalog_changed();

	foreach(cell, rows)
		conditions = lappend(conditions, ((char **) lfirst(cell))[0]);
	return conditions;
}
