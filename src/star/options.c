/*
 * options.c
 *	  The options argument of load_star().
 *
 * An entry holds the arguments of one table's load, which load/options.c
 * reads.  This file finds each entry's table, and hands the members of "*" to
 * the tables that they suit.  One that suits no table is an error, as it is
 * most likely misspelt.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "parser/scansup.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "base/sql.h"
#include "load/business_key.h"
#include "load/lookup_request.h"
#include "load/options.h"
#include "load/validity.h"
#include "star/options.h"

static const char *const kind_words[] = {"dimension", "fact", NULL};

/* Options, by what they hold or need */
static const char *const column_lists[] = {
	"key",		"surrogate", "overwrite",	 "track",
	"validity", "newer",	 "ignore_nulls", NULL};
static const char *const column_maps[] = {"columns", "stamp", "lookups", NULL};
static const char *const source_columns[] = {"event_time", "changed_at",
											 "order_by", NULL};
static const char *const history_options[] = {"track", "changed_at", "history",
											  NULL};

static bool
is_one_of(const JsonMember *member, const char *const *names)
{
	for (; *names != NULL; names++)
		if (text_is_word(member->name, *names))
			return true;
	return false;
}

static JsonMember *
find_member(List *members, const char *name)
{
	foreach_ptr(JsonMember, member, members)
		if (text_is_word(member->name, name))
			return member;
	return NULL;
}

static JsonMember *
make_member(const char *name, JsonbValue value)
{
	JsonMember *member = palloc(sizeof(JsonMember));

	*member = (JsonMember){pstrdup(name), value};
	return member;
}

static JsonbValue
object_of(List *members)
{
	JsonbParseState *state = NULL;
	JsonbValue object;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach_ptr(JsonMember, member, members)
		json_push_member(&state, member->name, &member->value);
	JsonbToJsonbValue(
		JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL)),
		&object);
	return object;
}

static const char *
string_of(const JsonMember *member)
{
	return member->value.type == jbvString ? json_string(&member->value) :
											 NULL;
}

bool
star_option_is_given(const StarTable *table, const char *name)
{
	return find_member(table->options, name) != NULL;
}

static void
report_malformed(const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid value for options"), errdetail_internal("%s", detail),
		errhint(
			"Write it like {\"dw.customer\": {\"overwrite\": \"email\"}, \"*\": {\"event_time\": \"sold_at\"}}."));
}

/* A name without a schema need not be on the search path. */
static StarTable *
table_of_entry(const Star *star, const char *text)
{
	List *name = parse_qualified_name(text, "options");
	StarTable *found = NULL;
	StringInfo names = makeStringInfo();

	if (list_length(name) > 1)
		found =
			star_table(star, RangeVarGetRelid(makeRangeVarFromNameList(name),
											  NoLock, true));
	foreach_ptr(StarTable, table, star->tables)
	{
		append_item(names, "%s", table->name);
		if (list_length(name) > 1 ||
			strcmp(strVal(linitial(name)), table->bare_name) != 0)
			continue;
		if (found != NULL)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
					errmsg("\"%s\" in options could be %s or %s", text,
						   found->name, table->name),
					errhint("Give its schema."));
		found = table;
	}
	if (found == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("options names \"%s\", which is no table of this star",
					   text),
				errdetail("Its tables are: %s.", names->data),
				errhint("Correct the name, or add the table to tables."));
	return found;
}

/* An entry is an object, or a source alone. */
static List *
members_of_entry(const JsonMember *entry)
{
	List *members = NIL;

	if (entry->value.type == jbvString || entry->value.type == jbvNull)
		return list_make1(make_member("source", entry->value));
	if (!json_is_object(&entry->value))
		report_malformed(
			psprintf("The entry of \"%s\" is neither an object nor a source.",
					 entry->name));
	foreach_ptr(JsonMember, member, json_members(entry->value.val.binary.data))
	{
		if (find_member(members, member->name) != NULL)
			report_malformed(psprintf("The \"%s\" of \"%s\" is given twice.",
									  member->name, entry->name));
		members = lappend(members, member);
	}
	return members;
}

/* Give each table its own entry.  Returns the members of "*". */
static List *
read_entries(const Star *star)
{
	List *shared = NIL;

	if (star->options == NULL)
		return NIL;
	if (!JB_ROOT_IS_OBJECT(star->options))
		report_malformed("It is not a JSON object.");
	foreach_ptr(const JsonMember, entry, json_members(&star->options->root))
	{
		List **members = text_is_word(entry->name, "*") ?
							 &shared :
							 &table_of_entry(star, entry->name)->own_options;

		if (*members != NIL)
			report_malformed(psprintf("\"%s\" has two entries.", entry->name));
		*members = members_of_entry(entry);
	}
	return shared;
}

