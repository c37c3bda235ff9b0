/*
 * model_read.h
 *	  What the files that fill the model share.
 *
 * "tables" is the OIDs of the set's tables.
 */
#ifndef STARLOAD_SCHEMA_MODEL_READ_H
#define STARLOAD_SCHEMA_MODEL_READ_H

#include "schema/catalog.h"
#include "schema/model.h"

/* model.c */
extern Table *model_table_at(const TableSet *set, const char *oid);
extern Column *model_column_at(const Table *table, int number);
extern char *model_deparsed(char *text);

/* model_sequences.c */
extern void model_read_sequences(TableSet *set, List *tables);

/* model_keys.c */
extern HTAB *model_read_constraints(TableSet *set, List *tables);
extern void model_read_keys(TableSet *set, List *tables);

#endif /* STARLOAD_SCHEMA_MODEL_READ_H */
