/*
 * delete.h
 *	  Deleting rows: all that are asked for, or the call fails.
 */
#ifndef STARLOAD_WRITE_DELETE_H
#define STARLOAD_WRITE_DELETE_H

#include "utils/relcache.h"

#include "write/target_rows.h"

typedef struct DeleteSpec
{
	TargetRows rows;
	const char *label; /* the rows, as messages name them: "period 20241" */

	/*
	 * Fire no trigger of a foreign key that references the table, so that no
	 * ON DELETE action runs.  The caller must then check those keys itself.
	 */
	bool caller_checks_references;
} DeleteSpec;

extern void require_no_instead_of_delete(Relation table);
extern void require_no_delete_action(Relation table);
extern int64 delete_rows(const DeleteSpec *spec);

#endif /* STARLOAD_WRITE_DELETE_H */
