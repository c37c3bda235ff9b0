/*
 * import.c
 *	  Loading files into a table as they are.
 *
 * Columns are matched, converted and rejected as in any load.  But there is
 * nothing to decide about a row, so each goes to the writer as it is read.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "load/import.h"
#include "load/load.h"
#include "load/load_source.h"
#include "load/pipeline.h"
#include "sequence/position.h"
#include "source/convert_read.h"
#include "source/typed_files.h"
#include "write/writer.h"

typedef struct Import
{
	LoadPlan *plan;
	Progress *progress;
	Writer *writer;		  /* NULL in a dry run */
	TupleTableSlot *slot; /* for the tuples that workers form */
	Spool *rejected;

	/* For counting the rejected rows by file */
	List *tallies;
	int file;
	int64 rows_before;
} Import;

static RowSource *
open_files(const ImportRequest *request)
{
	const LoadSpec *spec = request->load;
	FileRequest files = {spec->source_text,
						 parse_options_from_json(spec->parse),
						 .jobs = request->jobs};

	if (OidIsValid(spec->target))
	{
		files.positional =
			files.parse->file.header == NO_HEADER && spec->columns == NULL;
		load_request_columns(spec, &files);
	}
	return file_source_open(&files);
}

/* A file's word for a type is parsed, and never pasted into a command. */
static void
create_target(const ImportRequest *request, RangeVar *name)
{
	LoadSpec *spec = request->load;
	Oid schema = RangeVarGetCreationNamespace(name);
	StringInfo columns = makeStringInfo();
	TupleDesc desc;

	if (spec->columns != NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("table \"%s\" does not exist", name->relname),
				errhint("Create it first, or leave out columns."));
	spec->source = open_files(request);
	desc = recorded_columns(spec->source);
	if (desc->natts == 0)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("%s has no columns to create a table with",
					   spec->source->label));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		append_item(columns, "%s %s",
					quote_identifier(NameStr(column->attname)),
					format_type_extended(column->atttypid, column->atttypmod,
										 FORMAT_TYPE_TYPEMOD_GIVEN |
											 FORMAT_TYPE_FORCE_QUALIFY));
	}
	run_command(psprintf(
		"CREATE TABLE %s (%s)",
		quote_qualified_identifier(get_namespace_name(schema), name->relname),
		columns->data));
	CommandCounterIncrement();
	spec->target = get_relname_relid(name->relname, schema);
}

/* An append waits for no other writer.  The others must know what is there. */
static void
lock_tables(const ImportRequest *request)
{
	const LoadSpec *spec = request->load;
	LockSet locks = {NIL};

	require_any_column_right(spec->target, ACL_INSERT);
	require_loadable_table(spec->target);
	require_rejects_table(spec);
	if (request->if_exists == IMPORT_RELOAD)
		require_table_right(spec->target, ACL_TRUNCATE);
	else if (request->if_exists == IMPORT_ERROR)
		require_any_column_right(spec->target, ACL_SELECT);

	if (!spec->dry_run &&
		get_rel_persistence(spec->target) != RELPERSISTENCE_TEMP)
		PreventCommandIfReadOnly("import()");
	lockset_add(&locks, spec->target,
				spec->dry_run						? AccessShareLock :
				request->if_exists == IMPORT_RELOAD ? AccessExclusiveLock :
				request->if_exists == IMPORT_ERROR	? WriterLock :
													  RowExclusiveLock);
	if (!spec->dry_run)
		lockset_add_queue(&locks, spec->target, QUEUE_APPEND);
	if (OidIsValid(spec->rejects))
		lockset_add(&locks, spec->rejects,
					spec->dry_run ? AccessShareLock : RowExclusiveLock);
	lockset_acquire(&locks);
}

static void
make_room(const ImportRequest *request)
{
	const LoadSpec *spec = request->load;
	const char *own_rows = local_relation_alone(spec->target);

	if (request->if_exists == IMPORT_RELOAD && !spec->dry_run)
		run_command(psprintf("TRUNCATE %s", own_rows));
	else if (request->if_exists == IMPORT_ERROR &&
			 query_finds_row(psprintf("SELECT FROM %s", own_rows)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("%s has rows already", relation_name(spec->target)),
				errhint("Pass if_exists => 'append' or 'reload'."));
}

static void
write_batch(RowBatch *batch, void *arg)
{
	Import *import = arg;
	int reason = import->plan->reason_column;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);

		if (reason != NO_COLUMN && !nulls[reason])
			spool_put(import->rejected, values, nulls, batch->positions[row]);
		else if (import->writer != NULL)
			writer_put(import->writer, values, nulls, batch->positions[row]);
	}
	if (import->writer == NULL)
		progress_advance(import->progress, batch->nrows);
}

