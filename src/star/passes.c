/*
 * passes.c
 *	  Running many loads, each in one pass or, in a cycle, two.
 *
 * Where lookups form a cycle, one table is loaded twice.  The first pass
 * leaves out the columns that look up a later table.  The second, when every
 * table has its rows, matches the same staged rows by business key and fills
 * them in.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "load/business_key.h"
#include "load/lookup_request.h"
#include "source/cast.h"
#include "star/passes.h"
#include "star/replay.h"

/* The columns that reference any of parents, or are looked up in one. */
static Bitmapset *
columns_looked_up_in(const StarLoad *load, Relation target, List *parents)
{
	List *keys = foreign_keys_of(load->spec->target);
	Bitmapset *columns = NULL;

	foreach_ptr(const ForeignKey, key, keys)
	{
		for (int i = 0; i < key->ncolumns; i++)
			if (list_member_oid(parents, key->parent))
				columns = bms_add_member(columns, key->child_columns[i]);
	}
	foreach_ptr(const LookupRequest, request,
				lookup_requests_parse(load->spec, target, keys))
		if (list_member_oid(parents, request->dimension))
			columns = bms_add_member(columns, request->column);
	return bms_del_members(columns, load->constant_columns);
}

/* The load's key, or else the only unique one; NIL if there is neither. */
static List *
business_key(const StarLoad *load, Relation target)
{
	const Surrogate *surrogate = surrogate_find(target, load->spec->surrogate);
	List *keys;

	if (load->spec->key != NULL)
		return key_from_names(target, load->spec->key, load->constant_columns);

	keys = unique_keys(
		target, surrogate ? bms_make_singleton(surrogate->column) : NULL,
		load->constant_columns);
	if (list_length(keys) != 1 ||
		bms_is_member(0, ((UniqueKey *) linitial(keys))->set))
		return NIL;
	return ((UniqueKey *) linitial(keys))->columns;
}

/*
 * Arrange to look up parents, the OIDs of a table and its descendants, in a
 * second pass.  That takes a key, and columns outside it that may be NULL.
 */
bool
star_postpone_lookups(StarLoad *load, List *parents)
{
	Relation target = relation_open(load->spec->target, NoLock);
	Bitmapset *columns = columns_looked_up_in(load, target, parents);
	List *key = business_key(load, target);
	bool possible = key != NIL && !bms_is_empty(columns);
	int column = -1;

	while ((column = bms_next_member(columns, column)) >= 0)
		if (column_refuses_null(
				TupleDescAttr(RelationGetDescr(target), column - 1)) ||
			list_member_int(key, column))
			possible = false;
	relation_close(target, NoLock);
	if (!possible)
		return false;

	load->second_pass_key = key;
	load->postponed_columns = bms_join(load->postponed_columns, columns);
	return true;
}

/* The load's lookups, with null for the postponed columns. */
static Jsonb *
first_lookups(const StarLoad *load, Relation target)
{
	const Bitmapset *postponed = load->postponed_columns;
	Jsonb *given = load->spec->lookups;
	char *name = relation_name(load->spec->target);
	TupleDesc desc = RelationGetDescr(target);
	JsonbParseState *state = NULL;
	JsonbValue null = {.type = jbvNull};
	int column = -1;

	pushJsonbValue(&state, WJB_BEGIN_OBJECT, NULL);
	foreach_ptr(JsonMember, member, given ? json_members(&given->root) : NIL)
		if (!bms_is_member(
				require_column_in_json(desc, member->name, name, "lookups"),
				postponed))
			json_push_member(&state, member->name, &member->value);
	while ((column = bms_next_member(postponed, column)) >= 0)
		json_push_member(&state,
						 quote_identifier(NameStr(
							 TupleDescAttr(desc, column - 1)->attname)),
						 &null);
	return JsonbValueToJsonb(pushJsonbValue(&state, WJB_END_OBJECT, NULL));
}

/* Make spec, a copy of the load's, into that of its next pass. */
static void
prepare_pass(StarLoad *load, LoadSpec *spec)
{
	Relation target = relation_open(spec->target, NoLock);

	if (load->passes_done == 0)
	{
		load->replay = replay_source_create(spec->source, 2);
		spec->lookups = first_lookups(load, target);
		spec->lookups_postponed = true;
	}
	else
		spec->key = column_list(target, load->second_pass_key);
	spec->source = load->replay;
	relation_close(target, NoLock);
}

/* A second pass must find each row that the first one wrote. */
void
star_require_matched(const StarLoad *load, int64 unmatched)
{
	if (unmatched > 0)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("could not find the rows just loaded into %s by their key",
				   relation_name(load->spec->target)),
			errdetail(
				"Its lookups are part of a cycle, and so are filled in afterwards."),
			errhint(
				"Give it a \"key\" that is unique, and that no trigger changes."));
}

/*
 * The second pass also updates rows that the first one wrote.  Any updates
 * beyond their number are of rows that the first found unchanged.
 */
static void
add_second_pass(LoadResult *first, const LoadResult *second)
{
	int64 written = first->inserted + first->updated + first->versioned;
	int64 more = Min(Max(second->updated - written, 0), first->existing);

	first->updated += more;
	first->existing -= more;
	first->missing = DatumGetJsonbP(
		DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(second->missing),
							JsonbPGetDatum(first->missing)));
}

static void
run_pass(StarLoad *load, Snapshot snapshot, const StarHooks *hooks)
{
	LoadSpec spec = *load->spec;
	LoadResult result;

	if (load->postponed_columns != NULL)
		prepare_pass(load, &spec);
	hooks->before_pass(load, &spec);
	result = load_run(&spec, snapshot);
	if (load->passes_done++ == 0)
		load->result = result;
	else
	{
		star_require_matched(load, result.inserted);
		add_second_pass(&load->result, &result);
	}
	hooks->after_pass(load);
}

/* Run what star_order() returned, reading every source under snapshot. */
void
star_run(List *loads, Snapshot snapshot, const StarHooks *hooks)
{
	foreach_ptr(StarLoad, load, loads)
		run_pass(load, snapshot, hooks);
	foreach_ptr(StarLoad, load, loads)
		if (load->postponed_columns != NULL)
			run_pass(load, snapshot, hooks);
}
