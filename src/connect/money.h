/*
 * money.h
 *	  Whether an amount of money means the same on another server.
 */
#ifndef STARLOAD_CONNECT_MONEY_H
#define STARLOAD_CONNECT_MONEY_H

#include "connect/connection.h"

/* columns is a List of ResultColumn, of the source that label names. */
extern void require_same_money(Connection *remote, List *columns,
							   const char *label);

#endif /* STARLOAD_CONNECT_MONEY_H */
