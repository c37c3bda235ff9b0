/*
 * stage.h
 *	  The hidden directory in which a set is built, and its publication.
 */
#ifndef STARLOAD_EXPORT_STAGE_H
#define STARLOAD_EXPORT_STAGE_H

#include "lib/ilist.h"
#include "utils/resowner.h"

#include "base/progress.h"
#include "export/file.h"

typedef struct ExportStage
{
	ServerPath path;
	char directory[MAXPGPATH];
	int lock; /* descriptor of the lock file, or -1 */
	ResourceOwner owner;
	dlist_node link;
} ExportStage;

extern ExportStage *stage_open(const ServerPath *path);
extern char *stage_member(const char *directory, int member,
						  char result[MAXPGPATH]);
extern void stage_sync(const ExportStage *stage, ExportSet set,
					   Progress *progress);
extern void stage_publish(const ExportStage *stage, ExportSet set,
						  ExportSet old);
extern void stage_close(ExportStage *stage);

#endif /* STARLOAD_EXPORT_STAGE_H */
