/*
 * fresh_scan.h
 *	  An index build's scan of a table that this transaction has filled.
 */
#ifndef STARLOAD_INDEX_FRESH_SCAN_H
#define STARLOAD_INDEX_FRESH_SCAN_H

#include "access/tableam.h"

/*
 * As table_index_build_scan(), for a plain heap that is locked against writers
 * and an index on its plain columns.
 */
extern double scan_fresh_table(Relation table, Relation index,
							   struct IndexInfo *info,
							   IndexBuildCallback callback, void *state);

#endif /* STARLOAD_INDEX_FRESH_SCAN_H */
