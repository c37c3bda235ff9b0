/*
 * sources.h
 *	  The tables and columns that a snapshot keeps.
 */
#ifndef STARLOAD_PERIOD_SOURCES_H
#define STARLOAD_PERIOD_SOURCES_H

#include "schema/model.h"

extern TableSet *sources_read(Connection *connection, const char *tables,
							  const char *exclude);

#endif /* STARLOAD_PERIOD_SOURCES_H */
