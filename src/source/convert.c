/*
 * convert.c
 *	  Converting a source's rows, column by column.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/errors.h"
#include "base/names.h"
#include "source/convert.h"

Converter *
converter_create(RowSource *source)
{
	Converter *converter = palloc0(sizeof(Converter));

	converter->source = source;
	converter->parse = &default_parse_options;
	converter->conversions = palloc(sizeof(Conversion));
	converter->skip_condition = converter->reason_column = -1;
	return converter;
}

static const ParseOptions *
options_for(const Converter *converter, AttrNumber from)
{
	const RowSource *source = converter->source;
	ParseOptions *options;

	if (!bms_is_member(from, source->verbatim))
		return converter->parse;
	if (source->styles == NULL || source->styles[from - 1] == NULL)
		return &verbatim_parse_options;
	options = palloc(sizeof(ParseOptions));
	*options =
		(ParseOptions){.verbatim = true, .style = source->styles[from - 1]};
	return options;
}

/* The type of a value or of its elements, under any domains. */
static Oid
innermost_type(Oid type)
{
	Oid element = get_base_element_type(type);

	return getBaseType(OidIsValid(element) ? element : type);
}

static void
prepare_cast(Converter *converter, int column, bool is_key)
{
	Conversion *conversion = &converter->conversions[column];
	const RowColumn *output = &converter->layout.columns[column];
	Form_pg_attribute input =
		TupleDescAttr(converter->source->desc, conversion->from - 1);
	bool from_file = converter->source->read_values != NULL;
	Oid from = input->atttypid;
	Oid to = innermost_type(output->type);

	/* Some writers of Parquet do not mark their strings, or their zone. */
	if (from_file && innermost_type(from) == BYTEAOID && type_is_string(to))
		conversion->cast = cast_create_decoding(
			from, output->type, output->typmod, conversion->what);
	else if (from_file && to == TIMESTAMPTZOID &&
			 bms_is_member(conversion->from, converter->source->in_utc))
		conversion->cast = cast_create_from_utc(
			from, output->type, output->typmod, conversion->what);
	else
		conversion->cast = cast_create_staged(
			from, input->atttypmod, output->type, output->typmod,
			conversion->what, options_for(converter, conversion->from),
			is_key);
}

/*
 * Add a column made from the source's column "from", and return its index.
 * With InvalidAttrNumber it is null, for a later stage to fill.
 */
int
converter_add(Converter *converter, AttrNumber from, Oid type, int32 typmod,
			  Oid collation, const char *what)
{
	int index = layout_add(&converter->layout, type, typmod, collation);
	Conversion *conversion;

	converter->conversions =
		repalloc(converter->conversions, sizeof(Conversion) * (index + 1));
	conversion = &converter->conversions[index];
	*conversion = (Conversion){.from = from, .what = what};

	if (from != InvalidAttrNumber)
	{
		prepare_cast(converter, index, false);
		converter->used = bms_add_member(converter->used, from);
		converter->last_used = Max(converter->last_used, from);
	}
	return index;
}

int
converter_add_for_column(Converter *converter, AttrNumber from, Relation table,
						 AttrNumber column)
{
	Form_pg_attribute attribute =
		TupleDescAttr(RelationGetDescr(table), column - 1);

	return converter_add(converter, from, attribute->atttypid,
						 attribute->atttypmod, attribute->attcollation,
						 describe_column(table, column));
}

/*
 * Likewise for a value that is only sought, so a domain's checks do not apply.
 */
int
converter_add_for_key(Converter *converter, AttrNumber from, Relation table,
					  AttrNumber column)
{
	Form_pg_attribute attribute =
		TupleDescAttr(RelationGetDescr(table), column - 1);
	int32 typmod = attribute->atttypmod;
	Oid type = getBaseTypeAndTypmod(attribute->atttypid, &typmod);
	int index =
		converter_add(converter, from, type, typmod, attribute->attcollation,
					  describe_column(table, column));

	converter_make_key(converter, index);
	return index;
}

/* A key is never rounded, and is trimmed if the options say so. */
void
converter_make_key(Converter *converter, int column)
{
	if (converter->conversions[column].from != InvalidAttrNumber)
		prepare_cast(converter, column, true);
}

/* Add a column computed from the source's, which are the expression's Vars. */
int
converter_add_expression(Converter *converter, Node *expression,
						 const char *what)
{
	int index =
		converter_add(converter, InvalidAttrNumber, exprType(expression),
					  exprTypmod(expression), exprCollation(expression), what);

	converter->conversions[index].expression =
		ExecInitExpr(expression_planner((Expr *) expression), NULL);
	if (converter->context == NULL)
		converter->context = CreateStandaloneExprContext();
	return index;
}

/* The source's column that a column is made from, if any. */
AttrNumber
converter_input(const Converter *converter, int column)
{
	return converter->conversions[column].from;
}

/*
 * In rows where the expression column "condition" is true, these columns are
 * null, whatever the source has.
 */
void
converter_skip_when(Converter *converter, int condition,
					const Bitmapset *columns)
{
	converter->skip_condition = condition;
	for (int i = 0; i < converter->layout.ncolumns; i++)
		converter->conversions[i].skippable = bms_is_member(i, columns);
}

/*
 * In up to so many rows, a value that does not convert becomes null, and the
 * text column reason_column says why.  Such a row's expressions are null too.
 */
void
converter_allow_rejects(Converter *converter, int reason_column,
						int64 max_rejects)
{
	converter->reason_column = reason_column;
	converter->max_rejects = max_rejects;
}

