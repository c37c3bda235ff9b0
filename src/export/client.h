/*
 * client.h
 *	  The client as an export's destination.
 */
#ifndef STARLOAD_EXPORT_CLIENT_H
#define STARLOAD_EXPORT_CLIENT_H

#include "export/destination.h"

extern void require_client(void);
extern Destination *client_open(const ServerPath *path, Destination *first);
extern Destination *client_attach(const char *address);

#endif /* STARLOAD_EXPORT_CLIENT_H */
