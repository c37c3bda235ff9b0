/*
 * destination.h
 *	  Where an export's set of files goes.
 */
#ifndef STARLOAD_EXPORT_DESTINATION_H
#define STARLOAD_EXPORT_DESTINATION_H

#include "nodes/pg_list.h"

#include "base/progress.h"
#include "export/file.h"

typedef enum DestinationKind
{
	DESTINATION_DIRECTORY,
	DESTINATION_CLIENT
} DestinationKind;

typedef struct Destination Destination;
struct Destination
{
	ServerPath path; /* that the members' names follow from */
	ExportSet set;	 /* known once the members are written */

	/* By these a worker finds it. */
	DestinationKind kind;
	const char *address;

	/* Processes write a member's parts in any order. */
	void (*write)(Destination *self, int member, int64 offset,
				  const char *data, Size length);

	/* A hint that a member is complete, or nearly so. */
	void (*flush)(Destination *self, int member);

	/* The digest of a complete member, in hexadecimal. */
	char *(*sha256)(Destination *self, int member);

	/* After the manifest is written: all that can take long, such as syncs. */
	void (*prepare)(Destination *self, Progress *progress);

	/*
	 * Deliver the prepared sets of a call, every manifest after all other
	 * members.  An abort before the end discards them all.
	 */
	void (*publish)(List *destinations);
};

#endif /* STARLOAD_EXPORT_DESTINATION_H */
