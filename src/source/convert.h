/*
 * convert.h
 *	  Converting a source's rows, column by column.
 */
#ifndef STARLOAD_SOURCE_CONVERT_H
#define STARLOAD_SOURCE_CONVERT_H

#include "utils/relcache.h"

#include "batch/batch.h"
#include "source/cast.h"
#include "source/column_match.h"

/* How one column is made.  With neither from nor expression, it is null. */
typedef struct Conversion
{
	AttrNumber from;
	Cast *cast;
	ExprState *expression;
	const char *what;
	bool source_parses; /* in a row that is_parsed */
	bool skippable;		/* see converter_skip_when() */
} Conversion;

/* Makes rows of layout from a source's rows. */
typedef struct Converter
{
	RowSource *source;
	RowLayout layout;
	Bitmapset *used;		   /* the source's columns that something reads */
	const ParseOptions *parse; /* for the columns added from now on */

	/* May a file's rows be passed on one by one, which saves copying them? */
	bool single_rows;

	/*
	 * If set, this may be given a file's row in place of the batch callback:
	 * a heap tuple of the first ntuple columns, of a row that is not rejected.
	 */
	void (*take_tuple)(HeapTuple tuple, int64 position, void *arg);
	int ntuple;

	/* Private to convert.c and convert_read.c */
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
extern void converter_apply_to_values(Converter *converter,
									  TupleTableSlot *row, int64 number,
									  Datum *values, bool *nulls);
extern void converter_reject_row(Converter *converter, SourceRow *row,
								 int64 number);
extern void converter_guard(Converter *converter, void (*work)(void *arg),
							void *arg);

#endif /* STARLOAD_SOURCE_CONVERT_H */
