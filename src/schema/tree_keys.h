/*
 * tree_keys.h
 *	  Which rows of a partition or inheritance tree a foreign key counts for.
 */
#ifndef STARLOAD_SCHEMA_TREE_KEYS_H
#define STARLOAD_SCHEMA_TREE_KEYS_H

#include "schema/table_set.h"

extern bool table_is_within(const Table *table, Oid ancestor);
extern List *tree_keys(const TableSet *set, Table *root);
extern bool tree_key_covers(const TableConstraint *key, const Table *table);

#endif /* STARLOAD_SCHEMA_TREE_KEYS_H */
