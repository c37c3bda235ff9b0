/*
 * order.h
 *	  The order in which many loads run.
 */
#ifndef STARLOAD_STAR_ORDER_H
#define STARLOAD_STAR_ORDER_H

#include "nodes/pg_list.h"

extern List *star_order(List *loads);

#endif /* STARLOAD_STAR_ORDER_H */
