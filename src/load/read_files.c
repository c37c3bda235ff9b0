/*
 * read_files.c
 *	  The rows of files as a function's result.
 */
#include "postgres.h"

#include "base/names.h"
#include "base/sql.h"
#include "load/import.h"
#include "source/convert_read.h"
#include "source/file_source.h"

typedef struct StoredRows
{
	TupleDesc desc;
	Tuplestorestate *rows;
	Progress *progress;
} StoredRows;

static void
store_batch(RowBatch *batch, void *arg)
{
	StoredRows *result = arg;

	for (int row = 0; row < batch->nrows; row++)
		tuplestore_putvalues(result->rows, result->desc,
							 batch_values(batch, row),
							 batch_nulls(batch, row));
	progress_advance(result->progress, batch->nrows);
}

static AttrNumber
require_file_column(const RowSource *source, const char *name)
{
	AttrNumber from = source_find_column(source, name);
	StringInfo names = makeStringInfo();

	for (int i = 0; i < source->desc->natts; i++)
	{
		const char *own = NameStr(TupleDescAttr(source->desc, i)->attname);

		if (from == InvalidAttrNumber && strcmp(own, name) == 0)
			from = (AttrNumber) (i + 1);
		append_item(names, "\"%s\"", own);
	}
	if (from == InvalidAttrNumber)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s has no column \"%s\"", source->label, name),
			errdetail("Its columns are %s.", names->data),
			errhint(
				"Use those names, or check \"header\" and \"delimiter\" in parse."));
	return from;
}

/* Store the columns that desc names, with its types. */
void
read_files(const char *path, Jsonb *parse, TupleDesc desc,
		   Tuplestorestate *rows)
{
	FileRequest request = {path, parse_options_from_json(parse),
						   .positional = true};
	StoredRows result = {desc, rows};
	Converter *converter;

	for (int i = 0; i < desc->natts; i++)
	{
		char *name = NameStr(TupleDescAttr(desc, i)->attname);

		if (strcmp(name, "_file") == 0)
			request.with_file = true;
		else if (strcmp(name, "_line") == 0)
			request.with_line = true;
		else
			request.names = lappend(request.names, name);
	}
	converter = converter_create(file_source_open(&request));
	converter->parse = request.parse;
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		const char *name = NameStr(column->attname);

		(void) converter_add(
			converter, require_file_column(converter->source, name),
			column->atttypid, column->atttypmod, column->attcollation,
			psprintf("column \"%s\"", name));
	}

	result.progress = converter->source->progress = progress_begin_phase(
		InvalidOid, converter->source->label, "reading", 0);
	converter_read(converter, InvalidSnapshot, store_batch, &result);
	progress_end(result.progress);
}
