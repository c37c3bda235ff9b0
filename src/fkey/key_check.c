/*
 * key_check.c
 *	  Checking foreign keys as a set, in place of a trigger for each row.
 *
 * The distinct keys of the child's rows are collected, and then the parent is
 * read once to find them.  It is read as ri_triggers.c reads it: as its
 * owner, without row security, and without its inheritance children.  Unless
 * a table lock already keeps the parent's rows from changing, those that are
 * referenced are locked FOR KEY SHARE.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/locks.h"
#include "base/settings.h"
#include "base/types.h"
#include "fkey/key_check.h"
#include "join/join.h"

/* KeyEntry.mark.  The payload is the number of the first row with the key. */
enum
{
	KEY_NEW,
	KEY_WANTED,
	KEY_MET
};

typedef struct SingleKeyCheck
{
	KeyCheck *all;
	const ForeignKey *key;
	int columns[INDEX_MAX_KEYS]; /* the key's, in all->layout */
	KeyJoin *join;
} SingleKeyCheck;

struct KeyCheck
{
	const RowSource *source; /* NULL if rows have no number */
	bool quiet;				 /* is a violation only noted? */
	bool violated;
	List *checks;
	List *attributes; /* the rows' columns that any key has */
	AttrNumber last_attribute;
	RowLayout layout; /* of those */
	Batcher *batcher;
	Datum *values;
	bool *nulls;
};

static bool
is_plain_string(Oid type)
{
	return type == TEXTOID || type == VARCHAROID;
}

/* Do the two columns compare by the default equality of the parent's type? */
static bool
compares_plainly(Form_pg_attribute child, Form_pg_attribute parent)
{
	Oid child_type = getBaseType(child->atttypid);
	Oid parent_type = getBaseType(parent->atttypid);

	if (child->attgenerated || !type_has_equality(parent_type))
		return false;
	return child_type == parent_type ||
		   (type_is_integer(child_type) && type_is_integer(parent_type)) ||
		   (is_plain_string(child_type) && is_plain_string(parent_type));
}

static bool
index_has_default_equality(Oid relid, TupleDesc table)
{
	Relation index = index_open(relid, AccessShareLock);
	bool result = true;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		result &= type_equality_is_in(
			TupleDescAttr(table, index->rd_index->indkey.values[i] - 1)
				->atttypid,
			index->rd_opfamily[i]);
	index_close(index, NoLock);
	return result;
}

/* Do the key's own operators agree with the equality of key_codec.c? */
bool
key_check_supports(const ForeignKey *key)
{
	Relation child = table_open(key->child, AccessShareLock);
	Relation parent = table_open(key->parent, AccessShareLock);
	bool result = !key->temporal;

	for (int i = 0; i < key->ncolumns; i++)
		result = result &&
				 compares_plainly(TupleDescAttr(RelationGetDescr(child),
												key->child_columns[i] - 1),
								  TupleDescAttr(RelationGetDescr(parent),
												key->parent_columns[i] - 1));

	/* Until the parent was locked, REINDEX CONCURRENTLY could replace it. */
	if (result && OidIsValid(key->index))
		result = index_has_default_equality(foreign_key_read(key->oid)->index,
											RelationGetDescr(parent));

	table_close(parent, NoLock);
	table_close(child, NoLock);
	return result;
}

/* Note a violation.  Returns true if it must be reported. */
static bool
note_violation(KeyCheck *all)
{
	all->violated = true;
	return !all->quiet;
}

static void
report_violation(const SingleKeyCheck *check, const char *detail, int64 row)
{
	Relation child = table_open(check->key->child, NoLock);

	if (check->all->source != NULL)
		detail = psprintf("%s\nThis is %s.", detail,
						  source_describe_row(check->all->source, row));
	ereport(
		ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
		errmsg(
			"insert or update on table \"%s\" violates foreign key constraint \"%s\"",
			RelationGetRelationName(child), check->key->name),
		errdetail_internal("%s", detail),
		errtableconstraint(child, check->key->name));
}

static void
note_child_keys(RowBatch *batch, KeyEntry **entries, void *arg)
{
	SingleKeyCheck *check = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		KeyEntry *entry = entries[row];

		if (entry == NULL || entry->mark != KEY_NEW)
			continue;
		entry->mark = KEY_WANTED;
		*(int64 *) entry_payload(entry) = batch->positions[row];

		for (int i = 0; i < check->key->ncolumns; i++)
			if (batch_nulls(batch, row)[check->columns[i]])
				entry->mark = KEY_MET;
		if (entry->mark == KEY_MET && check->key->match_full &&
			note_violation(check->all))
			report_violation(
				check,
				"MATCH FULL does not allow mixing of null and nonnull key values.",
				batch->positions[row]);
	}
}

static void
mark_keys_met(RowBatch *batch, KeyEntry **entries, void *arg)
{
	for (int row = 0; row < batch->nrows; row++)
		if (entries[row] != NULL)
			entries[row]->mark = KEY_MET;
}

