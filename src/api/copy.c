/*
 * copy.c
 *	  SQL entry point: copy_tables.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/call.h"
#include "base/compat.h"
#include "base/names.h"
#include "copy/copy.h"

PG_FUNCTION_INFO_V1(starload_copy_tables);

static const char *const unmasked_words[] = {"copy", "error", NULL};
static const char *const triggers_words[] = {"skip", "fire", NULL};

static CopySpec
read_arguments(FunctionCallInfo fcinfo)
{
	char *schema = optional_text(fcinfo, "target_schema");
	char *owner = optional_text(fcinfo, "owner");
	CopySpec spec = {0};

	spec.tables = required_text(fcinfo, "tables");
	spec.target_schema = schema ? parse_name(schema, "target_schema") : NULL;
	spec.follow = required_word(fcinfo, "follow", follow_words);
	spec.if_exists = required_word(fcinfo, "if_exists", copy_if_exists_words);
	spec.filter = optional_text(fcinfo, "filter");
	spec.whole = optional_text(fcinfo, "whole");
	spec.mask = optional_json(fcinfo, "mask");
	spec.exclude = optional_text(fcinfo, "exclude");
	spec.links = optional_json(fcinfo, "links");
	spec.server = optional_text(fcinfo, "server");
	spec.jobs = (int) optional_count(fcinfo, "jobs", INT4OID);
	spec.dry_run = required_bool(fcinfo, "dry_run");
	spec.unmasked_is_error =
		required_word(fcinfo, "unmasked", unmasked_words) != 0;
	spec.owner = owner ? parse_name(owner, "owner") : NULL;
	spec.triggers = optional_text(fcinfo, "triggers") ?
						required_word(fcinfo, "triggers", triggers_words) :
						TRIGGERS_AS_SOURCE;
	spec.allow_empty = required_bool(fcinfo, "allow_empty");
	return spec;
}

/*
 * A mask may hold a salt, and a connection string a password.  So the log gets
 * neither the statement nor the context, which may quote another, and nobody
 * gets a query that has a mask in it.
 */
static void
hide_secrets(void *arg)
{
	const CopySpec *spec = arg;

	if (spec->mask == NULL &&
		(spec->server == NULL || strpbrk(spec->server, "=@") == NULL))
		return;
	errhidestmt(true);
	errhidecontext(true);
	if (spec->mask != NULL)
	{
		internalerrquery(NULL);
		internalerrposition(0);
	}
}

Datum
starload_copy_tables(PG_FUNCTION_ARGS)
{
	CopySpec spec = read_arguments(fcinfo);
	ErrorContextCallback context = {error_context_stack, hide_secrets, &spec};
	List *results;

	result_begin(fcinfo, 6);
	error_context_stack = &context;
	results = copy_tables(&spec);
	error_context_stack = context.previous;
	foreach_ptr(const CopyResult, result, results)
	{
		Interval elapsed = {.time = result->microseconds};
		Datum values[] = {Int32GetDatum(result->step),
						  CStringGetTextDatum(result->source),
						  CStringGetTextDatum(result->target),
						  Int64GetDatum(result->rows),
						  Int64GetDatum(result->pulled_in),
						  IntervalPGetDatum(&elapsed)};
		bool nulls[lengthof(values)] = {0};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}
