/*
 * sources.c
 *	  Finding and opening the source of each table of a star.
 *
 * A table's source is the one that its options give, or else has the table's
 * name in a schema or directory, or else is one wide extract.  Tables with the
 * same source share one reading of it.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "load/load_source.h"
#include "schema/catalog.h"
#include "source/file_source.h"
#include "star/claim.h"
#include "star/files.h"
#include "star/options.h"
#include "star/replay.h"
#include "star/shared_files.h"
#include "star/sources.h"

/* The schema of a source like "stg.*"; NULL for any other source. */
static char *
staging_schema(const char *source)
{
	const char *star = strrchr(source, '*');
	List *name;

	if (star == NULL || !text_is_word(star, "*"))
		return NULL;
	name = text_as_qualified_name(
		psprintf("%.*sx", (int) (star - source), source));
	return list_length(name) == 2 ? strVal(linitial(name)) : NULL;
}

static List *
relations_in_schema(const Star *star, const char *schema)
{
	Connection *connection = connection_open(star->server);
	int level = connection_begin_catalog();
	List *rows = catalog_query(
		connection,
		"SELECT c.relname, c.oid FROM pg_namespace n LEFT JOIN pg_class c"
		" ON c.relnamespace = n.oid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
		" WHERE " SCHEMA_NAME("n.oid") " = %s ORDER BY 1",
		quote_literal_cstr(schema));

	connection_end_catalog(level);
	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"%s\" does not exist in %s", schema,
					   connection->label));
	connection_close(connection);
	return rows;
}

static void
find_staging_tables(const Star *star, const char *schema)
{
	foreach_row(row, relations_in_schema(star, schema))
	{
		char *name = row[0] ? quote_name(schema, row[0]) : NULL;
		StarTable *table;

		if (name == NULL ||
			(star->server == NULL && star_table(star, value_oid(row[1]))))
			continue;
		table = star_claim_source(star, list_make1(row[0]), name);
		if (table != NULL && star_table_is_loaded(table))
			star_refuse_two_sources(table, table->load.spec->source_text,
									name);
		if (table != NULL)
			table->load.spec->source_text = name;
	}
}

static bool
same_json(const Jsonb *a, const Jsonb *b)
{
	return a == b || (a != NULL && b != NULL && VARSIZE(a) == VARSIZE(b) &&
					  memcmp(a, b, VARSIZE(a)) == 0);
}

/* The tables that have this one's source, itself among them. */
static List *
readers_with(const StarTable *table)
{
	const LoadSpec *spec = table->load.spec;
	List *readers = NIL;

	foreach_ptr(StarTable, other, table->star->tables)
		if (star_table_is_loaded(other) && other->files == table->files &&
			strcmp(other->load.spec->source_text, spec->source_text) == 0 &&
			(!source_is_path(spec->source_text) ||
			 same_json(other->load.spec->parse, spec->parse)))
			readers = lappend(readers, other);
	return readers;
}

static RowSource *
open_files(const StarTable *table, List *readers)
{
	FileRequest request = {
		.path = table->load.spec->source_text,
		.parse = parse_options_from_json(table->load.spec->parse),
		.only = table->files};

	foreach_ptr(const StarTable, reader, readers)
		load_request_columns(reader->load.spec, &request);
	return file_source_open(&request);
}

static void
open_source(StarTable *table)
{
	const LoadSpec *spec = table->load.spec;
	List *readers = readers_with(table);
	RowSource *source =
		source_is_path(spec->source_text) ?
			open_files(table, readers) :
			load_source_open(spec, spec->source_text, table->star->remote);
	List *dimensions = NIL;

	foreach_ptr(const StarTable, reader, readers)
		if (reader->load.spec->kind == LOAD_DIMENSION)
			dimensions = lappend(dimensions, reader->load.spec);
	foreach_ptr(const StarTable, reader, readers)
	{
		reader->load.spec->source = source;
		reader->load.spec->sharers = dimensions;
	}
}

void
star_open_sources(Star *star)
{
	star->remote = star->server ? connection_open(star->server) : NULL;
	foreach_ptr(StarTable, table, star->tables)
		if (star_table_is_loaded(table) && table->load.spec->source == NULL)
			star_for_table(table, open_source);
}

static void
decline_incomplete_extract(StarTable *table)
{
	if (!load_fills_every_column(table->load.spec))
		table->load.spec->source_text = NULL;
}

