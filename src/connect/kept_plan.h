/*
 * kept_plan.h
 *	  Plans of catalog queries that last for the session.
 */
#ifndef STARLOAD_KEPT_PLAN_H
#define STARLOAD_KEPT_PLAN_H

#include "base/statement.h"

extern void use_kept_plan(Statement *query);

#endif /* STARLOAD_KEPT_PLAN_H */
