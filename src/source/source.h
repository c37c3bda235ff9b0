/*
 * source.h
 *	  The rows of a table, view or query, read once.
 */
#ifndef STARLOAD_SOURCE_SOURCE_H
#define STARLOAD_SOURCE_SOURCE_H

#include "nodes/parsenodes.h"

#include "base/progress.h"
#include "scan/scan_plan.h"
#include "source/parse_options.h"

typedef struct RowSource RowSource;

/* A value that is asked of a source that reads files. */
typedef struct ValueRequest
{
	AttrNumber from; /* InvalidAttrNumber for a null */
	Oid type;		 /* that it is meant for, if any */
	int32 typmod;
	bool parse; /* may the source give it that type, by the inline parsers? */
} ValueRequest;

/* All that one reading asks for. */
typedef struct RowRequest
{
	int count;
	ValueRequest *values;
	const ParseOptions *options;

	/* A parsed row may come as a heap tuple of so many values; or 0. */
	int ntuple;
} RowRequest;

/* The values asked for, which are valid and may be changed in a callback. */
typedef struct SourceRow
{
	Datum *values;
	bool *nulls;
	bool is_parsed;	   /* are all that may be parsed?  Otherwise none is. */
	HeapTuple tuple;   /* NULL, or all there is of the row */
	const text *fault; /* NULL, or why the row can only be rejected */
} SourceRow;

typedef void (*SourceRowCallback)(SourceRow *row, void *arg);

/* A local source comes from source_open(); other kinds fill this in alike. */
struct RowSource
{
	const char *label; /* what errors call it */
	TupleDesc desc;
	int64 estimated_rows; /* 0 when unknown */

	/* The columns, by number, whose text an output function wrote */
	Bitmapset *verbatim;

	/* Pass every row, in order, to callback. */
	void (*read)(RowSource *source, Snapshot snapshot, RowCallback callback,
				 void *arg);

	/* If set, a load calls this between reading the source and writing. */
	void (*after_reading)(void *arg);
	void *after_reading_arg;

	/* Files only */
	Bitmapset *parsable; /* the columns that are text in the files */
	Bitmapset *added;  /* _file and _line, which match no name by themselves */
	Bitmapset *in_utc; /* whose timestamps without a zone are meant as UTC */
	bool has_array_nulls; /* is NULL a null, whatever array_nulls says? */
	const struct WrittenStyle **styles; /* by column, for the verbatim ones */
	Progress *progress; /* gets the bytes that are read; may be NULL */
	void (*read_values)(RowSource *source, const RowRequest *request,
						SourceRowCallback callback, void *arg);

	/*
	 * Have workers begin on the next reading, which must have equal options.
	 * Returns whether any has.
	 */
	bool (*read_ahead)(RowSource *source, const RowRequest *request);
	char *(*locate_row)(const RowSource *source,
						int64 row); /* may give NULL */

	/* Local sources only */
	Oid relid; /* the relation that the text names; InvalidOid for a query */
	Statement *statement;
	bool allows_parallel_mode; /* is nothing in it parallel unsafe? */
};

static inline bool
value_requests_equal(ValueRequest a, ValueRequest b)
{
	return a.from == b.from && a.type == b.type && a.typmod == b.typmod &&
		   a.parse == b.parse;
}

extern void source_read_values(RowSource *source, const RowRequest *request,
							   SourceRowCallback callback, void *arg);
extern AttrNumber source_find_column(const RowSource *source,
									 const char *name);
extern char *source_describe_row(const RowSource *source, int64 row);
extern char *source_name_row(const RowSource *source, int64 row);
extern void source_report_fault(const RowSource *source, int64 row,
								const text *fault);
extern RawStmt *source_parse(const char *sql);
extern RowSource *source_open(const char *text);
extern PlannedStmt *source_plan(const RowSource *source);
extern void source_check_snapshot(const RowSource *source, Snapshot snapshot);
extern void require_not_rewritten(Oid relid, Snapshot snapshot);

#endif /* STARLOAD_SOURCE_SOURCE_H */
