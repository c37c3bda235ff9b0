/*
 * destination.h
 *	  Where an export's set of files goes.
 */
#ifndef STARLOAD_EXPORT_DESTINATION_H
#define STARLOAD_EXPORT_DESTINATION_H

#include "base/progress.h"
#include "export/file.h"

typedef struct Destination Destination;
struct Destination
{
	ServerPath path;	 /* that the members' names follow from */
	const char *address; /* by which a worker finds it */

	/* Processes write a member's parts in any order. */
	void (*write)(Destination *self, int member, int64 offset,
				  const char *data, Size length);

	/* A hint that a member is complete, or nearly so. */
	void (*flush)(Destination *self, int member);

	/* The digest of a complete member, in hexadecimal. */
	char *(*sha256)(Destination *self, int member);

	/* After the manifest is written: all that can take long, such as syncs. */
	void (*prepare)(Destination *self, ExportSet set, Progress *progress);

	/* Deliver the prepared set.  An abort before that discards it. */
	void (*publish)(Destination *self, ExportSet set);
};

#endif /* STARLOAD_EXPORT_DESTINATION_H */
