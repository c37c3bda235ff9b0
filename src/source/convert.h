/*
 * convert.h
 *	  Matching a source's columns with a table's, and converting its rows.
 */
#ifndef STARLOAD_SOURCE_CONVERT_H
#define STARLOAD_SOURCE_CONVERT_H

#include "utils/relcache.h"

#include "batch/batch.h"
#include "source/cast.h"
#include "source/source.h"

typedef struct Conversion Conversion;

/* Makes rows of layout from a source's rows. */
typedef struct Converter
{
	RowSource *source;
	RowLayout layout;
	Bitmapset *used;		   /* the source's columns that something reads */
	const ParseOptions *parse; /* for the columns added from now on */

	/* May a file's rows be passed on one by one, which saves copying them? */
	bool single_rows;

	/* Private */
	Conversion *conversions;
	AttrNumber last_used;
	ExprContext *context;
	int skip_condition; /* a column, or -1 */
	int reason_column;	/* likewise */
	int64 max_rejects;
	int64 nrejected;
	const Conversion *current; /* while it runs */
	Datum current_value;
	bool current_isnull;
	int64 current_row;
	bool row_is_parsed; /* as in SourceRow */
} Converter;

extern Converter *converter_create(RowSource *source);
extern int converter_add(Converter *converter, AttrNumber from, Oid type,
						 int32 typmod, Oid collation, const char *what);
extern int converter_add_for_column(Converter *converter, AttrNumber from,
									Relation table, AttrNumber column);
extern int converter_add_for_key(Converter *converter, AttrNumber from,
								 Relation table, AttrNumber column);
extern int converter_add_expression(Converter *converter, Node *expression,
									const char *what);
extern void converter_make_key(Converter *converter, int column);
extern void converter_skip_when(Converter *converter, int condition,
								const Bitmapset *columns);
extern void converter_allow_rejects(Converter *converter, int reason_column,
									int64 max_rejects);
extern AttrNumber converter_input(const Converter *converter, int column);
extern void converter_apply(Converter *converter, TupleTableSlot *row,
							int64 number, Datum *values, bool *nulls);
extern void converter_guard(Converter *converter, void (*work)(void *arg),
							void *arg);
extern void converter_read(Converter *converter, Snapshot snapshot,
						   BatchCallback callback, void *arg);

extern AttrNumber *match_columns(const RowSource *source, Relation table,
								 const Bitmapset *left_out);
extern void refuse_near_misses(const RowSource *source, const Bitmapset *used,
							   Relation table, const Bitmapset *filled);
extern char *describe_column(Relation table, AttrNumber column);

#endif /* STARLOAD_SOURCE_CONVERT_H */
