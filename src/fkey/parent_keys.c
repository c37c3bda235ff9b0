/*
 * parent_keys.c
 *	  Keys that a parent loses, and the search for rows that reference them.
 *
 * This is the parent's side of a foreign key, checked with one join in place
 * of a trigger for each row.  As in ri_triggers.c, each table is read as its
 * owner and without its inheritance children.  Conditions call it "t".
 *
 * The child needs no lock.  Its writers lock the parent row, so a delete waits
 * for those that came first, whose rows the latest snapshot then shows, and
 * later ones wait for the delete.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/sql.h"
#include "fkey/key_match.h"
#include "fkey/parent_keys.h"
#include "join/table_read.h"

typedef struct Search
{
	const ForeignKey *key;
	Caller caller;
	ReportReferenced report;
	void *arg;
} Search;

/* A query for the referenced columns; more continues its select list. */
char *
parent_keys_select(const ForeignKey *key, const char *more)
{
	StringInfo columns = makeStringInfo();

	for (int i = 0; i < key->ncolumns; i++)
		append_item(columns, "%s AS k%d",
					column_reference(key->parent, key->parent_columns[i]), i);
	return psprintf("SELECT %s%s FROM %s t", columns->data, more,
					local_relation_alone(key->parent));
}

/* Run query, which gives some of the rows of select. */
ParentKeys *
parent_keys_read(const ForeignKey *key, char *select, Statement *query)
{
	ParentKeys *keys = palloc(sizeof(ParentKeys));
	Caller caller = act_as_owner(key->parent);

	query->any_schema = true;
	*keys = (ParentKeys){key, select, collect_rows(query)};
	act_as_caller(caller);
	return keys;
}

static Statement *
query_on_keys(const ParentKeys *keys, const char *sql)
{
	Statement *query = statement_create(sql);

	query->any_schema = true;
	statement_attach(query, "keys", keys->rows.rows, keys->rows.desc,
					 keys->rows.count);
	return query;
}

/* Those of the keys that no parent row that meets condition has now. */
ParentKeys *
parent_keys_missing(const ParentKeys *keys, const char *condition)
{
	return parent_keys_read(
		keys->key, keys->select,
		query_on_keys(keys, psprintf("SELECT * FROM keys EXCEPT %s WHERE %s",
									 keys->select, condition)));
}

static void
report_row(TupleTableSlot *row, void *arg)
{
	const Search *search = arg;
	const ForeignKey *key = search->key;
	StringInfo values = makeStringInfo();

	slot_getallattrs(row);
	for (int i = 0; i < key->ncolumns; i++)
		append_item(values, "%s",
					value_for_message(
						TupleDescAttr(row->tts_tupleDescriptor, i)->atttypid,
						row->tts_values[i], false));

	/* What may be shown depends on the caller's rights, not the owner's. */
	switch_role(search->caller);
	search->report(key_for_error(key->parent, key->parent_columns,
								 key->ncolumns, values->data),
				   search->arg);
}

/* Call report if a child row that meets condition references any of keys. */
void
parent_keys_require_unreferenced(const ParentKeys *keys, const char *condition,
								 Snapshot snapshot, ReportReferenced report,
								 void *arg)
{
	const ForeignKey *key = keys->key;
	Search search = {.key = key, .report = report, .arg = arg};
	StringInfo columns = makeStringInfo();
	char *sql;

	if (keys->rows.count == 0)
		return;
	for (int i = 0; i < key->ncolumns; i++)
		append_item(columns, "k%d AS %s", i,
					quote_identifier(get_attname(
						key->parent, key->parent_columns[i], false)));

	/* A LIMIT would favour a quadratic join; the first row ends the query. */
	sql = psprintf("SELECT " PARENT_ALIAS
				   ".* FROM (SELECT %s FROM keys) " PARENT_ALIAS
				   ", %s " CHILD_ALIAS " WHERE %s AND %s",
				   columns->data, local_relation_alone(key->child),
				   (char *) linitial(key_match_conditions(
					   connection_open(NULL), list_make1_oid(key->oid))),
				   condition);

	search.caller = act_as_owner(key->child);
	(void) settings_override(
		"work_mem", psprintf("%d", Max(maintenance_work_mem / 4, 64)));
	statement_run(query_on_keys(keys, sql), snapshot, report_row, &search);
	act_as_caller(search.caller);
}

void
parent_keys_free(ParentKeys *keys)
{
	tuplestore_end(keys->rows.rows);
	pfree(keys);
}