/* This opens the extract only to see its columns. */
static void
offer_extract(Star *star)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload extract", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	List *offered = NIL;

	foreach_ptr(StarTable, table, star->tables)
		if (!star_option_is_given(table, "source"))
		{
			table->load.spec->source_text = star->source;
			offered = lappend(offered, table);
		}
	star_open_sources(star);
	foreach_ptr(StarTable, table, offered)
		if (table->load.spec->kind == LOAD_DIMENSION)
			star_for_table(table, decline_incomplete_extract);

	foreach_ptr(const StarTable, table, star->tables)
		table->load.spec->source = NULL;
	if (star->remote != NULL)
		connection_close(star->remote);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

static void
require_sources(const Star *star)
{
	StringInfo facts = makeStringInfo();
	bool any = false;

	foreach_ptr(const StarTable, table, star->tables)
	{
		any |= star_table_is_loaded(table);
		if (!star_table_is_loaded(table) &&
			table->load.spec->kind == LOAD_FACT)
			append_item(facts, "%s", table->name);
	}
	if (facts->len > 0 || !any)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("there is no source for %s",
				   facts->len > 0 ? facts->data : "any table of this star"),
			errdetail("The call's source is \"%s\".", star->source),
			errhint(
				"Name a staging table or file after its table, or give \"source\" in the table's entry of options."));
}

/* Set the source_text of each table that is to be loaded. */
void
star_find_sources(Star *star)
{
	char *schema = staging_schema(star->source);

	if (source_is_directory(star->source))
		star_find_files(star);
	else if (schema != NULL)
		find_staging_tables(star, schema);
	else
		offer_extract(star);
	require_sources(star);
}

/* A "name" that is a customer's must not become a product's too. */
static void
refuse_shared_attributes(List *readers, const RowSource *source)
{
	StringInfo claims = makeStringInfo();

	for (int column = 1; column <= source->desc->natts; column++)
	{
		StringInfo tables = makeStringInfo();
		bool is_attribute = false;
		int count = 0;

		foreach_ptr(const StarTable, table, readers)
			if (table->load.spec->kind == LOAD_DIMENSION &&
				bms_is_member(column, table->outline.written))
			{
				is_attribute |=
					bms_is_member(column, table->outline.attributes);
				append_item(tables, "%s", table->name);
				count++;
			}
		if (count > 1 && is_attribute)
			append_item(
				claims, "\"%s\" (%s)",
				NameStr(TupleDescAttr(source->desc, column - 1)->attname),
				tables->data);
	}
	if (claims->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("columns of %s would fill more than one dimension",
				   source->label),
			errdetail("They are: %s.", claims->data),
			errhint(
				"In the \"columns\" of each table's entry of options, say what fills that column, or give null."));
}

/*
 * A table in a cycle reads twice.  Its passes treat some values differently,
 * so it takes them as the file has them.
 */
static RowSource *
share_files(RowSource *files, List *readers)
{
	List *requests = NIL;

	foreach_ptr(StarTable, reader, readers)
	{
		RowRequest *request = &reader->outline.request;

		requests = lappend(requests, request);
		if (reader->load.postponed_columns == NULL)
			continue;
		requests = lappend(requests, request);
		for (int i = 0; i < request->count; i++)
			request->values[i].parse = false;
	}
	return list_length(requests) > 1 ? shared_files_create(files, requests) :
									   files;
}

/* Once the tables have their outlines, let each source be read only once. */
void
star_share_sources(const Star *star)
{
	foreach_ptr(const StarTable, table, star->tables)
	{
		List *readers =
			star_table_is_loaded(table) ? readers_with(table) : NIL;
		RowSource *source = table->load.spec->source;

		if (readers == NIL || linitial(readers) != table)
			continue;
		refuse_shared_attributes(readers, source);
		if (source->read_values != NULL)
			source = share_files(source, readers);
		else if (list_length(readers) > 1)
			source = replay_source_create(source, list_length(readers));
		foreach_ptr(const StarTable, reader, readers)
			reader->load.spec->source = source;
	}
}

/*
 * While this table is written, let workers parse the next files that are large
 * enough to have any.
 */
void
star_read_ahead(void *current)
{
	const StarTable *table = current;

	foreach_ptr(const StarTable, next, table->star->tables)
	{
		RowSource *source = next->load.spec->source;

		if (next != table && star_table_is_loaded(next) &&
			next->load.passes_done == 0 && source->read_ahead != NULL &&
			source->read_ahead(source, &next->outline.request))
			return;
	}
}
