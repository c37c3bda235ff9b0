/*
 * feeders.h
 *	  Background workers that send messages to the process that started them.
 */
#ifndef STARLOAD_PARALLEL_FEEDERS_H
#define STARLOAD_PARALLEL_FEEDERS_H

#include "lib/stringinfo.h"

#define MAX_FEEDERS 8

typedef struct Feeders Feeders;

/* The work of feeder "number" out of "count", on a copy of the task. */
typedef void (*FeederWork)(char *task, int number, int count);

extern Feeders *feeders_launch(const char *function, int count,
							   const StringInfoData *task,
							   const char *const *settings, Size backlog);
extern int feeders_count(const Feeders *feeders);
extern char *feeders_receive(Feeders *feeders, int number, Size *size);
extern void feeders_end(Feeders *feeders);

extern void feeder_run(Datum argument, FeederWork work);
extern void feeder_send(const char *data, Size size);

#endif /* STARLOAD_PARALLEL_FEEDERS_H */
