/*
 * history_types.h
 *	  The types that a history table needs for its source's columns.
 */
#ifndef STARLOAD_PERIOD_HISTORY_TYPES_H
#define STARLOAD_PERIOD_HISTORY_TYPES_H

#include "schema/model.h"

/* This also replaces each domain in the set's columns by its base type. */
extern void history_provide_types(const TableSet *set);

#endif /* STARLOAD_PERIOD_HISTORY_TYPES_H */
