/*
 * order.h
 *	  Putting tables in foreign key order.
 */
#ifndef STARLOAD_SCHEMA_ORDER_H
#define STARLOAD_SCHEMA_ORDER_H

#include "schema/table.h"

extern void sort_tables_by_name(List *tables);
extern void order_parents_first(List *roots);

#endif /* STARLOAD_SCHEMA_ORDER_H */
