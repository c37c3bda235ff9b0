/*
 * directory.h
 *	  A directory of the server as an export's destination.
 */
#ifndef STARLOAD_EXPORT_DIRECTORY_H
#define STARLOAD_EXPORT_DIRECTORY_H

#include "export/destination.h"

extern Destination *directory_open(const ServerPath *path, bool replace,
								   Destination *first);
extern Destination *directory_attach(const char *address);

#endif /* STARLOAD_EXPORT_DIRECTORY_H */