static void
write_tuple(HeapTuple tuple, int64 position, void *arg)
{
	Import *import = arg;

	writer_put_slot(import->writer,
					ExecStoreHeapTuple(tuple, import->slot, false), position);
}

static void
feed_rows(Writer *writer, void *arg)
{
	Import *import = arg;
	Converter *converter = import->plan->converter;

	import->writer = writer;
	if (writer != NULL)
	{
		RowLayout written = {import->plan->nwritten,
							 converter->layout.columns};

		import->slot = MakeSingleTupleTableSlot(layout_to_desc(&written),
												&TTSOpsHeapTuple);
		converter->single_rows = true;
		converter->take_tuple = write_tuple;
		converter->ntuple = written.ncolumns;
	}
	converter_read(converter, InvalidSnapshot, write_batch, import);
}

static void
write_rows(Import *import)
{
	const LoadPlan *plan = import->plan;
	const RowSource *source = plan->spec->source;
	WriterSpec writer = {
		.relid = plan->spec->target,
		.expected_rows = source->estimated_rows,
		.source = source,
		.progress = import->progress,
		.open_references = 1,
	};

	for (int i = 0; i < plan->nwritten; i++)
		writer.columns = lappend_int(writer.columns, plan->attributes[i]);
	(void) writer_run(&writer, feed_rows, import);

	/* A later INSERT must not be given a key that the files had. */
	foreach_int(column, writer.columns)
		sequence_pass_column(writer.relid, (AttrNumber) column);
}

static void
count_rejected(RowBatch *batch, void *arg)
{
	Import *import = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		FileTally *tally = list_nth(import->tallies, import->file);

		while (batch->positions[row] > import->rows_before + tally->rows)
		{
			import->rows_before += tally->rows;
			tally = list_nth(import->tallies, ++import->file);
		}
		tally->rejected++;
	}
}

/* The source's columns fill the target's, which come first in a staged row. */
static LoadPlan *
plan_import(const LoadSpec *spec)
{
	LoadPlan *plan = plan_begin(spec);
	int natts = RelationGetNumberOfAttributes(plan->target);
	Bitmapset *filled = bms_copy(plan->mapping.claimed);

	plan->attributes = palloc(sizeof(AttrNumber) * natts);
	for (AttrNumber column = 1; column <= natts; column++)
	{
		Form_pg_attribute attribute = column_of(plan->target, column);
		AttrNumber from = InvalidAttrNumber;

		if (!attribute->attisdropped && !attribute->attgenerated)
			from = plan_source_column(plan, column);
		if (from != InvalidAttrNumber)
			plan_add_written(plan, column, from, NULL);
		if (from != InvalidAttrNumber || attribute->attgenerated)
			filled = bms_add_member(filled, column);
	}
	plan_rejects(plan);
	check_columns(plan, filled, NULL);
	refuse_columns_left_null(plan, filled);
	return plan;
}

static List *
load_rows(const LoadSpec *spec)
{
	Import import = {plan_import(spec)};
	Rejects *rejects =
		OidIsValid(spec->rejects) ? rejects_plan(import.plan) : NULL;

	import.rejected =
		spool_create(&import.plan->converter->layout, BATCH_BYTES);
	import.progress = spec->source->progress =
		progress_begin_phase(spec->target, import.plan->label,
							 spec->dry_run ? "reading" : "importing", 0);
	if (spec->dry_run)
		feed_rows(NULL, &import);
	else
		write_rows(&import);

	import.tallies = file_source_tallies(spec->source);
	spool_replay(import.rejected, count_rejected, &import);
	if (spool_rows(import.rejected) > 0 && !spec->dry_run)
		rejects_write(rejects, import.rejected, import.progress);
	spool_free(import.rejected);
	progress_end(import.progress);
	plan_close(import.plan);
	return import.tallies;
}

static List *
run_import(const void *arg)
{
	const ImportRequest *request = arg;
	LoadSpec *spec = request->load;
	RangeVar *name = makeRangeVarFromNameList(
		parse_qualified_name(request->target, "target"));

	spec->target = RangeVarGetRelid(name, NoLock, true);
	if (!OidIsValid(spec->target))
		create_target(request, name);
	lock_tables(request);
	if (spec->source == NULL)
		spec->source = open_files(request);
	make_room(request);
	return load_rows(spec);
}

/* A dry run writes no row, but has to create a missing table for a moment. */
List *
import_files(const ImportRequest *request)
{
	return run_or_rehearse(run_import, request, request->load->dry_run);
}
