/*
 * transfer.h
 *	  Moving one table's rows from the source to the target.
 */
#ifndef STARLOAD_COPY_TRANSFER_H
#define STARLOAD_COPY_TRANSFER_H

#include "copy/plan.h"

extern void transfer_require_rights(const CopyPlan *plan,
									const Transfer *transfer);
extern void transfer_run(const CopyPlan *plan, Transfer *transfer,
						 List *proven_keys);

#endif /* STARLOAD_COPY_TRANSFER_H */
