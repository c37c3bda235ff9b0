/*
 * extension_rows.h
 *	  The rows that users have added to the tables of extensions.
 */
#ifndef STARLOAD_COPY_EXTENSION_ROWS_H
#define STARLOAD_COPY_EXTENSION_ROWS_H

#include "copy/plan.h"

extern void extension_rows_plan(CopyPlan *plan);
extern void extension_rows_copy(const CopyPlan *plan);

#endif /* STARLOAD_COPY_EXTENSION_ROWS_H */
