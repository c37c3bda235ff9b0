/*
 * history_types.h
 *	  The types that a history table needs for its source's columns.
 */
#ifndef STARLOAD_PERIOD_HISTORY_TYPES_H
#define STARLOAD_PERIOD_HISTORY_TYPES_H

#include "catalog/pg_attribute.h"

#include "schema/model.h"

/* This also gives each of the set's columns the type that history keeps. */
extern void history_provide_types(const TableSet *set);

/* For a history column that has an enum or other type of its source's. */
extern bool history_type_becomes_text(Oid kept, Oid wanted);
extern bool history_column_may_become_text(Oid relid,
										   Form_pg_attribute column);

#endif /* STARLOAD_PERIOD_HISTORY_TYPES_H */
