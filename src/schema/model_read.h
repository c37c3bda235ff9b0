/*
 * model_read.h
 *	  What the files that fill the model share.
 *
 * "tables" is the OIDs of the set's tables.
 */
#ifndef STARLOAD_SCHEMA_MODEL_READ_H
#define STARLOAD_SCHEMA_MODEL_READ_H

#include "schema/catalog.h"
#include "schema/table_set.h"

/* model_sequences.c */
extern void model_read_sequences(TableSet *set, List *tables);

/* model_keys.c */
extern HTAB *model_read_constraints(TableSet *set, List *tables);
extern void model_read_keys(TableSet *set, List *tables);

static inline Table *
model_table_at(const TableSet *set, const char *oid)
{
	Table *table = tableset_find(set, value_oid(oid));

	if (table == NULL || table->definition == NULL)
		report_catalog_changed();
	return table;
}

/* The column with this number; NULL for 0, which stands for an expression. */
static inline Column *
model_column_at(const Table *table, int number)
{
	List *columns = table->definition->columns;

	/* Dropped columns only move the others towards the front. */
	for (int i = Min(number, list_length(columns)) - 1; i >= 0; i--)
		if (((Column *) list_nth(columns, i))->number == number)
			return list_nth(columns, i);
	if (number > 0)
		report_catalog_changed();
	return NULL;
}

/* A pg_get_* function gives NULL for an object that has been dropped. */
static inline char *
model_deparsed(char *text)
{
	if (text == NULL)
		report_catalog_changed();
	return text;
}

#endif /* STARLOAD_SCHEMA_MODEL_READ_H */
