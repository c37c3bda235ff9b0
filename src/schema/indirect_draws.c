/*
 * indirect_draws.c
 *	  Defaults that draw from a sequence without depending on it.
 *
 * pg_depend does not tie a default to a sequence that it names as text, or
 * that a function calls for it.  So we read every default, and the functions
 * that it reaches, with the views that they read and the defaults of the
 * tables that they insert into.  One that gets to nextval() may draw from any
 * sequence that it refers to, or whose name its words can spell, as 'orders'
 * || '_id_seq' does.  That can find too many, which only keeps a sequence
 * from going back.
 *
 * What is found lasts for the session, and a table's defaults are read again
 * when it changes.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "schema/catalog.h"
#include "schema/indirect_draws.h"
#include "schema/mentions.h"

/* After so many tables have changed, all defaults are read again. */
#define MAX_CHANGED 64

static MemoryContext known_context = NULL;
static List *known = NIL;		   /* Mentions that may draw indirectly */
static List *relation_names = NIL; /* String nodes that functions refer to */
static bool all_changed = true;
static bool types_changed = false;
static Oid changed[MAX_CHANGED];
static int nchanged = 0;

/* When a relation of such a name changes or appears, all is read again. */
static void
watch_relations(List *names)
{
	MemoryContext previous = MemoryContextSwitchTo(known_context);

	foreach_ptr(String, name, names)
		if (!list_member(relation_names, name))
			relation_names =
				lappend(relation_names, makeString(pstrdup(strVal(name))));
	MemoryContextSwitchTo(previous);
}

static void
remember(const Mentions *mentions)
{
	MemoryContext previous = MemoryContextSwitchTo(known_context);
	Mentions *copy = palloc(sizeof(Mentions));

	*copy = (Mentions){mentions->owner, true, mentions->asks_for_owned, NIL,
					   list_copy(mentions->relations)};
	foreach_ptr(const Word, word, mentions->words)
	{
		Word *kept = palloc(sizeof(Word));

		*kept = (Word){pstrdup(word->text),
					   word->qualifier ? pstrdup(word->qualifier) : NULL};
		copy->words = lappend(copy->words, kept);
	}
	known = lappend(known, copy);
	MemoryContextSwitchTo(previous);
}

/* Most defaults neither call a user's function nor cast text to regclass. */
static bool
is_worth_parsing(const char *tree)
{
	for (const char *at = tree; (at = strstr(at, "funcid ")) != NULL; at++)
	{
		Oid function = atooid(at + strlen("funcid "));

		if (function == F_REGCLASS || function >= FirstNormalObjectId)
			return true;
	}
	return strstr(tree, "COERCEVIAIO") != NULL;
}

static void
read_default(DefaultOwner owner, Datum value, void *arg)
{
	char *tree = TextDatumGetCString(value);
	Mentions mentions = {owner};

	CHECK_FOR_INTERRUPTS();
	if (is_worth_parsing(tree))
		mentions_add(&mentions, stringToNode(tree));
	pfree(tree);
	watch_relations(mentions.relation_names);
	if (mentions.calls_nextval &&
		(mentions.functions != NIL || mentions.words != NIL))
		remember(&mentions);
}

