/*
 * bad_value.h
 *	  Carrying on after a value that does not convert.
 */
#ifndef STARLOAD_SOURCE_BAD_VALUE_H
#define STARLOAD_SOURCE_BAD_VALUE_H

extern bool type_fails_cleanly(Oid type);
extern ErrorData *catch_bad_value(void (*work)(void *arg), void *arg,
								  bool fails_cleanly);

#endif /* STARLOAD_SOURCE_BAD_VALUE_H */
