/*
 * report.h
 *	  Progress reports for a call that goes through many tables.
 */
#ifndef STARLOAD_REPORT_H
#define STARLOAD_REPORT_H

#include "base/progress.h"

extern void report_reset(void);
extern Progress *report_begin(Oid relid, const char *label, const char *phase,
							  int64 expected_rows);
extern void report_end(Progress *progress);

#endif /* STARLOAD_REPORT_H */
