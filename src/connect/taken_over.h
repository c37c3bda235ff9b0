/*
 * taken_over.h
 *	  Has an extension taken over a table, in this or another database?
 */
#ifndef STARLOAD_CONNECT_TAKEN_OVER_H
#define STARLOAD_CONNECT_TAKEN_OVER_H

#include "connect/connection.h"

extern bool connection_table_is_taken_over(Connection *connection, Oid relid);

#endif /* STARLOAD_CONNECT_TAKEN_OVER_H */
