/*
 * lookup_request.c
 *	  The "lookups" argument, parsed.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "load/lookup_request.h"
#include "load/validity.h"
#include "source/convert.h"

static void
report_wrong_type(const JsonMember *field, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" in lookups must be %s", field->name, expected));
}

static char *
string_value(const JsonMember *field)
{
	if (field->value.type != jbvString)
		report_wrong_type(field, "a string");
	return json_string(&field->value);
}

static void
parse_match(LookupRequest *request, const JsonMember *field)
{
	if (field->value.type == jbvString)
	{
		request->sources = string_value(field);
		return;
	}
	if (!json_is_object(&field->value) ||
		JsonContainerSize(field->value.val.binary.data) == 0)
		report_wrong_type(
			field,
			"an object that maps the dimension's columns to the source's");

	foreach_ptr(JsonMember, pair, json_members(field->value.val.binary.data))
	{
		request->match_columns = lappend(request->match_columns, pair->name);
		request->match_sources =
			lappend(request->match_sources, string_value(pair));
	}
}

static void
parse_setting(LookupRequest *request, const JsonMember *field)
{
	enum
	{
		DIMENSION,
		MATCH,
		VALIDITY,
		ON_MISSING,
		SURROGATE,
		EVENT_TIME,
		HISTORY,
		IDENTITY,
		CLOSED,
		UNKNOWN_KEY
	};
	static const char *const names[] = {
		"dimension", "match",		"validity", "on_missing",
		"surrogate", "event_time",	"history",	"identity",
		"closed",	 "unknown_key", NULL};
	static const char *const identities[] = {"member", "version", NULL};
	static const char *const closed_words[] = {"miss", "last", NULL};

	switch (parse_option(field->name, "a JSON key in lookups", names))
	{
		case DIMENSION:
			request->dimension =
				RangeVarGetRelid(makeRangeVarFromNameList(parse_qualified_name(
									 string_value(field), "lookups")),
								 NoLock, false);
			break;
		case MATCH:
			parse_match(request, field);
			break;
		case VALIDITY:
			request->validity =
				field->value.type == jbvNull ? NULL : string_value(field);
			request->own_validity = true;
			break;
		case ON_MISSING:
			request->on_missing = parse_option(string_value(field),
											   "on_missing", on_missing_words);
			request->own_policy = true;
			break;
		case SURROGATE:
			request->surrogate = string_value(field);
			break;
		case EVENT_TIME:
			request->event_time = string_value(field);
			break;
		case HISTORY:
			if (field->value.type != jbvNull)
				request->history =
					JsonbValueToJsonb(unconstify(JsonbValue *, &field->value));
			break;
		case IDENTITY:
			request->identity =
				IDENTITY_MEMBER +
				parse_option(string_value(field), "identity", identities);
			break;
		case CLOSED:
			request->takes_last =
				parse_option(string_value(field), "closed", closed_words) == 1;
			break;
		default:
			request->unknown_key =
				pg_strtoint64(field->value.type == jbvNumeric ?
								  numeric_normalize(field->value.val.numeric) :
								  string_value(field));
			break;
	}
}

/* What the entry leaves unsaid is as in the dimension's own options. */
static void
follow_dimension(LookupRequest *request, const LoadSpec *spec)
{
	foreach_ptr(const LoadSpec, dimension, spec->dimensions)
	{
		if (dimension->target != request->dimension)
			continue;
		request->member_key = dimension->key;
		if (!request->own_validity)
			request->validity = dimension->validity;
		if (request->history == NULL && request->validity != NULL)
			request->history = dimension->history;
	}
}

/* A request with the foreign key's parent, if any, and the call's options. */
LookupRequest *
lookup_request_default(const LoadSpec *spec, const ForeignKey *key)
{
	LookupRequest *request = palloc0(sizeof(LookupRequest));

	request->key = key;
	request->dimension = key ? key->parent : InvalidOid;
	request->validity = DEFAULT_VALIDITY;
	request->event_time = spec->event_time;
	request->on_missing = spec->on_missing;
	request->unknown_key = spec->unknown_key;
	follow_dimension(request, spec);
	return request;
}

static void
find_foreign_key(LookupRequest *request, Relation target, List *foreign_keys)
{
	foreach_ptr(const ForeignKey, key, foreign_keys)
	{
		if (!foreign_key_has_column(key, request->column) ||
			(OidIsValid(request->dimension) &&
			 request->dimension != key->parent))
			continue;
		if (request->key != NULL && request->key->parent != key->parent)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_PARAMETER),
					errmsg("%s references both %s and %s",
						   describe_column(target, request->column),
						   relation_name(request->key->parent),
						   relation_name(key->parent)),
					errhint("Give \"dimension\" in its entry of lookups."));
		if (request->key == NULL)
			request->key = key;
	}

	if (request->key != NULL)
		request->dimension = request->key->parent;
	else if (!OidIsValid(request->dimension))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s has no foreign key to say where to look it up",
				   describe_column(target, request->column)),
			errhint(
				"Give \"dimension\" and \"match\" in its entry of lookups."));
}

static LookupRequest *
parse_request(const LoadSpec *spec, Relation target, const JsonMember *field)
{
	LookupRequest *request = lookup_request_default(spec, NULL);
	ListCell *cell;

	request->column =
		require_column_in_json(RelationGetDescr(target), field->name,
							   relation_name(spec->target), "lookups");
	if (field->value.type == jbvNull)
		request->off = true;
	else if (field->value.type == jbvString)
		request->sources = string_value(field);
	else if (json_is_object(&field->value))
		foreach(cell, json_members(field->value.val.binary.data))
			parse_setting(request, lfirst(cell));
	else
		report_wrong_type(field, "a source column, an object or null");
	return request;
}

/* A LookupRequest for each entry of spec->lookups. */
List *
lookup_requests_parse(const LoadSpec *spec, Relation target,
					  List *foreign_keys)
{
	List *requests = NIL;
	Bitmapset *columns = NULL;

	if (spec->lookups == NULL)
		return NIL;
	if (!JB_ROOT_IS_OBJECT(spec->lookups))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("lookups must be a JSON object"),
				errhint("For example: {\"ship_day_sk\": \"ship_date\"}."));

	foreach_ptr(const JsonMember, field, json_members(&spec->lookups->root))
	{
		LookupRequest *request = parse_request(spec, target, field);

		if (bms_is_member(request->column, columns))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("%s has two entries in lookups",
						   describe_column(target, request->column)));
		columns = bms_add_member(columns, request->column);
		if (!request->off)
			find_foreign_key(request, target, foreign_keys);
		follow_dimension(request, spec);
		requests = lappend(requests, request);
	}
	return requests;
}

/* The entries of lookups, and a default one for every other foreign key. */
List *
lookup_requests_all(const LoadSpec *spec, Relation target)
{
	List *keys = foreign_keys_of(spec->target);
	List *requests = lookup_requests_parse(spec, target, keys);
	List *result = NIL;
	ListCell *key;
	ListCell *cell;

	foreach(cell, requests)
		if (!((LookupRequest *) lfirst(cell))->off)
			result = lappend(result, lfirst(cell));
	foreach(key, keys)
	{
		foreach(cell, requests)
			if (foreign_key_has_column(
					lfirst(key), ((LookupRequest *) lfirst(cell))->column))
				break;
		if (cell == NULL)
			result =
				lappend(result, lookup_request_default(spec, lfirst(key)));
	}
	return result;
}