/* Add the current conversion's error to the row's reason. */
static void
reject_value(Converter *converter, ErrorData *error, Datum *values,
			 bool *nulls)
{
	int at = converter->reason_column;
	Form_pg_attribute input =
		TupleDescAttr(converter->source->desc, converter->current->from - 1);
	char *reason = psprintf("%s: %s", NameStr(input->attname), error->message);

	if (nulls[at] && converter->nrejected++ == converter->max_rejects)
	{
		error_add_detail(
			error,
			psprintf(
				"More than max_rejects (%lld) rows have a value that does not convert.",
				(long long) converter->max_rejects));
		ReThrowError(error);
	}

	/* A value may be converted twice, as for a column and for event_time. */
	if (!nulls[at] &&
		strstr(psprintf("; %s;", TextDatumGetCString(values[at])),
			   psprintf("; %s;", reason)) != NULL)
		return;
	values[at] = CStringGetTextDatum(
		nulls[at] ?
			reason :
			psprintf("%s; %s", TextDatumGetCString(values[at]), reason));
	nulls[at] = false;
}

static inline void
convert_value(Converter *converter, int column, TupleTableSlot *row,
			  Datum *values, bool *nulls)
{
	const Conversion *conversion = &converter->conversions[column];
	ErrorData *error;

	converter->current = conversion;
	converter->current_value = values[column];
	converter->current_isnull = nulls[column];
	if (conversion->cast == NULL)
	{
		converter->context->ecxt_scantuple = row;
		values[column] = ExecEvalExpr(conversion->expression,
									  converter->context, &nulls[column]);
	}
	else if (converter->reason_column < 0)
		values[column] =
			cast_apply(conversion->cast, values[column], &nulls[column]);
	else if ((error = cast_try(conversion->cast, &values[column],
							   &nulls[column])) != NULL)
	{
		nulls[column] = true;
		reject_value(converter, error, values, nulls);
	}
	converter->current = NULL;
}

/*
 * values has the source's value for each column, and gets the converted one.
 * Only expressions need the source's row.
 */
void
converter_apply_to_values(Converter *converter, TupleTableSlot *row,
						  int64 number, Datum *values, bool *nulls)
{
	int ncolumns = converter->layout.ncolumns;
	int condition = converter->skip_condition;
	bool skips = false;

	converter->current_row = number;
	if (condition >= 0)
	{
		convert_value(converter, condition, row, values, nulls);
		skips = !nulls[condition] && DatumGetBool(values[condition]);
	}
	for (int i = 0; i < ncolumns; i++)
	{
		const Conversion *conversion = &converter->conversions[i];

		if (skips && conversion->skippable)
			nulls[i] = true;
		else if (conversion->cast != NULL &&
				 !(conversion->source_parses && converter->row_is_parsed))
			convert_value(converter, i, row, values, nulls);
	}

	/* These come last, as they may well fail on a value that is rejected. */
	if (converter->context == NULL ||
		(converter->reason_column >= 0 && !nulls[converter->reason_column]))
		return;
	for (int i = 0; i < ncolumns; i++)
	{
		const Conversion *conversion = &converter->conversions[i];

		if (conversion->expression != NULL && i != condition &&
			!(skips && conversion->skippable))
			convert_value(converter, i, row, values, nulls);
	}
}

/*
 * Convert the source's row of this number.  The values are in the current
 * memory context or in row.  Run this under converter_guard().
 */
void
converter_apply(Converter *converter, TupleTableSlot *row, int64 number,
				Datum *values, bool *nulls)
{
	int ncolumns = converter->layout.ncolumns;

	slot_getsomeattrs(row, converter->last_used);
	for (int i = 0; i < ncolumns; i++)
	{
		int from = converter->conversions[i].from - 1;

		values[i] = from < 0 ? (Datum) 0 : row->tts_values[from];
		nulls[i] = from < 0 || row->tts_isnull[from];
	}
	converter_apply_to_values(converter, row, number, values, nulls);
}

/* Nothing in a faulty row can be trusted, so it keeps only its text. */
void
converter_reject_row(Converter *converter, SourceRow *row, int64 number)
{
	int at = converter->reason_column;

	if (at < 0 || converter->nrejected++ == converter->max_rejects)
		source_report_fault(converter->source, number, row->fault);
	for (int i = 0; i < converter->layout.ncolumns; i++)
		row->nulls[i] |= converter->conversions[i].what != NULL;
	row->values[at] = CStringGetTextDatum(
		psprintf("%s: %s", source_describe_row(converter->source, number),
				 text_to_cstring(row->fault)));
	row->nulls[at] = false;
}

static void
explain_failure(const Converter *converter, ErrorData *error)
{
	const Conversion *failed = converter->current;
	const RowSource *source = converter->source;
	Form_pg_attribute input;

	error->message = psprintf("%s: %s", failed->what, error->message);
	if (failed->cast == NULL)
	{
		error_add_detail(error, psprintf("This is %s.",
										 source_describe_row(
											 source, converter->current_row)));
		return;
	}

	input = TupleDescAttr(source->desc, failed->from - 1);
	error_add_detail(
		error,
		psprintf("Column \"%s\" is \"%s\" in %s.", NameStr(input->attname),
				 value_for_message(input->atttypid, converter->current_value,
								   converter->current_isnull),
				 source_describe_row(source, converter->current_row)));

	if (error->hint == NULL && source->read_values != NULL)
		error->hint =
			"Correct the value, or say in parse how values are spelled.";
	else if (error->hint == NULL)
		error->hint = "Correct the value, or convert it in a source query.";
}

/* Run work, naming the column, value and row in any error of a conversion. */
void
converter_guard(Converter *converter, void (*work)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		work(arg);
	}
	PG_CATCH();
	{
		ErrorData *error;

		if (converter->current == NULL)
			PG_RE_THROW();
		error = error_take_if_about_data(context);
		explain_failure(converter, error);
		ReThrowError(error);
	}
	PG_END_TRY();
}
