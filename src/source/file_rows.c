/*
 * file_rows.c
 *	  Turning files into rows of the wanted values, in any process.
 *
 * Only the inline parsers run here, and they raise no error.  If one declines
 * a value, the row is passed on as the file has it, and the caller's own casts
 * convert it, report it or reject it.  So no rule exists twice.
 *
 * Processes take turns.  Turn t of file f belongs to process (f + t) modulo
 * their number.  A turn is one chunk, or all of a file that is small or that
 * can only be decompressed from its start.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/names.h"
#include "source/file_rows.h"
#include "source/parse.h"
#include "source/parse_nested.h"

#define MIN_SHARED_BYTES (512 * 1024)

/* The values of so many rows are freed together. */
#define ROWS_PER_RESET 64

/* What makes one value of each row. */
typedef struct ValueMaker
{
	int column;			/* of the current file, or a FROM_ */
	Oid file_type;		/* as in FileColumn */
	TextParser *parser; /* or NULL */
	int64 greatest;		/* of the type that an integer is to have; or 0 */
	JsonUse json;
} ValueMaker;

typedef struct RowMaker
{
	const FilePlan *plan;
	FileSink *sink;
	ValueMaker *makers;
	SourceRow row;
	Datum file_name;
	Arena arena;
	int rows_since_reset;
} RowMaker;

/* The reader's columns under these names, or under its own if that is NIL. */
TupleDesc
file_columns_desc(const FileReader *reader, List *names)
{
	TupleDesc desc = CreateTemplateTupleDesc(reader->ncolumns);

	for (int i = 0; i < reader->ncolumns; i++)
	{
		const FileColumn *column = &reader->columns[i];
		char *name = pstrdup(names ? list_nth(names, i) : column->name);

		truncate_identifier(name, (int) strlen(name), false);
		TupleDescInitEntry(desc, (AttrNumber) (i + 1), name,
						   column->type ? column->type : TEXTOID,
						   column->type ? column->typmod : -1, 0);
	}
	return desc;
}

RowLayout
file_row_layout(const FilePlan *plan, bool is_parsed)
{
	RowLayout layout = {0};

	for (int i = 0; i < plan->nvalues; i++)
	{
		const FileValuePlan *value = &plan->values[i];
		Oid type = value->file_type ? value->file_type : TEXTOID;

		(void) layout_add(
			&layout,
			is_parsed && value->request.parse ? value->request.type : type, -1,
			InvalidOid);
	}
	(void) layout_add(&layout, TEXTOID, -1, InvalidOid);
	return layout;
}

/* A JSON array or object as a literal of an array or composite type. */
static Datum
container_literal(Oid type, const FileValue *json)
{
	TupleDesc desc = CreateTemplateTupleDesc(1);
	int32 typmod = -1;
	Datum value = 0;
	bool isnull = true;
	FmgrInfo populate;
	Oid output;
	bool is_varlena;

	/* Dates stay as they are written, for the rules of staged text. */
	type = type_with_dates_as_text(type, &typmod);
	TupleDescInitEntry(desc, 1, "v", type, typmod, 0);
	fmgr_info(F_JSON_POPULATE_RECORD, &populate);
	fmgr_info_set_expr(
		(Node *) makeFuncExpr(
			F_JSON_POPULATE_RECORD, RECORDOID,
			list_make1(makeNullConst(RECORDOID, -1, InvalidOid)), InvalidOid,
			InvalidOid, COERCE_EXPLICIT_CALL),
		&populate);
	value =
		FunctionCall2(&populate,
					  HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc),
														&value, &isnull)),
					  CStringGetTextDatum(
						  psprintf("{\"v\":%.*s}", json->length, json->text)));
	value = GetAttributeByNum(DatumGetHeapTupleHeader(value), 1, &isnull);
	getTypeOutputInfo(type, &output, &is_varlena);
	return CStringGetTextDatum(OidOutputFunctionCall(output, value));
}

static void
name_line(void *place)
{
	errcontext("%s", (const char *) place);
}

static Datum
read_container(RowMaker *maker, int i, const FileValue *json, int64 line)
{
	const FileValuePlan *value = &maker->plan->values[i];
	ErrorContextCallback context = {
		error_context_stack, name_line,
		psprintf("key \"%s\" in line %lld of file \"%s\"",
				 (char *) list_nth(maker->plan->columns, value->column),
				 (long long) line, TextDatumGetCString(maker->file_name))};
	Datum literal;

	error_context_stack = &context;
	literal = container_literal(getBaseType(value->request.type), json);
	error_context_stack = context.previous;
	return literal;
}

