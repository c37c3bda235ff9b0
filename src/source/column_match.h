/*
 * column_match.h
 *	  Matching a source's columns with a table's, by name.
 */
#ifndef STARLOAD_SOURCE_COLUMN_MATCH_H
#define STARLOAD_SOURCE_COLUMN_MATCH_H

#include "utils/relcache.h"

#include "source/source.h"

extern AttrNumber *match_columns(const RowSource *source, Relation table,
								 const Bitmapset *left_out);
extern void refuse_near_misses(const RowSource *source, const Bitmapset *used,
							   Relation table, const Bitmapset *filled);
extern char *describe_column(Relation table, AttrNumber column);

#endif /* STARLOAD_SOURCE_COLUMN_MATCH_H */
