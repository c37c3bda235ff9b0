/*
 * typed_files.c
 *	  The rows of files, in the types that the files record.
 *
 * This serves a call that has no table to take the types from.  A manifest and
 * a Parquet file record types; the columns of other files are text.
 */
#include "postgres.h"

#include "executor/tuptable.h"

#include "base/compat.h"
#include "source/convert_read.h"
#include "source/file_source.h"
#include "source/typed_files.h"

typedef struct TypedFiles
{
	RowSource base;
	Converter *converter;

	/* While reading */
	TupleTableSlot *row;
	RowCallback callback;
	void *arg;
} TypedFiles;

/* A position in the type's name would be shown in the caller's statement. */
static void
name_recorded_type(void *description)
{
	errposition(0);
	errcontext("%s", (const char *) description);
}

/* The columns of a file source, each with its recorded type. */
TupleDesc
recorded_columns(const RowSource *files)
{
	TupleDesc desc = CreateTupleDescCopy(files->desc);

	for (AttrNumber i = 1; i <= desc->natts; i++)
	{
		const char *declared = file_source_declared_type(files, i);
		const char *name = NameStr(TupleDescAttr(files->desc, i - 1)->attname);
		ErrorContextCallback context = {error_context_stack,
										name_recorded_type};
		Oid type;
		int32 typmod;

		if (declared == NULL)
			continue;
		context.arg = psprintf("type \"%s\" of column \"%s\" in %s", declared,
							   name, files->label);
		error_context_stack = &context;
		compat_parse_type(declared, &type, &typmod);
		error_context_stack = context.previous;
		TupleDescInitEntry(desc, i, name, type, typmod, 0);
	}
	return desc;
}

static void
pass_rows(RowBatch *batch, void *arg)
{
	TypedFiles *source = arg;
	int columns = source->base.desc->natts;

	for (int i = 0; i < batch->nrows; i++)
	{
		TupleTableSlot *row = ExecClearTuple(source->row);

		memcpy(row->tts_values, batch_values(batch, i),
			   columns * sizeof(Datum));
		memcpy(row->tts_isnull, batch_nulls(batch, i), columns * sizeof(bool));
		source->callback(ExecStoreVirtualTuple(row), source->arg);
	}
}

static void
read_typed_files(RowSource *base, Snapshot snapshot, RowCallback callback,
				 void *arg)
{
	TypedFiles *source = (TypedFiles *) base;

	source->row = MakeSingleTupleTableSlot(base->desc, &TTSOpsVirtual);
	source->callback = callback;
	source->arg = arg;
	converter_read(source->converter, snapshot, pass_rows, source);
}

/* jobs is 0 for the default. */
RowSource *
typed_files_open(const char *path, int jobs)
{
	FileRequest request = {path, &default_parse_options, .jobs = jobs};
	RowSource *files = file_source_open(&request);
	TypedFiles *source = palloc0(sizeof(TypedFiles));

	source->base = (RowSource){.label = files->label,
							   .desc = recorded_columns(files),
							   .estimated_rows = files->estimated_rows,
							   .read = read_typed_files};
	source->converter = converter_create(files);
	for (AttrNumber i = 1; i <= files->desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(source->base.desc, i - 1);

		(void) converter_add(
			source->converter, i, column->atttypid, column->atttypmod,
			column->attcollation,
			psprintf("column \"%s\"", NameStr(column->attname)));
	}
	return &source->base;
}
