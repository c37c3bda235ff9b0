/*
 * kept_plan.h
 *	  Plans of catalog queries that last for the session.
 */
#ifndef STARLOAD_CONNECT_KEPT_PLAN_H
#define STARLOAD_CONNECT_KEPT_PLAN_H

#include "base/statement.h"

extern void use_kept_plan(Statement *query);

#endif /* STARLOAD_CONNECT_KEPT_PLAN_H */
