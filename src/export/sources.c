/*
 * sources.c
 *	  What an export reads: one source or a list of tables, here or on a
 *	  server.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "export/sources.h"
#include "schema/table_set.h"
#include "source/file_source.h"
#include "source/remote_source.h"
#include "source/typed_files.h"

/* A remote source, with values that traveled as text back in their types. */
typedef struct TypedSource
{
	RowSource base;
	RowSource *remote;
	List *parsed;	  /* the indexes of those columns */
	FmgrInfo *inputs; /* by index */
	Oid *parameters;

	TupleTableSlot *row;
	MemoryContext row_context;
	RowCallback callback;
	void *arg;
} TypedSource;

/*
 * The Tables of a list that each get a set.  A partitioned table stands for
 * its partitions.  An inheritance child may have more columns than its parent,
 * so it stands for itself.
 */
List *
export_tables(Connection *remote, const char *list)
{
	TableChoice choice = {
		.tables = list, .follow = FOLLOW_NONE, .acts_on_rows = true};
	TableSet *set = remote ? tableset_read_locked(remote, &choice) :
							 tableset_read(connection_open(NULL), &choice);
	List *tables = NIL;

	foreach_ptr(Table, table, set->tables)
		if (!table->is_partition)
			tables = lappend(tables, table);
	return tables;
}

/* The source that gives the rows of one of those tables. */
char *
export_table_text(const Table *table)
{
	if (table->heirs != NIL && table->kind != RELKIND_PARTITIONED_TABLE &&
		!table->has_chunks)
		return psprintf("SELECT * FROM ONLY %s", table->qualified);
	return table->qualified;
}

/* The type that a format should see in a column that travels as text. */
static Oid
local_type(const ResultColumn *column)
{
	bool is_array = column->type_name[strlen(column->type_name) - 1] == ']';
	Oid element = column->type;

	/* The OIDs of users' types mean nothing here. */
	if (is_array && column->type < FirstGenbkiObjectId)
		element = get_element_type(column->type);
	switch (element)
	{
		case BPCHAROID:
		case INTERVALOID:
		case JSONBOID:
		case JSONOID:
		case VARCHAROID:
			return column->type;
		case BOXOID: /* its arrays have another delimiter */
			return TEXTOID;
		default:
			return is_array ? TEXTARRAYOID : TEXTOID;
	}
}

static void
parse_row(TupleTableSlot *remote, void *arg)
{
	TypedSource *source = arg;
	TupleTableSlot *row = ExecClearTuple(source->row);
	int columns = source->base.desc->natts;
	MemoryContext previous = MemoryContextSwitchTo(source->row_context);

	memcpy(row->tts_values, remote->tts_values, columns * sizeof(Datum));
	memcpy(row->tts_isnull, remote->tts_isnull, columns * sizeof(bool));
	foreach_int(i, source->parsed)
		if (!row->tts_isnull[i])
			row->tts_values[i] = InputFunctionCall(
				&source->inputs[i], TextDatumGetCString(row->tts_values[i]),
				source->parameters[i], -1);
	MemoryContextSwitchTo(previous);
	source->callback(ExecStoreVirtualTuple(row), source->arg);
	MemoryContextReset(source->row_context);
}

static void
read_typed(RowSource *base, Snapshot snapshot, RowCallback callback, void *arg)
{
	TypedSource *source = (TypedSource *) base;
	int level = settings_override("array_nulls", "on");

	source->row = MakeSingleTupleTableSlot(base->desc, &TTSOpsVirtual);
	source->row_context = AllocSetContextCreate(CurrentMemoryContext,
												"starload export remote row",
												ALLOCSET_DEFAULT_SIZES);
	source->callback = callback;
	source->arg = arg;
	source->remote->read(source->remote, snapshot, parse_row, source);
	settings_restore(level);
}

static RowSource *
restore_types(RowSource *remote)
{
	TypedSource *source = palloc0(sizeof(TypedSource));

	source->base = *remote;
	source->base.desc = CreateTupleDescCopy(remote->desc);
	source->base.read = read_typed;
	source->remote = remote;
	source->inputs = palloc(remote->desc->natts * sizeof(FmgrInfo));
	source->parameters = palloc(remote->desc->natts * sizeof(Oid));
	foreach_ptr(const ResultColumn, column, remote_source_columns(remote))
	{
		int i = foreach_current_index(column);
		Oid type = local_type(column);
		Oid input;

		if (!bms_is_member(i + 1, remote->verbatim) || type == TEXTOID)
			continue;
		TupleDescInitEntry(source->base.desc, i + 1, column->name, type,
						   type == column->type ? column->typmod : -1, 0);
		getTypeInputInfo(type, &input, &source->parameters[i]);
		fmgr_info(input, &source->inputs[i]);
		source->parsed = lappend_int(source->parsed, i);
	}
	return source->parsed != NIL ? &source->base : remote;
}

static ExportSource
open_remote(RowSource *rows)
{
	ExportSource source = {restore_types(rows)};

	foreach_ptr(const ResultColumn, column, remote_source_columns(rows))
		source.types = lappend(source.types, column->type_name);
	return source;
}

/* A user's type gets its schema, so that any search_path finds it. */
static ExportSource
open_local(RowSource *rows)
{
	ExportSource source = {rows};

	for (int i = 0; i < rows->desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(rows->desc, i);
		bits16 flags = FORMAT_TYPE_TYPEMOD_GIVEN;

		if (column->atttypid >= FirstNormalObjectId)
			flags |= FORMAT_TYPE_FORCE_QUALIFY;
		source.types = lappend(
			source.types,
			format_type_extended(column->atttypid, column->atttypmod, flags));
	}
	return source;
}

ExportSource
export_source_open(Connection *remote, const char *text, int jobs)
{
	if (remote != NULL)
		return open_remote(remote_source_open(remote, text));
	return open_local(source_is_path(text) ? typed_files_open(text, jobs) :
											 source_open(text));
}
