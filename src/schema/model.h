/*
 * model.h
 *	  Reading the definitions of a set of tables.
 */
#ifndef STARLOAD_SCHEMA_MODEL_H
#define STARLOAD_SCHEMA_MODEL_H

#include "schema/table_set.h"

extern void model_read(TableSet *set);
extern void model_read_outline(TableSet *set);
extern Column *model_column(const Table *table, const char *name);
extern List *model_columns(const Table *table, List *names);
extern List *model_column_names(List *columns);
extern double model_estimated_rows(List *tables);

#endif /* STARLOAD_SCHEMA_MODEL_H */