/* A lookup without a foreign key is a reference too. */
static List *
looked_up_tables(const StarTable *table)
{
	JsonMember *lookups = find_member(table->own_options, "lookups");
	LoadSpec *spec = load_spec_create(LOAD_FACT, table->load.spec->target);

	if (lookups == NULL || !json_is_object(&lookups->value))
		return NIL;
	spec->lookups = JsonbValueToJsonb(&lookups->value);
	return list_delete_oid(load_lookup_tables(spec), spec->target);
}

static void
settle_kinds(const Star *star, List *shared)
{
	List *looked_up = NIL;

	foreach_ptr(StarTable, table, star->tables)
	{
		List *parents = looked_up_tables(table);

		if (parents != NIL && !table->is_referenced)
			table->load.spec->kind = LOAD_FACT;
		looked_up = list_concat(looked_up, parents);
	}
	foreach_ptr(StarTable, table, star->tables)
	{
		JsonMember *kind =
			find_member(list_concat_copy(table->own_options, shared), "kind");
		const char *word = kind ? string_of(kind) : NULL;

		if (kind != NULL && kind->value.type != jbvNull)
			table->load.spec->kind =
				parse_option(word ? word : "",
							 psprintf("the kind of %s", table->name),
							 kind_words) == 0 ?
					LOAD_DIMENSION :
					LOAD_FACT;
		else if (list_member_oid(looked_up, table->load.spec->target))
			table->load.spec->kind = LOAD_DIMENSION;
	}
}

static bool
has_columns(Relation table, const JsonMember *option)
{
	const char *names = string_of(option);

	if (names == NULL || text_is_word(names, "*"))
		return true;
	foreach_ptr(const char, name, parse_names(names, option->name))
		if (!find_column(RelationGetDescr(table), name,
						 RelationGetRelationName(table)))
			return false;
	return true;
}

static AttrNumber
json_column(Relation table, const char *text)
{
	return find_column(RelationGetDescr(table), name_in_json(text),
					   RelationGetRelationName(table));
}

static bool
has_validity(const StarTable *table, Relation relation, List *shared)
{
	JsonMember *given = find_member(table->own_options, "validity");

	if (given == NULL)
		given = find_member(shared, "validity");
	if (given != NULL && !has_columns(relation, given))
		given = NULL;
	return validity_find(relation, given ? string_of(given) : DEFAULT_VALIDITY,
						 NULL, false) != NULL;
}

/* An unknown option suits every table, so that its load reports it. */
static bool
suits(const JsonMember *member, const StarTable *table, Relation relation,
	  List *shared)
{
	LoadKind kind = table->load.spec->kind;
	const LoadOption *option = load_option_find(downcase_identifier(
		member->name, (int) strlen(member->name), false, false));
	const char *value = string_of(member) ? string_of(member) : "*";
	bool on_absent = text_is_word(member->name, "on_absent");

	if (option != NULL && option->kinds != 0 && !(option->kinds & kind))
		return false;
	if (text_is_word(member->name, "partitions"))
		return relation->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	if ((on_absent && text_is_word(value, "delete")) ||
		(text_is_word(member->name, "key") && text_is_word(value, "")))
		return kind == LOAD_FACT;
	if ((is_one_of(member, history_options) ||
		 (on_absent && text_is_word(value, "close"))) &&
		!(kind == LOAD_DIMENSION && has_validity(table, relation, shared)))
		return false;
	return !is_one_of(member, column_lists) || has_columns(relation, member);
}

/* Add to a table's own object the parts of a shared one that it lacks. */
static List *
merge_objects(List *own, const JsonMember *shared, Relation relation,
			  List **used)
{
	bool by_column = is_one_of(shared, column_maps);
	List *parts = list_copy(own);

	foreach_ptr(JsonMember, part, json_members(shared->value.val.binary.data))
	{
		AttrNumber column =
			by_column ? json_column(relation, part->name) : InvalidAttrNumber;
		bool overridden = find_member(own, part->name) != NULL;

		if (by_column && !column && !text_is_word(part->name, "*"))
			continue;
		*used = lappend(
			*used, makeString(psprintf("%s.%s", shared->name, part->name)));
		foreach_ptr(const JsonMember, other, column ? own : NIL)
			overridden |= json_column(relation, other->name) == column;
		if (!overridden)
			parts = lappend(parts, part);
	}
	return parts;
}

