/*
 * drift.c
 *	  Refusing to reload a target that could not equal its source.
 *
 * Definitions decide, not rows, so a nightly reload fails on the night of the
 * change and not when some value first meets it.  A masked column holds what
 * its mask gives, and may have any type.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "parser/parse_type.h"
#include "parser/parser.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/types.h"
#include "copy/drift.h"
#include "copy/mask.h"
#include "copy/reading.h"
#include "period/widen.h"
#include "schema/prerequisite_stale.h"

typedef struct Drift
{
	List *targets; /* OIDs of all kept targets */
	StringInfo problems;
	StringInfo remedies; /* statements */
} Drift;

static void
note_drift(const Drift *drift, const char *problem, const char *remedy)
{
	appendStringInfo(drift->problems, "%s%s",
					 drift->problems->len > 0 ? "\n" : "", problem);
	appendStringInfo(drift->remedies, "\n%s;", remedy);
}

static ColumnType
without_domains(ColumnType type)
{
	type.oid = getBaseTypeAndTypmod(type.oid, &type.typmod);
	return type;
}

/* The type here that has the name of a source column's, or InvalidOid. */
static ColumnType
type_here(const Column *column)
{
	TypeName *name =
		linitial_node(TypeName, raw_parser(column->type, RAW_PARSE_TYPE_NAME));
	ColumnType type = {InvalidOid, -1};
	Type row = LookupTypeName(NULL, name, &type.typmod, true);

	if (row != NULL)
	{
		type.oid = typeTypeId(row);
		ReleaseSysCache(row);
	}
	return type;
}

/* An integer that is too large, or an unknown label, is an error by itself. */
static bool
holds_exactly(Form_pg_attribute target, const Column *source)
{
	ColumnType to = {target->atttypid, target->atttypmod};
	ColumnType from;

	if (strcmp(format_type_with_typemod(to.oid, to.typmod), source->type) == 0)
		return true;
	to = without_domains(to);
	if (to.oid == TEXTOID)
		return true;
	from = type_here(source);
	if (!OidIsValid(from.oid))
		return type_is_enum(to.oid);
	from = without_domains(from);
	return type_holds(to, from) ||
		   (type_is_integer(to.oid) && type_is_integer(from.oid)) ||
		   (type_is_enum(to.oid) && type_is_enum(from.oid));
}

/* A generated column ignores the values that it is offered. */
static bool
computes_the_same(Relation table, AttrNumber column, const Column *source)
{
	char *expression =
		deparse_expression(build_column_default(table, column),
						   deparse_context_for(RelationGetRelationName(table),
											   RelationGetRelid(table)),
						   false, false);

	return source->generated &&
		   definitions_agree(psprintf("SELECT %s", expression),
							 psprintf("SELECT %s", source->expression));
}

static void
compare_column(const Drift *drift, const Transfer *transfer, Relation table,
			   const Column *source)
{
	const char *target = transfer->target_name;
	AttrNumber number =
		find_column(RelationGetDescr(table), source->name, target);
	Form_pg_attribute column = NULL;
	const char *name = quote_identifier(source->name);
	const Column *exact = NULL;

	if (number != InvalidAttrNumber)
	{
		column = TupleDescAttr(RelationGetDescr(table), number - 1);
		exact = model_column(transfer->table, NameStr(column->attname));
	}
	if (number == InvalidAttrNumber || (exact != NULL && exact != source))
	{
		note_drift(drift, psprintf("%s has no column %s.", target, name),
				   psprintf("ALTER TABLE %s ADD COLUMN %s %s", target, name,
							source->type));
		return;
	}
	if (mask_for(transfer, source->name) != NULL)
		return;

	name = quote_identifier(NameStr(column->attname));
	if (!holds_exactly(column, source))
		note_drift(
			drift,
			psprintf(
				"Column %s of %s is %s, but %s in the source.", name, target,
				format_type_with_typemod(column->atttypid, column->atttypmod),
				source->type),
			psprintf(
				"ALTER TABLE %s ALTER COLUMN %s TYPE %s USING %s::text::%s",
				target, name, source->type, name, source->type));
	else if (column->attgenerated && !computes_the_same(table, number, source))
		note_drift(
			drift,
			psprintf("Column %s of %s is not generated as the source's is.",
					 name, target),
			psprintf("ALTER TABLE %s ALTER COLUMN %s DROP EXPRESSION", target,
					 name));
	else if (source->generated && !column->attgenerated &&
			 transfer->masks != NIL)
		/* The source's value could give a masked one away, so it is not read.
		 */
		note_drift(
			drift,
			psprintf(
				"Column %s of %s is not generated, as a masked table needs it to be.",
				name, target),
			psprintf(
				"ALTER TABLE %s DROP COLUMN %s, ADD COLUMN %s %s GENERATED ALWAYS AS (%s) STORED",
				target, name, name, source->type, source->expression));
}

/* A query on a table also finds the rows of its children and partitions. */
static void
compare_tree(const Drift *drift, const Transfer *transfer, Relation table)
{
	const char *target = transfer->target_name;
	List *ancestors = table->rd_rel->relispartition ?
						  get_partition_ancestors(transfer->target) :
						  NIL;

	if (!equal(list_difference_oid(ancestors, drift->targets), ancestors))
		note_drift(
			drift,
			psprintf("%s is a partition, but its source is not.", target),
			psprintf("ALTER TABLE %s DETACH PARTITION %s",
					 relation_name(linitial_oid(ancestors)), target));

	if (table->rd_rel->relkind != RELKIND_RELATION ||
		!table->rd_rel->relhassubclass ||
		table_is_taken_over(transfer->target))
		return;
	foreach_oid(child,
				find_inheritance_children(transfer->target, AccessShareLock))
		if (!list_member_oid(drift->targets, child) &&
			reading_finds_row(child))
			note_drift(
				drift,
				psprintf(
					"%s has the rows of %s, a child that its source lacks.",
					target, relation_name(child)),
				psprintf("ALTER TABLE %s NO INHERIT %s", relation_name(child),
						 target));
}

/* Fail, listing all the ways in which kept targets differ from their sources.
 */
void
drift_refuse(const CopyPlan *plan)
{
	Drift drift = {NIL, makeStringInfo(), makeStringInfo()};
	int level;

	foreach_ptr(const Transfer, transfer, plan->transfers)
		if (transfer->kept)
			drift.targets = lappend_oid(drift.targets, transfer->target);
	if (drift.targets == NIL)
		return;

	level = connection_begin_catalog();
	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		Relation table;

		if (!transfer->kept)
			continue;
		table = table_open(transfer->target, NoLock);
		foreach_ptr(const Column, column, transfer->table->definition->columns)
			compare_column(&drift, transfer, table, column);
		compare_tree(&drift, transfer, table);
		table_close(table, NoLock);
	}
	connection_end_catalog(level);

	if (drift.problems->len > 0)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot reload tables that differ from their sources"),
				errdetail_internal("%s", drift.problems->data),
				errhint("Pass if_exists => 'replace', or run:%s",
						drift.remedies->data));
}