static inline Datum
make_text(Arena *arena, const FileValue *value)
{
	char *text = arena_alloc(arena, VARHDRSZ + value->length);

	SET_VARSIZE(text, VARHDRSZ + value->length);
	copy_bytes(text + VARHDRSZ, value->text, value->length);
	return PointerGetDatum(text);
}

static FileValue
with_decimal_comma(Arena *arena, const FileValue *number)
{
	char *text = arena_alloc(arena, number->length);

	for (int i = 0; i < number->length; i++)
		text[i] = (char) (number->text[i] == '.' ? ',' : number->text[i]);
	return (FileValue){text, number->length};
}

/* Give an integer another width, or return false if it does not fit. */
static inline bool
fit_integer(const ValueMaker *how, Datum *value)
{
	int64 number = how->file_type == INT8OID ? DatumGetInt64(*value) :
				   how->file_type == INT4OID ? DatumGetInt32(*value) :
											   DatumGetInt16(*value);

	*value = Int64GetDatum(number);
	return number <= how->greatest && number >= -how->greatest;
}

/* Returns false if parses is set and a parser declines. */
static inline bool
make_values(RowMaker *maker, const FileValue *fields, int64 line, bool parses)
{
	Datum *values = maker->row.values;
	bool *nulls = maker->row.nulls;
	const FilePlan *plan = maker->plan;
	int count = parses && plan->ntuple > 0 ? plan->ntuple : plan->nvalues;
	const ValueMaker *how = maker->makers;

	for (int i = 0; i < count; i++, how++)
	{
		const FileValue *field;
		FileValue respelled;

		if (how->column < 0)
		{
			nulls[i] = how->column == FROM_NOWHERE;
			values[i] = how->column == FROM_FILE_NAME ? maker->file_name :
														Int64GetDatum(line);
			continue;
		}
		field = &fields[how->column];
		if ((nulls[i] = field->isnull))
			continue;
		if (how->json == JSON_WITH_COMMA && field->is_json_number)
		{
			respelled = with_decimal_comma(&maker->arena, field);
			field = &respelled;
		}
		if (how->parser != NULL && parses)
		{
			if (!text_parse_inline(how->parser, field->text, field->length,
								   &values[i], &nulls[i]))
				return false;
		}
		else if (how->json == JSON_AS_CONTAINER)
			values[i] = read_container(maker, i, field, line);
		else if (!OidIsValid(how->file_type))
			values[i] = make_text(&maker->arena, field);
		else
		{
			values[i] = field->datum;
			if (how->greatest > 0 && parses && !fit_integer(how, &values[i]))
				return false;
		}
	}
	return true;
}

static void
make_row(const FileValue *fields, int64 line, const char *fault, void *arg)
{
	RowMaker *maker = arg;
	SourceRow *row = &maker->row;
	MemoryContext previous = MemoryContextSwitchTo(maker->arena.context);

	row->is_parsed = fault == NULL && make_values(maker, fields, line, true);
	if (!row->is_parsed)
		(void) make_values(maker, fields, line, false);
	row->nulls[maker->plan->nvalues] = fault == NULL;
	if (fault != NULL)
		row->values[maker->plan->nvalues] = CStringGetTextDatum(fault);
	maker->sink->put_row(maker->sink, row, line);
	MemoryContextSwitchTo(previous);
	if (++maker->rows_since_reset == ROWS_PER_RESET ||
		MemoryContextMemAllocated(maker->arena.context, false) > BATCH_BYTES)
	{
		CHECK_FOR_INTERRUPTS();
		arena_reset(&maker->arena);
		maker->rows_since_reset = 0;
	}
}

static void
refuse_columns(const FilePlan *plan, const OpenFile *file, const char *name,
			   const char *difference)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("file \"%s\" %s column \"%s\", unlike \"%s\"",
				   file->input.path, difference, name,
				   plan->set->files[0].name),
			errhint("Load files with different columns in separate calls."));
}

