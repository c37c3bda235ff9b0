/*
 * indirect_draws.c
 *	  Defaults that draw from a sequence without depending on it.
 *
 * pg_depend does not tie a default to a sequence that it names as text, or
 * that a function calls for it.  So we read every default, and the functions
 * that it reaches.  One that gets to nextval() may draw from any sequence that
 * it refers to, or whose name its words can spell, as 'orders' || '_id_seq'
 * does.  That can find too many, which only keeps a sequence from going back.
 *
 * What is found lasts for the session, and a table's defaults are read again
 * when it changes.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/types.h"
#include "schema/indirect_draws.h"

/* After so many tables have changed, all defaults are read again. */
#define MAX_CHANGED 64

/* A run of letters and digits, in lower case. */
typedef struct Word
{
	char *text;
	char *qualifier; /* the name before a dot that precedes it, or NULL */
} Word;

/* What a default and its functions mention. */
typedef struct Mentions
{
	DefaultOwner owner;
	bool calls_nextval;
	bool asks_for_owned; /* does it call pg_get_serial_sequence()? */
	List *functions;	 /* OIDs */
	List *relations;	 /* OIDs */
	List *words;
} Mentions;

static MemoryContext known_context = NULL;
static List *known = NIL; /* Mentions that may draw indirectly */
static bool all_changed = true;
static bool types_changed = false;
static Oid changed[MAX_CHANGED];
static int nchanged = 0;

static bool add_expression(Node *node, void *mentions);
static bool add_function(Oid function, void *arg);

static bool
is_letter_or_digit(char c)
{
	return IS_HIGHBIT_SET(c) || isalnum((unsigned char) c);
}

/* A name's letters and digits, in lower case. */
static char *
letters_of(const char *name, size_t length)
{
	char *letters = palloc0(length + 1);

	for (size_t i = 0, count = 0; i < length; i++)
		if (is_letter_or_digit(name[i]))
			letters[count++] = (char) pg_ascii_tolower(name[i]);
	return letters;
}

/* The schema and arguments of a call in a body are not known, so take all. */
static void
add_functions_named(Mentions *mentions, const char *name)
{
	CatCList *list =
		SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(name));

	for (int i = 0; i < list->n_members; i++)
		(void) add_function(
			((Form_pg_proc) GETSTRUCT(&list->members[i]->tuple))->oid,
			mentions);
	ReleaseSysCacheList(list);
}

/* Add the words of a string or of a body, and the functions that it calls. */
static void
add_text(Mentions *mentions, const char *at)
{
	char *qualifier = NULL;

	while (*at != '\0')
	{
		size_t length = 0;
		const char *next;
		Word *word;

		while (is_letter_or_digit(at[length]) || at[length] == '_')
			length++;
		if (length == 0)
		{
			/* The letter after % is a placeholder of format(). */
			at += *at == '%' && (at[1] == 's' || at[1] == 'I') ? 2 : 1;
			continue;
		}
		word = palloc(sizeof(Word));
		*word = (Word){letters_of(at, length), qualifier};
		mentions->words = lappend(mentions->words, word);

		next = at + length + strspn(at + length, "\" \t\r\n");
		if (*next == '(' && length < NAMEDATALEN)
			add_functions_named(
				mentions,
				at[length] == '"' ?
					pnstrdup(at, length) :
					downcase_identifier(at, (int) length, false, false));
		qualifier =
			*next == '.' && is_letter_or_digit(next[1]) && at[length] != '"' ?
				downcase_identifier(at, (int) length, false, false) :
				NULL;
		at += length;
	}
}

/* This returns false, so that check_functions_in_node() goes on. */
static bool
add_function(Oid function, void *arg)
{
	Mentions *mentions = arg;
	HeapTuple row;
	Datum body;
	bool isnull;
	Oid language;

	mentions->calls_nextval |= function == F_NEXTVAL;
	mentions->asks_for_owned |= function == F_PG_GET_SERIAL_SEQUENCE;
	if (function < FirstNormalObjectId ||
		list_member_oid(mentions->functions, function))
		return false;
	row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	if (!HeapTupleIsValid(row))
		return false;

	check_stack_depth();
	mentions->functions = lappend_oid(mentions->functions, function);
	language = ((Form_pg_proc) GETSTRUCT(row))->prolang;
	body = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosqlbody, &isnull);
	if (!isnull)
		(void) add_expression(stringToNode(TextDatumGetCString(body)),
							  mentions);
	else if (language != ClanguageId && language != INTERNALlanguageId)
		add_text(mentions, TextDatumGetCString(SysCacheGetAttr(
							   PROCOID, row, Anum_pg_proc_prosrc, &isnull)));
	return false;
}

static bool
add_expression(Node *node, void *arg)
{
	Mentions *mentions = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, add_expression, arg, 0);
	if (IsA(node, Const) && !((Const *) node)->constisnull)
	{
		Const *value = (Const *) node;

		if (value->consttype == REGCLASSOID)
			mentions->relations = lappend_oid(
				mentions->relations, DatumGetObjectId(value->constvalue));
		else if (value->consttype == NAMEOID)
			add_text(mentions, NameStr(*DatumGetName(value->constvalue)));
		else if (type_is_text(value->consttype))
			add_text(mentions, TextDatumGetCString(value->constvalue));
	}
	(void) check_functions_in_node(node, add_function, arg);
	return expression_tree_walker(node, add_expression, arg);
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
read_default(DefaultOwner owner, Datum value)
{
	char *tree = TextDatumGetCString(value);
	Mentions mentions = {owner};

	CHECK_FOR_INTERRUPTS();
	if (is_worth_parsing(tree))
		(void) add_expression(stringToNode(tree), &mentions);
	pfree(tree);
	if (mentions.calls_nextval &&
		(mentions.functions != NIL || mentions.words != NIL))
		remember(&mentions);
}

/* Read the defaults of one table or, given InvalidOid, of all. */
static void
read_columns(Oid relid)
{
	Relation catalog = table_open(AttrDefaultRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_attrdef_adrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, AttrDefaultIndexId, OidIsValid(relid),
							  NULL, OidIsValid(relid), &key);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		Form_pg_attrdef form = (Form_pg_attrdef) GETSTRUCT(row);
		bool isnull;

		read_default((DefaultOwner){form->adrelid, form->adnum},
					 heap_getattr(row, Anum_pg_attrdef_adbin,
								  RelationGetDescr(catalog), &isnull));
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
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
			read_default((DefaultOwner){form->oid, 0}, tree);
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
	bool domains = all || types_changed;
	List *relids = all ? list_make1_oid(InvalidOid) : NIL;

	for (int i = 0; !all && i < nchanged; i++)
		relids = list_append_unique_oid(relids, changed[i]);
	all_changed = types_changed = false;
	nchanged = 0;
	if (all)
	{
		known = NIL;
		MemoryContextReset(known_context);
	}
	foreach_oid(relid, relids)
	{
		forget(relid);
		read_columns(relid);
	}
	if (domains)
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
	Oid table;
	int32 column;

	return mentions->asks_for_owned &&
		   (sequenceIsOwned(sequence, DEPENDENCY_AUTO, &table, &column) ||
			sequenceIsOwned(sequence, DEPENDENCY_INTERNAL, &table, &column)) &&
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
