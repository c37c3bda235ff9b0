/*
 * targets.c
 *	  Choosing the names of the copies.
 *
 * A table keeps its name, or the call fails.  An index, sequence or statistics
 * object keeps its name if it can.  Schemas merge in a target schema, which
 * may hold other things already, so where the name is taken it gets a number.
 * A name is free if what has it now would go with the target tables.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "schema/catalog.h"
#include "schema/ddl.h"
#include "schema/ddl_script.h"

typedef enum NameKind
{
	NAME_RELATION,
	NAME_STATISTICS
} NameKind;

typedef struct NameKey
{
	NameData schema;
	NameData name;
	NameKind kind;
} NameKey;

typedef struct ClaimedName
{
	NameKey key;
	const Table *table;
} ClaimedName;

typedef struct NamingState
{
	const char *target_schema;
	bool for_this_database;
	HTAB *claims;
	HTAB *existing; /* the OIDs of the target tables that are there now */
} NamingState;

static ClaimedName *
claim_name(NamingState *namer, NameKind kind, const char *schema,
		   const char *name, bool *claimed)
{
	NameKey key;

	memset(&key, 0, sizeof(key));
	namestrcpy(&key.schema, schema);
	namestrcpy(&key.name, name);
	key.kind = kind;
	return hash_search(namer->claims, &key, HASH_ENTER, claimed);
}

static char *
target_schema_of(const NamingState *namer, char *schema)
{
	return namer->target_schema ? unconstify(char *, namer->target_schema) :
								  schema;
}

static Oid
find_relation(const char *schema, const char *name)
{
	Oid namespace = LookupNamespaceNoError(schema);

	return OidIsValid(namespace) ? get_relname_relid(name, namespace) :
								   InvalidOid;
}

/* The relation here that has the name of a table's copy, if any. */
Oid
ddl_existing_target(const Table *table)
{
	return find_relation(table->definition->target_schema, table->name);
}

static bool
is_target(const NamingState *namer, Oid table)
{
	return oid_map_get(namer->existing, table) != NULL;
}

static bool
sequence_serves_only_targets(const NamingState *namer, Oid sequence)
{
	Oid table = sequence_owning_table(sequence);
	List *users;

	if (OidIsValid(table))
		return is_target(namer, table);

	users = catalog_query(connection_open(NULL),
						  "SELECT adrelid FROM pg_attrdef a JOIN pg_depend"
						  " ON classid = a.tableoid AND objid = a.oid"
						  " WHERE refclassid = 'pg_class'::regclass"
						  " AND refobjid = '%u'",
						  sequence);
	foreach_row(row, users)
		if (!is_target(namer, value_oid(row[0])))
			return false;
	return users != NIL;
}

static bool
relation_name_is_free(const NamingState *namer, const char *schema,
					  const char *name)
{
	Oid holder = find_relation(schema, name);

	if (!OidIsValid(holder))
		return true;
	if (get_rel_relkind(holder) == RELKIND_SEQUENCE)
		return sequence_serves_only_targets(namer, holder);
	return is_target(namer, IndexGetRelation(holder, true));
}

static bool
statistics_name_is_free(const NamingState *namer, const char *schema,
						const char *name)
{
	HeapTuple holder =
		SearchSysCacheCopy2(STATEXTNAMENSP, CStringGetDatum(name),
							ObjectIdGetDatum(LookupNamespaceNoError(schema)));

	return holder == NULL ||
		   is_target(namer,
					 ((Form_pg_statistic_ext) GETSTRUCT(holder))->stxrelid);
}

static char *
choose_name(NamingState *namer, NameKind kind, const char *schema,
			char *wanted)
{
	char *name = wanted;

	for (int number = 1; namer->for_this_database; number++)
	{
		bool claimed;

		CHECK_FOR_INTERRUPTS();
		(void) claim_name(namer, kind, schema, name, &claimed);
		if (!claimed && (kind == NAME_RELATION ?
							 relation_name_is_free(namer, schema, name) :
							 statistics_name_is_free(namer, schema, name)))
			break;
		name = makeObjectName(wanted, NULL, psprintf("%d", number));
	}
	return name;
}

static void
name_table(NamingState *namer, Table *table)
{
	TableDefinition *definition = table->definition;
	char *schema = target_schema_of(namer, table->schema);
	bool claimed;
	ClaimedName *claim =
		claim_name(namer, NAME_RELATION, schema, table->name, &claimed);

	definition->target_schema = schema;
	definition->target = quote_name(schema, table->name);
	if (claimed)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
			errmsg("tables %s and %s would both be copied to %s",
				   claim->table->qualified, table->qualified,
				   definition->target),
			errhint(
				"Copy them into different schemas, or keep their own schemas in another database."));
	claim->table = table;

	if (namer->for_this_database && OidIsValid(ddl_existing_target(table)))
		oid_map_put(namer->existing, ddl_existing_target(table), table);
}

static void
name_parts(NamingState *namer, const TableDefinition *definition)
{
	foreach_ptr(TableIndex, index, definition->indexes)
	{
		const char *schema = definition->target_schema;

		index->target_name =
			choose_name(namer, NAME_RELATION, schema, index->name);
		index->target = quote_name(schema, index->target_name);
	}
	foreach_ptr(Statistics, statistics, definition->statistics)
	{
		const char *schema = target_schema_of(namer, statistics->schema);

		statistics->target =
			quote_name(schema, choose_name(namer, NAME_STATISTICS, schema,
										   statistics->name));
	}
}

static void
name_sequence(NamingState *namer, Sequence *sequence)
{
	const char *schema = target_schema_of(namer, sequence->schema);

	sequence->target_name =
		choose_name(namer, NAME_RELATION, schema, sequence->name);
	sequence->target = quote_name(schema, sequence->target_name);
}

/* With no server and no target schema, the script is for another database. */
bool
ddl_is_for_this_database(const TableSet *set, const char *target_schema)
{
	return set->connection->remote != NULL || target_schema != NULL;
}

/* Set the target names throughout the model. */
void
ddl_name_targets(TableSet *set, const char *target_schema)
{
	int level = connection_begin_catalog();
	HASHCTL control = {.keysize = sizeof(NameKey),
					   .entrysize = sizeof(ClaimedName),
					   .hcxt = CurrentMemoryContext};
	NamingState namer = {target_schema,
						 ddl_is_for_this_database(set, target_schema),
						 hash_create("pg_starload target names", 256, &control,
									 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
						 oid_map_create(0)};

	foreach_ptr(Table, table, set->tables)
		name_table(&namer, table);
	foreach_ptr(Sequence, sequence, set->sequences)
		name_sequence(&namer, sequence);
	foreach_ptr(Table, table, set->tables)
		name_parts(&namer, table->definition);

	hash_destroy(namer.claims);
	connection_end_catalog(level);
}
