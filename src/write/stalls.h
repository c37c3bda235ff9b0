/*
 * stalls.h
 *	  Sparing a process that fills many pages its page faults and WAL writes.
 */
#ifndef STARLOAD_WRITE_STALLS_H
#define STARLOAD_WRITE_STALLS_H

#include "storage/buf.h"

extern void avoid_write_stalls(Buffer last_filled);

#endif /* STARLOAD_WRITE_STALLS_H */
