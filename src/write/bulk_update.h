/*
 * bulk_update.h
 *	  An UPDATE whose index entries are made many at a time.
 */
#ifndef STARLOAD_WRITE_BULK_UPDATE_H
#define STARLOAD_WRITE_BULK_UPDATE_H

#include "base/statement.h"

extern uint64 bulk_update_run(Statement *update);

#endif /* STARLOAD_WRITE_BULK_UPDATE_H */