/* For each of the first file's columns, its place in this file, or -1. */
static int *
place_columns(const FilePlan *plan, const OpenFile *file)
{
	const FileReader *reader = file->reader;
	int count = list_length(plan->columns);
	int *places = palloc(sizeof(int) * count);
	bool is_alike = count == reader->ncolumns;
	Bitmapset *placed = NULL;
	TupleDesc desc;

	for (int i = 0; is_alike && i < count; i++)
	{
		is_alike =
			strcmp(list_nth(plan->columns, i), reader->columns[i].name) == 0;
		places[i] = i;
	}
	if (is_alike)
		return places;

	desc = file_columns_desc(reader, NIL);
	for (int i = 0; i < count; i++)
	{
		char *name = pstrdup(list_nth(plan->columns, i));

		truncate_identifier(name, (int) strlen(name), false);
		places[i] = find_column(desc, name, file->input.path) - 1;
		placed = bms_add_member(placed, places[i] + 1);
	}
	for (int i = 0; i < reader->ncolumns; i++)
		if (!bms_is_member(i + 1, placed) &&
			(plan->wanted == NIL || file->input.options.header == NO_HEADER ||
			 reader_wants_name(&file->input, reader->columns[i].name)))
			refuse_columns(plan, file, reader->columns[i].name, "has a");
	return places;
}

static void
find_values(RowMaker *maker, const OpenFile *file)
{
	const FilePlan *plan = maker->plan;
	const int *places = place_columns(plan, file);

	maker->file_name = CStringGetTextDatum(file->input.path);
	for (int i = 0; i < plan->nvalues; i++)
	{
		const FileValuePlan *value = &plan->values[i];
		FileColumn *column;

		if (value->column < 0)
			continue;
		if ((maker->makers[i].column = places[value->column]) < 0)
			refuse_columns(plan, file, list_nth(plan->columns, value->column),
						   "lacks");
		column = &file->reader->columns[places[value->column]];
		if (column->type != value->file_type)
			refuse_columns(plan, file, column->name, "has another type for");
		column->wanted = true;
		if (value->array_delimiter != 0)
			column->array_delimiter = value->array_delimiter;
		column->as_json |= value_is_json(value);
	}
}

/* The names by which a file's reader finds its columns. */
static List *
names_for_file(const FilePlan *plan, int number)
{
	ReadOptions options = file_set_options(plan->set, number);

	if (options.exact || options.format == READ_JSONL)
		return list_copy(plan->columns);
	return list_concat_copy(plan->wanted, number > 0 ? plan->columns : NIL);
}

static bool
is_one_turn(const InputFiles *set, int number)
{
	ReadOptions options = file_set_options(set, number);

	return set->files[number].size < MIN_SHARED_BYTES ||
		   (options.compression != COMPRESSION_NONE &&
			options.format != READ_PARQUET);
}

/* This process has the file's turn "first", and every "step"th one after. */
static void
read_turns(RowMaker *maker, int number, int first, int step)
{
	const InputFiles *set = maker->plan->set;
	bool is_shared = !is_one_turn(set, number);
	List *names = names_for_file(maker->plan, number);
	OpenFile *file = input_file_open(set, number, names);
	MemoryContext previous = MemoryContextSwitchTo(file->context);
	FileReader *reader;
	int64 turn = 0;

	if (first == 0 && set->checksum != CHECKSUM_TYPE_NONE)
		input_file_verify(file, set->checksum);
	reader = input_file_begin(file);
	find_values(maker, file);
	for (; reader->next_chunk(reader); turn += is_shared)
	{
		if (turn % step != first)
			continue;
		reader->read_chunk(reader, make_row, maker);
		maker->sink->end_chunk(maker->sink, reader->position, is_shared);
	}
	MemoryContextSwitchTo(previous);
	input_file_close(file);
	list_free(names);
	if (turn % step == first)
		maker->sink->end_file(maker->sink);
}

/* Pass one process's turns to the sink.  It runs in a short-lived context. */
void
file_rows_read(const FilePlan *plan, int process, int nprocesses,
			   FileSink *sink)
{
	RowMaker maker = {plan, sink, palloc0(sizeof(ValueMaker) * plan->nvalues)};

	maker.row.values = palloc0(sizeof(Datum) * (plan->nvalues + 1));
	maker.row.nulls = palloc(sizeof(bool) * (plan->nvalues + 1));
	arena_init(&maker.arena);
	for (int i = 0; i < plan->nvalues; i++)
	{
		const FileValuePlan *value = &plan->values[i];

		maker.makers[i] =
			(ValueMaker){value->column, value->file_type, .json = value->json};
		if (value->request.parse && OidIsValid(value->file_type))
			maker.makers[i].greatest =
				PG_INT64_MAX >>
				(64 - BITS_PER_BYTE * get_typlen(value->request.type));
		else if (value->request.parse)
			maker.makers[i].parser = text_parser_create(
				value->request.type, value->request.typmod, plan->parse);
	}

	for (int number = 0; number < plan->set->nfiles; number++)
	{
		int first = (process + nprocesses - number % nprocesses) % nprocesses;

		if (first == 0 || !is_one_turn(plan->set, number))
			read_turns(&maker, number, first, nprocesses);
	}
}
