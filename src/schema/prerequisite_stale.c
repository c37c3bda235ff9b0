/*
 * prerequisite_stale.c
 *	  Comparing an object that exists here with the source's of the same name.
 *
 * Both databases write the statements that would create their object.  A copy
 * never changes one that differs, since other tables may use it.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/catalog.h"
#include "schema/prerequisite_stale.h"

/*
 * Parsing moves a cast of ARRAY[...] onto the elements, so "IN" on a varchar
 * reads differently once it has been dumped and restored.
 */
static const char *
without_array_casts(const char *sql)
{
	static const char *const casts[] = {")::text[]", ")::\"text\"[]",
										")::text", ")::\"text\""};
	char *result;

	if (strstr(sql, "ARRAY[") == NULL)
		return sql;
	result = pstrdup(sql);
	for (int i = 0; i < lengthof(casts); i++)
	{
		size_t length = strlen(casts[i]);
		char *at = result;

		while ((at = strstr(at, casts[i])) != NULL)
		{
			if (isalnum((unsigned char) at[length]) || at[length] == '_')
				at += length;
			else
				memmove(at + 1, at + length, strlen(at + length) + 1);
		}
	}
	return result;
}

/* Do two deparsed statements differ in no more than quotes and parentheses? */
bool
definitions_agree(const char *a, const char *b)
{
	return strcmp(a, b) == 0 ||
		   equal(raw_parser(without_array_casts(a), RAW_PARSE_DEFAULT),
				 raw_parser(without_array_casts(b), RAW_PARSE_DEFAULT));
}

/* The statements of a query in ObjectQueries, without comments or rights. */
static char *
definition_of(Connection *connection, Oid oid, const char *query)
{
	StringInfo sql = makeStringInfo();

	foreach_row(row,
				catalog_query(connection,
							  "WITH o AS (SELECT '%u'::oid) SELECT sql"
							  " FROM (%s) AS s (sql)"
							  " WHERE sql ~ '^(CREATE|ALTER (DOMAIN|TEXT)) '",
							  oid, query))
		appendStringInfo(sql, "\n%s;", row[0]);
	return sql->data;
}

static List *
enum_labels(Connection *connection, Oid type)
{
	List *labels = NIL;

	foreach_row(row,
				catalog_query(connection,
							  "SELECT quote_literal(enumlabel) FROM pg_enum"
							  " WHERE enumtypid = '%u' ORDER BY enumsortorder",
							  type))
		labels = lappend(labels, makeString(row[0]));
	return labels;
}

/* Statements that add the labels that an enum lacks; NULL if that won't do. */
static char *
added_labels(List *wanted, List *present, const char *type)
{
	StringInfo sql = makeStringInfo();
	int next = 0;

	foreach_ptr(String, label, wanted)
	{
		String *following =
			next < list_length(present) ? list_nth(present, next) : NULL;

		if (equal(label, following))
			next++;
		else
			appendStringInfo(sql, "\nALTER TYPE %s ADD VALUE %s%s%s;", type,
							 strVal(label), following ? " BEFORE " : "",
							 following ? strVal(following) : "");
	}
	return next == list_length(present) && sql->len > 0 ? sql->data : NULL;
}

/*
 * Add to stale an object of the source, if its namesake here is defined
 * otherwise.  query gives its statements.  A collation's locale is spelled by
 * its server, so only kinds whose text is portable are compared.
 */
void
stale_compare(StaleObjects *stale, Connection *source, Oid catalog, Oid oid,
			  const char *query)
{
	Connection *local = connection_open(NULL);
	char **address;
	char **here;
	char *wanted;
	char *labels = NULL;

	if (catalog != TypeRelationId && catalog != ProcedureRelationId &&
		catalog != TSConfigRelationId && catalog != TSDictionaryRelationId)
		return;
	address = linitial(catalog_query(
		source, "SELECT * FROM pg_identify_object_as_address('%u', '%u', 0)",
		catalog, oid));
	if (address[1] == NULL)
		report_catalog_changed();
	here = linitial(catalog_query(
		local,
		"SELECT objid, type, identity, quote_ident(left(name, 50) || '_' || objid)"
		" FROM pg_get_object_address(%s, %s, %s),"
		" pg_identify_object(classid, objid, 0)",
		quote_literal_cstr(address[0]), quote_literal_cstr(address[1]),
		quote_literal_cstr(address[2])));

	wanted = definition_of(source, oid, query);
	if (definitions_agree(wanted,
						  definition_of(local, value_oid(here[0]), query)))
		return;

	append_item(stale->names, "%s %s", here[1], here[2]);
	if (catalog == TypeRelationId && type_is_enum(value_oid(here[0])))
		labels = added_labels(enum_labels(source, oid),
							  enum_labels(local, value_oid(here[0])), here[2]);

	/* DROP would take the columns that use the object along. */
	if (labels == NULL && catalog != ProcedureRelationId)
		appendStringInfo(stale->remedies, "\nALTER %s %s RENAME TO %s;",
						 asc_toupper(here[1], strlen(here[1])), here[2],
						 here[3]);
	appendStringInfoString(stale->remedies, labels ? labels : wanted);
}

void
stale_report(const StaleObjects *stale, const Connection *source)
{
	if (stale->names->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
			errmsg("objects that the tables need are defined otherwise in %s",
				   source->label),
			errdetail("These differ: %s.", stale->names->data),
			errhint("Run this first:%s", stale->remedies->data));
}