static void
require_met(KeyEntry *entry, void *arg)
{
	const SingleKeyCheck *check = arg;
	const ForeignKey *key = check->key;

	if (entry->mark != KEY_MET && note_violation(check->all))
		report_violation(
			check,
			psprintf("Key%s is not present in table \"%s\".",
					 key_for_error(key->child, key->child_columns,
								   key->ncolumns,
								   join_describe(check->join, entry)),
					 get_rel_name(key->parent)),
			*(int64 *) entry_payload(entry));
}

static void
require_all_met(KeyMap *map, void *check)
{
	key_map_visit(map, require_met, check);
}

static TableRead *
read_parent(const ForeignKey *key, bool held_still)
{
	TableReadSpec spec = {
		.relid = key->parent,
		.nkeys = key->ncolumns,
		.only = true,
		.as_owner = true,
		.lock_rows = !held_still && !table_is_held_still(key->parent),
	};

	for (int i = 0; i < key->ncolumns; i++)
		spec.columns = lappend_int(spec.columns, key->parent_columns[i]);
	return table_read_create(&spec);
}

/*
 * Give the key's columns a place in the layout, under the parent's collation.
 */
static SingleKeyCheck *
add_check(KeyCheck *all, const ForeignKey *key)
{
	SingleKeyCheck *check = palloc0(sizeof(SingleKeyCheck));

	check->all = all;
	check->key = key;
	for (int i = 0; i < key->ncolumns; i++)
	{
		AttrNumber column = key->child_columns[i];
		Oid type;
		int32 typmod;
		Oid collation;

		get_atttypetypmodcoll(key->parent, key->parent_columns[i], &type,
							  &typmod, &collation);
		check->columns[i] = layout_add(
			&all->layout, get_atttype(key->child, column), -1, collation);
		all->attributes = lappend_int(all->attributes, column);
		all->last_attribute = Max(all->last_attribute, column);
	}
	return check;
}

static void
check_batch(RowBatch *batch, void *arg)
{
	foreach_ptr(SingleKeyCheck, check, ((KeyCheck *) arg)->checks)
		join_build(batch, check->join);
}

static KeyCheck *
begin_checks(List *keys, const RowSource *source, bool held_still)
{
	KeyCheck *all = palloc0(sizeof(KeyCheck));
	JoinMemory *memory = join_memory_create(memory_budget());

	ereport(DEBUG1, errmsg_internal("checking foreign keys as a set"));
	all->source = source;
	foreach_ptr(const ForeignKey, key, keys)
		all->checks = lappend(all->checks, add_check(all, key));

	foreach_ptr(SingleKeyCheck, check, all->checks)
	{
		TableRead *parent = read_parent(check->key, held_still);
		JoinSpec spec = {
			.build = {&all->layout, check->columns, note_child_keys},
			.probe = {&parent->layout, parent->key_columns, mark_keys_met},
			.nparts = check->key->ncolumns,
			.payload_size = sizeof(int64),
			.memory = memory,
			.expected_rows = parent->table_rows,
			.probe_table = parent,
			.end_round = require_all_met,
			.arg = check,
		};

		check->join = join_create(&spec);
	}

	all->batcher = batcher_create(&all->layout, check_batch, all);
	all->values = palloc(sizeof(Datum) * all->layout.ncolumns);
	all->nulls = palloc(sizeof(bool) * all->layout.ncolumns);
	return all;
}

KeyCheck *
key_check_begin(List *keys, const RowSource *source)
{
	return begin_checks(keys, source, false);
}

KeyCheck *
key_check_begin_quiet(List *keys, List *columns)
{
	KeyCheck *check = begin_checks(keys, NULL, false);
	ListCell *cell;

	check->quiet = true;
	check->last_attribute = (AttrNumber) list_length(columns);
	foreach(cell, check->attributes)
	{
		int at = 0;

		while (list_nth_int(columns, at) != lfirst_int(cell))
			at++;
		lfirst_int(cell) = at + 1;
	}
	return check;
}

void
key_check_row(KeyCheck *check, TupleTableSlot *row, int64 source_row)
{
	slot_getsomeattrs(row, check->last_attribute);
	for (int i = 0; i < check->layout.ncolumns; i++)
	{
		int from = list_nth_int(check->attributes, i) - 1;

		check->values[i] = row->tts_values[from];
		check->nulls[i] = row->tts_isnull[from];
	}
	batcher_add(check->batcher, check->values, check->nulls, source_row);
}

void
key_check_end(KeyCheck *check)
{
	ListCell *cell;

	batcher_flush(check->batcher);
	foreach(cell, check->checks)
		join_finish(((SingleKeyCheck *) lfirst(cell))->join);
}

bool
key_check_passes(KeyCheck *check)
{
	key_check_end(check);
	return !check->violated;
}

void
key_check_table(List *keys)
{
	KeyCheck *check = begin_checks(keys, NULL, true);
	TableReadSpec child = {.relid = ((ForeignKey *) linitial(keys))->child,
						   .columns = check->attributes,
						   .only = true,
						   .all_rows = true,
						   .as_owner = true};

	table_read_run(table_read_create(&child), check_batch, check);
	key_check_end(check);
}
