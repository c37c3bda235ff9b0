/*
 * money.c
 *	  Whether an amount of money means the same on another server.
 *
 * The type counts the smallest unit of the currency that lc_monetary names, so
 * the bits of 1000 yen read as 10 dollars.  Inside another type it travels as
 * text, whose separators differ between locales too.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"

#include "connect/money.h"

/* The number of decimals, an amount as text, and the locale. */
static char **
money_format(Connection *connection)
{
	int level = connection_begin_catalog();
	List *rows = connection_query(
		connection,
		"SELECT scale(1::money::numeric), (-1234567.5)::money::text,"
		" current_setting('lc_monetary')");

	connection_end_catalog(level);
	return linitial(rows);
}

static bool
holds_money(Connection *remote, Oid type)
{
	/* clang-format off */
	return connection_query(remote, psprintf(
		"WITH RECURSIVE part (type) AS (SELECT '%u'::oid UNION"
		" SELECT inner_type FROM part JOIN pg_type t ON t.oid = type, LATERAL ("
		"  VALUES (typelem), (typbasetype)"
		"  UNION ALL SELECT atttypid FROM pg_attribute WHERE attrelid = typrelid"
		"  UNION ALL SELECT rngsubtype FROM pg_range"
		"   WHERE t.oid IN (rngtypid, rngmultitypid)) AS i (inner_type))"
		" SELECT FROM part WHERE type = %u", type, MONEYOID)) != NIL;
	/* clang-format on */
}

void
require_same_money(Connection *remote, List *columns, const char *label)
{
	char **here = NULL;
	char **there = NULL;

	foreach_ptr(const ResultColumn, column, columns)
	{
		bool is_binary =
			column->type == MONEYOID || column->type == MONEYARRAYOID;
		int aspect = is_binary ? 0 : 1;

		if (!is_binary && column->type < FirstNormalObjectId)
			continue;
		if (here == NULL)
		{
			here = money_format(connection_open(NULL));
			there = money_format(remote);
		}
		if (strcmp(here[aspect], there[aspect]) != 0 &&
			holds_money(remote, column->type))
			ereport(
				ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("money in column \"%s\" of %s would change its value",
					   column->name, label),
				errdetail("lc_monetary is \"%s\" on %s, and \"%s\" here.",
						  there[2], remote->label, here[2]),
				errhint(
					"Set lc_monetary as it is there, or cast the amount to numeric in a source query or mask."));
	}
}
