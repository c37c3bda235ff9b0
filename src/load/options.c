/*
 * options.c
 *	  The options of a load, as SQL arguments or as members of a JSON object.
 *
 * An option is a field of LoadSpec, a row here, and its SQL declarations.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "load/options.h"
#include "load/spec.h"
#include "load/validity.h"

#define FIELD(name) #name, offsetof(LoadSpec, name)
#define STAR_LOAD (LOAD_DIMENSION | LOAD_FACT)
#define ANY_LOAD (LOAD_DIMENSION | LOAD_FACT | LOAD_PERIOD)

const char *const on_missing_words[] = {"error",  "null",  "unknown",
										"reject", "infer", NULL};
static const char *const on_absent_words[] = {"keep", "close", "delete", NULL};
static const char *const on_null_key_words[] = {"error", "skip", NULL};

static const LoadOption options[] = {
	{FIELD(target), REGCLASSOID, 0, .required = true},
	{FIELD(dry_run), BOOLOID, 0, .required = true},
	{FIELD(server), TEXTOID, 0},
	{"source", offsetof(LoadSpec, source_text), TEXTOID, ANY_LOAD,
	 .required = true},
	{FIELD(key), TEXTOID, ANY_LOAD},
	{FIELD(surrogate), TEXTOID, ANY_LOAD},
	{FIELD(lookups), JSONBOID, ANY_LOAD},
	{FIELD(columns), JSONBOID, ANY_LOAD},
	{FIELD(stamp), JSONBOID, ANY_LOAD},
	{FIELD(parse), JSONBOID, ANY_LOAD},

	{FIELD(overwrite), TEXTOID, STAR_LOAD, .blank_is_null = true},
	{FIELD(order_by), TEXTOID, STAR_LOAD, .blank_is_null = true},
	{FIELD(on_absent), TEXTOID, STAR_LOAD, .required = true,
	 .words = on_absent_words},
	{FIELD(scope), TEXTOID, STAR_LOAD},
	{FIELD(allow_empty), BOOLOID, STAR_LOAD, .required = true},
	{FIELD(deleted_when), TEXTOID, STAR_LOAD, .blank_is_null = true},
	{FIELD(newer), TEXTOID, STAR_LOAD, .blank_is_null = true},
	{FIELD(ignore_nulls), TEXTOID, STAR_LOAD, .blank_is_null = true},
	{FIELD(rejects), REGCLASSOID, STAR_LOAD},
	{FIELD(max_rejects), INT8OID, STAR_LOAD},

	{FIELD(track), TEXTOID, LOAD_DIMENSION, .blank_is_null = true},
	{FIELD(as_of), TIMESTAMPTZOID, LOAD_DIMENSION, .required = true},
	{FIELD(changed_at), TEXTOID, LOAD_DIMENSION, .blank_is_null = true},
	{FIELD(validity), TEXTOID, LOAD_DIMENSION},
	{FIELD(history), JSONBOID, LOAD_DIMENSION},
	{FIELD(on_null_key), TEXTOID, LOAD_DIMENSION, .required = true,
	 .words = on_null_key_words},

	{FIELD(event_time), TEXTOID, LOAD_FACT | LOAD_PERIOD,
	 .blank_is_null = true},
	{FIELD(on_missing), TEXTOID, LOAD_FACT, .required = true,
	 .words = on_missing_words},
	{FIELD(partitions), TEXTOID, LOAD_FACT, .blank_is_null = true},
	{FIELD(unknown_key), INT8OID, LOAD_FACT, .required = true},
};

LoadSpec *
load_spec_create(LoadKind kind, Oid target)
{
	LoadSpec *spec = palloc0(sizeof(LoadSpec));

	spec->kind = kind;
	spec->target = target;
	spec->as_of = GetCurrentTransactionStartTimestamp();
	spec->validity = DEFAULT_VALIDITY;
	spec->on_null_key =
		kind == LOAD_DIMENSION ? NULL_KEY_SKIP : NULL_KEY_ERROR;
	spec->on_missing = MISSING_ERROR;
	spec->unknown_key = -1;
	return spec;
}

/* NULL if there is none. */
const LoadOption *
load_option_find(const char *name)
{
	for (int i = 0; i < lengthof(options); i++)
		if (strcmp(options[i].name, name) == 0)
			return &options[i];
	return NULL;
}

/* A null clears the field, unless the option is required. */
void
load_option_set(LoadSpec *spec, const LoadOption *option, NullableDatum given)
{
	void *field = (char *) spec + option->offset;
	Datum value = given.isnull ? (Datum) 0 : given.value;
	char *string = option->type == TEXTOID && !given.isnull ?
					   TextDatumGetCString(value) :
					   NULL;

	if (given.isnull && option->required)
		return;
	if (option->words != NULL)
		*(int *) field =
			parse_option(string ? string : "", option->name, option->words);
	else if (option->type == TEXTOID)
		*(char **) field =
			string && option->blank_is_null && text_is_word(string, "") ?
				NULL :
				string;
	else if (option->type == JSONBOID)
		*(Jsonb **) field = given.isnull ? NULL : DatumGetJsonbP(value);
	else if (option->type == BOOLOID)
		*(bool *) field = DatumGetBool(value);
	else if (option->type == REGCLASSOID)
		*(Oid *) field = DatumGetObjectId(value);
	else if (option->type == INT8OID || option->type == TIMESTAMPTZOID)
		*(int64 *) field = DatumGetInt64(value);
	else
		elog(ERROR, "unexpected type of option \"%s\"", option->name);
}

/* A JSON string is read as a literal of the option's type would be. */
static void
set_from_json(LoadSpec *spec, const LoadOption *option, JsonbValue *json,
			  const char *where)
{
	NullableDatum given = {.isnull = json->type == jbvNull};
	Oid input;
	Oid parameter;

	getTypeInputInfo(option->type, &input, &parameter);
	if (json->type == jbvString && option->type != JSONBOID)
		given.value =
			OidInputFunctionCall(input, json_string(json), parameter, -1);
	else if (json->type == jbvNumeric && option->type == INT8OID)
		given.value =
			Int64GetDatum(pg_strtoint64(numeric_normalize(json->val.numeric)));
	else if (json->type == jbvBool && option->type == BOOLOID)
		given.value = BoolGetDatum(json->val.boolean);
	else if (json_is_object(json) && option->type == JSONBOID)
		given.value = JsonbPGetDatum(JsonbValueToJsonb(json));
	else if (!given.isnull)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the \"%s\" of %s is not %s", option->name, where,
					   option->type == JSONBOID ? "an object" : "a string"));
	load_option_set(spec, option, given);
}

/*
 * Set the options in a table's entry: an object, or its source alone.  where
 * names the entry in errors.
 */
void
load_options_from_json(LoadSpec *spec, JsonbValue *entry, const char *where)
{
	const char *names[lengthof(options) + 1] = {NULL};
	bool seen[lengthof(options)] = {false};
	int count = 0;

	if (!json_is_object(entry))
	{
		set_from_json(spec, load_option_find("source"), entry, where);
		return;
	}
	for (int i = 0; i < lengthof(options); i++)
		if (options[i].kinds & spec->kind)
			names[count++] = options[i].name;

	foreach_ptr(JsonMember, member, json_members(entry->val.binary.data))
	{
		int n = parse_option(member->name, psprintf("a field of %s", where),
							 names);

		if (seen[n])
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the \"%s\" of %s is given twice", names[n], where));
		seen[n] = true;
		set_from_json(spec, load_option_find(names[n]), &member->value, where);
	}
}
