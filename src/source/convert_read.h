/*
 * convert_read.h
 *	  Reading a whole source through a converter, in the way that suits it.
 */
#ifndef STARLOAD_SOURCE_CONVERT_READ_H
#define STARLOAD_SOURCE_CONVERT_READ_H

#include "source/convert.h"

extern RowRequest converter_request(Converter *converter);
extern void converter_read(Converter *converter, Snapshot snapshot,
						   BatchCallback callback, void *arg);

#endif /* STARLOAD_SOURCE_CONVERT_READ_H */
