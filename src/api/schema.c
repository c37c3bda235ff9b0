/*
 * schema.c
 *	  SQL entry points: load_order, diagram and ddl.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "api/call.h"
#include "base/compat.h"
#include "base/names.h"
#include "schema/ddl.h"
#include "schema/diagram.h"

PG_FUNCTION_INFO_V1(starload_load_order);
PG_FUNCTION_INFO_V1(starload_diagram);
PG_FUNCTION_INFO_V1(starload_ddl);

/* The set that a call's arguments stand for. */
static TableSet *
read_set(FunctionCallInfo fcinfo)
{
	TableChoice choice = {.tables = required_text(fcinfo, "tables"),
						  .exclude = optional_text(fcinfo, "exclude"),
						  .links = optional_json(fcinfo, "links"),
						  .follow =
							  required_word(fcinfo, "follow", follow_words)};

	return tableset_read(connection_open(optional_text(fcinfo, "server")),
						 &choice);
}

static Datum
name_array(List *tables)
{
	Datum *names = palloc(list_length(tables) * sizeof(Datum));

	foreach_ptr(Table, table, tables)
		names[foreach_current_index(table)] =
			CStringGetTextDatum(table->qualified);
	return PointerGetDatum(construct_array(names, list_length(tables), TEXTOID,
										   -1, false, TYPALIGN_INT));
}

Datum
starload_load_order(PG_FUNCTION_ARGS)
{
	TableSet *set;

	result_begin(fcinfo, 5);
	set = read_set(fcinfo);
	connection_close(set->connection);

	foreach_ptr(const Table, table, set->roots)
	{
		Datum values[] = {
			Int32GetDatum(table->step), CStringGetTextDatum(table->qualified),
			Int32GetDatum(table->level), Int32GetDatum(table->cycle),
			name_array(table->depends_on)};
		bool nulls[] = {false, false, false, table->cycle == 0, false};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

Datum
starload_diagram(PG_FUNCTION_ARGS)
{
	DiagramFormat format =
		required_word(fcinfo, "format", diagram_format_words);
	TableSet *set = read_set(fcinfo);

	connection_close(set->connection);
	PG_RETURN_TEXT_P(cstring_to_text(diagram_write(set, format)));
}

static void
add_statement(FunctionCallInfo fcinfo, int step, const DdlStatement *statement)
{
	const Table *table = statement->table;
	Datum values[] = {Int32GetDatum(step),
					  CStringGetTextDatum(ddl_phase_words[statement->phase]),
					  CStringGetTextDatum(table ? table->root->qualified : ""),
					  CStringGetTextDatum(statement->sql)};
	bool nulls[] = {false, false, table == NULL, false};

	CHECK_FOR_INTERRUPTS();
	result_add(fcinfo, values, nulls);
}

Datum
starload_ddl(PG_FUNCTION_ARGS)
{
	char *schema = optional_text(fcinfo, "target_schema");
	bool with_drop = required_bool(fcinfo, "with_drop");
	TableSet *set;
	ListCell *cell;

	result_begin(fcinfo, 4);
	if (schema != NULL)
		schema = parse_name(schema, "target_schema");
	set = read_set(fcinfo);
	model_read(set);
	foreach(cell, ddl_build(set, schema, with_drop))
		add_statement(fcinfo, foreach_current_index(cell) + 1, lfirst(cell));
	connection_close(set->connection);
	return (Datum) 0;
}
