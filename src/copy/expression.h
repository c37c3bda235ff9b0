/*
 * expression.h
 *	  An expression that the caller wrote, made safe to put in a query.
 */
#ifndef STARLOAD_COPY_EXPRESSION_H
#define STARLOAD_COPY_EXPRESSION_H

#include "connect/connection.h"

extern char *expression_enclose(const Connection *source, const char *text,
								const char *argument);

#endif /* STARLOAD_COPY_EXPRESSION_H */