static void
read_domains(void)
{
	Relation catalog = table_open(TypeRelationId, AccessShareLock);
	SysScanDesc scan =
		systable_beginscan(catalog, InvalidOid, false, NULL, 0, NULL);
	HeapTuple row;

	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		Form_pg_type form = (Form_pg_type) GETSTRUCT(row);
		bool isnull = true;
		Datum tree = (Datum) 0;

		if (form->typtype == TYPTYPE_DOMAIN)
			tree = heap_getattr(row, Anum_pg_type_typdefaultbin,
								RelationGetDescr(catalog), &isnull);
		if (!isnull)
			read_default((DefaultOwner){form->oid, 0}, tree, NULL);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

static void
note_relation(Datum arg, Oid relid)
{
	if (!OidIsValid(relid) || nchanged == MAX_CHANGED)
		all_changed = true;
	else if (nchanged == 0 || changed[nchanged - 1] != relid)
		changed[nchanged++] = relid;
}

static void
note_function_or_type(Datum arg, int cache, uint32 hash)
{
	all_changed |= cache == PROCOID;
	types_changed = true;
}

/* Forget a table's defaults or, given InvalidOid, those of all domains. */
static void
forget(Oid relid)
{
	ListCell *cell;

	foreach(cell, known)
	{
		DefaultOwner owner = ((Mentions *) lfirst(cell))->owner;

		if ((owner.column == 0 ? InvalidOid : owner.oid) != relid)
			continue;
		known = foreach_delete_current(known, cell);
	}
}

/* Changes that are announced while this reads count for the next time. */
static void
read_changes(void)
{
	/* What was forgotten still takes memory, until all is read again. */
	static Size limit = 0;
	bool all =
		all_changed || MemoryContextMemAllocated(known_context, false) > limit;
	bool domains = types_changed;
	List *relids = NIL;

	for (int i = 0; !all && i < nchanged; i++)
		relids = list_append_unique_oid(relids, changed[i]);
	all_changed = types_changed = false;
	nchanged = 0;
	foreach_oid(relid, relation_names != NIL ? relids : NIL)
	{
		char *name = get_rel_name(relid);

		all |= name != NULL && list_member(relation_names, makeString(name));
	}
	if (all)
	{
		relids = list_make1_oid(InvalidOid);
		known = relation_names = NIL;
		MemoryContextReset(known_context);
	}
	foreach_oid(relid, relids)
	{
		forget(relid);
		scan_defaults(relid, read_default, NULL);
	}
	if (all || domains)
	{
		forget(InvalidOid);
		read_domains();
	}
	if (all)
		limit = 2 * MemoryContextMemAllocated(known_context, false);
}

static void
bring_up_to_date(void)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload defaults", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);

	if (known_context == NULL)
	{
		known_context = AllocSetContextCreate(TopMemoryContext,
											  "pg_starload indirect draws",
											  ALLOCSET_DEFAULT_SIZES);
		CacheRegisterRelcacheCallback(note_relation, (Datum) 0);
		CacheRegisterSyscacheCallback(PROCOID, note_function_or_type, 0);
		CacheRegisterSyscacheCallback(TYPEOID, note_function_or_type, 0);
	}
	AcceptInvalidationMessages();
	PG_TRY();
	{
		read_changes();
	}
	PG_CATCH();
	{
		all_changed = true;
		PG_RE_THROW();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}

/* Does the word follow the name of another schema than this one? */
static bool
is_in_other_schema(const Word *word, Oid schema)
{
	Oid named = word->qualifier ? get_namespace_oid(word->qualifier, true) :
								  InvalidOid;

	return OidIsValid(named) && named != schema;
}

/* Can the words be joined to give these letters, of a name in that schema? */
static bool
can_spell(List *words, const char *letters, Oid schema)
{
	bool reached[NAMEDATALEN] = {true};
	size_t end = strlen(letters);

	for (size_t at = 0; at < end; at++)
		foreach_ptr(const Word, word, reached[at] ? words : NIL)
		{
			size_t length = strlen(word->text);

			if (strncmp(letters + at, word->text, length) == 0 &&
				!is_in_other_schema(word, schema))
				reached[at + length] = true;
		}
	return reached[end];
}

static char *
letters_of_relation(Oid relid)
{
	const char *name = get_rel_name(relid);

	return name ? letters_of(name, strlen(name)) : "";
}

static bool
names_owner(const Mentions *mentions, Oid sequence)
{
	Oid table = mentions->asks_for_owned ? sequence_owning_table(sequence) :
										   InvalidOid;

	return OidIsValid(table) &&
		   can_spell(mentions->words, letters_of_relation(table),
					 get_rel_namespace(table));
}

List *
indirect_draws_from(Oid sequence)
{
	const char *letters = letters_of_relation(sequence);
	Oid schema = get_rel_namespace(sequence);
	List *owners = NIL;

	bring_up_to_date();
	foreach_ptr(const Mentions, mentions, known)
		if (list_member_oid(mentions->relations, sequence) ||
			can_spell(mentions->words, letters, schema) ||
			names_owner(mentions, sequence))
			owners = lappend(owners,
							 memcpy(palloc(sizeof(DefaultOwner)),
									&mentions->owner, sizeof(DefaultOwner)));
	return owners;
}