static bool
is_merged(const JsonMember *member)
{
	return json_is_object(&member->value) &&
		   (is_one_of(member, column_maps) ||
			text_is_word(member->name, "parse"));
}

/* Set table->options, and add the names of those that suit it to *used. */
static void
add_shared_options(StarTable *table, List *shared, List **used)
{
	Relation relation =
		relation_open(table->load.spec->target, AccessShareLock);

	table->options = list_copy(table->own_options);
	foreach_ptr(JsonMember, member, shared)
	{
		JsonMember *own = find_member(table->own_options, member->name);

		if (!suits(member, table, relation, shared))
			continue;
		*used = lappend(*used, makeString(member->name));
		if (is_merged(member))
		{
			List *parts =
				merge_objects(own && is_merged(own) ?
								  json_members(own->value.val.binary.data) :
								  NIL,
							  member, relation, used);

			if (own == NULL || is_merged(own))
				table->options =
					lappend(list_delete_ptr(table->options, own),
							make_member(member->name, object_of(parts)));
		}
		else if (own == NULL)
			table->options = lappend(table->options, member);
	}
	relation_close(relation, AccessShareLock);
}

static void
report_unsuited(const char *names)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("options of \"*\" suit no table of this star: %s", names),
		errdetail(
			"An option suits a table of its kind that has the columns that it names or needs."),
		errhint("Correct them, or leave them out."));
}

static void
require_all_used(List *shared, List *used)
{
	StringInfo unused = makeStringInfo();

	foreach_ptr(JsonMember, member, shared)
	{
		if (!list_member(used, makeString(member->name)))
			append_item(unused, "%s", member->name);
		else if (is_merged(member))
			foreach_ptr(const JsonMember, part,
						json_members(member->value.val.binary.data))
			{
				char *name = psprintf("%s.%s", member->name, part->name);

				if (!list_member(used, makeString(name)))
					append_item(unused, "%s", name);
			}
	}
	if (unused->len > 0)
		report_unsuited(unused->data);
}

static void
set_options(const StarTable *table)
{
	LoadSpec *spec = table->load.spec;
	JsonbValue entry = object_of(list_delete_ptr(
		list_copy(table->options), find_member(table->options, "kind")));

	*spec = *load_spec_create(spec->kind, spec->target);
	spec->as_of = table->star->as_of;
	spec->keeps_sequences = table->star->dry_run;
	load_options_from_json(spec, &entry,
						   psprintf("%s %s in options",
									kind_words[spec->kind == LOAD_FACT],
									table->name));
}

/* Complete the kind and the LoadSpec of each table. */
void
star_read_options(Star *star)
{
	List *shared = read_entries(star);
	List *used = NIL;
	List *dimensions = NIL;

	settle_kinds(star, shared);
	foreach_ptr(StarTable, table, star->tables)
	{
		add_shared_options(table, shared, &used);
		set_options(table);
		if (table->load.spec->kind == LOAD_DIMENSION && table->options != NIL)
			dimensions = lappend(dimensions, table->load.spec);
	}
	require_all_used(shared, used);
	foreach_ptr(const StarTable, table, star->tables)
		table->load.spec->dimensions = dimensions;
}

/* Does the table have this option from "*", and its source no such column? */
static bool
names_absent_column(const StarTable *table, const char *option)
{
	const RowSource *source = table->load.spec->source;
	const JsonMember *member = find_member(table->options, option);
	const char *value = member ? string_of(member) : NULL;
	List *name = value ? text_as_qualified_name(value) : NIL;

	return list_length(name) == 1 && !text_is_word(value, "current") &&
		   !list_member_ptr(table->own_options, member) &&
		   !find_column(source->desc, strVal(linitial(name)), source->label);
}

/* Once the sources are open: take back what of "*" they have no column for. */
void
star_drop_unsuited_options(const Star *star)
{
	for (const char *const *name = source_columns; *name != NULL; name++)
	{
		bool dropped = false;
		bool kept = false;

		foreach_ptr(const StarTable, table, star->tables)
		{
			if (table->load.spec->source == NULL ||
				!star_option_is_given(table, *name) ||
				find_member(table->own_options, *name) != NULL)
				continue;
			if (names_absent_column(table, *name))
			{
				load_option_set(table->load.spec, load_option_find(*name),
								(NullableDatum){.isnull = true});
				dropped = true;
			}
			else
				kept = true;
		}
		if (dropped && !kept)
			report_unsuited(*name);
	}
}
