/*
 * mentions.c
 *	  What a default refers to, itself or through functions and views.
 *
 * A body that is kept as a string is not parsed, but only split into words.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_attrdef.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/types.h"
#include "schema/mentions.h"

static bool add_expression(Node *node, void *mentions);
static bool add_function(Oid function, void *arg);

/* Add a catalog's value of type pg_node_tree. */
static void
add_tree(Mentions *mentions, Datum tree)
{
	(void) add_expression(stringToNode(TextDatumGetCString(tree)), mentions);
}

static bool
is_letter_or_digit(char c)
{
	return IS_HIGHBIT_SET(c) || isalnum((unsigned char) c);
}

/* A name's letters and digits, in lower case. */
char *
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

static void
add_relation_name(Mentions *mentions, char *name)
{
	if (name != NULL)
		mentions->relation_names =
			lappend(mentions->relation_names, makeString(name));
}

static void
add_default(DefaultOwner owner, Datum tree, void *mentions)
{
	add_tree(mentions, tree);
}

/* Add a view's query and, for an insert, what fills the relation's columns. */
static void
add_relation(Mentions *mentions, Oid relid, bool inserts)
{
	HeapTuple rule;
	bool isnull;

	check_stack_depth();
	add_relation_name(mentions, get_rel_name(relid));
	if (inserts && !list_member_oid(mentions->filled, relid))
	{
		List *owned = getOwnedSequences(relid);

		mentions->filled = lappend_oid(mentions->filled, relid);
		mentions->calls_nextval |= owned != NIL;
		mentions->relations = list_concat(mentions->relations, owned);
		scan_defaults(relid, add_default, mentions);
	}
	if (get_rel_relkind(relid) != RELKIND_VIEW ||
		list_member_oid(mentions->views, relid))
		return;
	mentions->views = lappend_oid(mentions->views, relid);
	rule = SearchSysCacheCopy2(RULERELNAME, ObjectIdGetDatum(relid),
							   CStringGetDatum(ViewSelectRuleName));
	if (HeapTupleIsValid(rule))
		add_tree(mentions,
				 SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action,
								 &isnull));
}

/* As for functions, take those of every schema. */
static void
add_relations_named(Mentions *mentions, char *name, bool inserts)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;

	add_relation_name(mentions, name);
	ScanKeyInit(&key, Anum_pg_class_relname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum(name));
	scan =
		systable_beginscan(catalog, ClassNameNspIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(row = systable_getnext(scan)))
		add_relation(mentions, ((Form_pg_class) GETSTRUCT(row))->oid, inserts);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}

/* Add the words of a string or of a body, and the objects that they name. */
static void
add_text(Mentions *mentions, const char *at)
{
	char *qualifier = NULL;
	const char *keyword = ""; /* the word before this name and its schema */

	while (*at != '\0')
	{
		size_t length = 0;
		const char *next;
		char *name;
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
		name = at[length] == '"' ?
				   pnstrdup(at, length) :
				   downcase_identifier(at, (int) length, false, false);
		truncate_identifier(name, (int) length, false);
		if (*next == '(')
			add_functions_named(mentions, name);
		if (*next != '.')
		{
			bool inserts = strcmp(keyword, "into") == 0;

			if (inserts || strcmp(keyword, "from") == 0 ||
				strcmp(keyword, "join") == 0)
				add_relations_named(mentions, name, inserts);
			keyword = name;
		}
		qualifier =
			*next == '.' && is_letter_or_digit(next[1]) && at[length] != '"' ?
				name :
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
	Datum defaults;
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
	defaults =
		SysCacheGetAttr(PROCOID, row, Anum_pg_proc_proargdefaults, &isnull);
	if (!isnull)
		add_tree(mentions, defaults);
	body = SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosqlbody, &isnull);
	if (!isnull)
		add_tree(mentions, body);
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
	{
		Query *query = (Query *) node;
		int index = 0;

		foreach_ptr(const RangeTblEntry, entry, query->rtable)
		{
			bool is_target = ++index == query->resultRelation;

			if (entry->rtekind == RTE_RELATION)
				add_relation(mentions, entry->relid,
							 is_target && query->commandType != CMD_DELETE);
		}
		return query_tree_walker(query, add_expression, arg, 0);
	}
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

void
mentions_add(Mentions *mentions, Node *expression)
{
	(void) add_expression(expression, mentions);
}

/* Visit the defaults of one table or, given InvalidOid, of all. */
void
scan_defaults(Oid relid, DefaultVisitor visit, void *arg)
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
		Datum tree = heap_getattr(row, Anum_pg_attrdef_adbin,
								  RelationGetDescr(catalog), &isnull);

		visit((DefaultOwner){form->adrelid, form->adnum}, tree, arg);
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
}
