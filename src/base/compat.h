/*
 * compat.h
 *	  Every difference between PostgreSQL 15, 16, 17 and 18.
 *
 * The rest of the code is written against the newest spelling where a macro
 * can supply it, and against a compat_ wrapper where the arguments differ.
 */
#ifndef STARLOAD_BASE_COMPAT_H
#define STARLOAD_BASE_COMPAT_H

#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 190000
#error "pg_starload needs PostgreSQL 15, 16, 17 or 18"
#endif

#include "access/htup_details.h"
#include "catalog/index.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_database.h"
#include "catalog/pg_foreign_server.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_tablespace.h"
#include "executor/executor.h"
#include "parser/parse_type.h"
#include "storage/lock.h"
#include "utils/acl.h"
#include "utils/jsonfuncs.h"
#include "utils/datetime.h"
#include "utils/pg_locale.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

/*
 * Loops that declare their own variable.  The outer "for" runs once and holds
 * the position, under the name that foreach_current_index() expects.
 */
#if PG_VERSION_NUM < 170000
#define compat_foreach(declaration, var, list, value)                         \
	for (ForEachState var##__state = {(list), 0}; var##__state.i >= 0;        \
		 var##__state.i = -1)                                                 \
		for (declaration;                                                     \
			 var##__state.i < list_length(var##__state.l) &&                  \
			 ((var) = value(var##__state.l, var##__state.i), true);           \
			 var##__state.i++)
#define foreach_ptr(type, var, list)                                          \
	compat_foreach(type *var, var, list, list_nth)
#define foreach_int(var, list) compat_foreach(int var, var, list, list_nth_int)
#define foreach_oid(var, list) compat_foreach(Oid var, var, list, list_nth_oid)
#define foreach_node(type, var, list) foreach_ptr(type, var, list)
#endif

static inline bool
compat_owns_relation(Oid relid, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_ownercheck(RelationRelationId, relid, role);
#else
	return pg_class_ownercheck(relid, role);
#endif
}

#if PG_VERSION_NUM < 160000
static inline AclResult
object_aclcheck(Oid catalog, Oid object, Oid role, AclMode mode)
{
	switch (catalog)
	{
		case DatabaseRelationId:
			return pg_database_aclcheck(object, role, mode);
		case ForeignServerRelationId:
			return pg_foreign_server_aclcheck(object, role, mode);
		case NamespaceRelationId:
			return pg_namespace_aclcheck(object, role, mode);
		case ProcedureRelationId:
			return pg_proc_aclcheck(object, role, mode);
		case TableSpaceRelationId:
			return pg_tablespace_aclcheck(object, role, mode);
		default:
			elog(ERROR, "unexpected catalog %u", catalog);
	}
}
#endif

static inline bool
compat_lock_is_held(const LOCKTAG *tag, LOCKMODE mode)
{
#if PG_VERSION_NUM >= 170000
	return LockHeldByMe(tag, mode, false);
#else
	return LockHeldByMe(tag, mode);
#endif
}

#if PG_VERSION_NUM >= 160000
#define compat_relation_locator(relation) ((relation)->rd_locator)
#else
#define compat_relation_locator(relation) ((relation)->rd_node)
#endif

#if PG_VERSION_NUM >= 180000
#define compat_constraint_is_enforced(form) ((form)->conenforced)
#define compat_constraint_is_temporal(form) ((form)->conperiod)
#else
#define compat_constraint_is_enforced(form) true
#define compat_constraint_is_temporal(form) false
#endif

/* Does GRANT keep a lock on an object other than a relation? */
#define COMPAT_GRANT_LOCKS_OBJECT (PG_VERSION_NUM >= 180000)

/* How a routed row's layout changes for its partition; NULL if it does not. */
static inline TupleConversionMap *
compat_root_to_partition_map(ResultRelInfo *partition, EState *estate)
{
#if PG_VERSION_NUM >= 160000
	return ExecGetRootToChildMap(partition, estate);
#else
	return partition->ri_RootToPartitionMap;
#endif
}

static inline bool
compat_collation_is_c(Oid collation)
{
#if PG_VERSION_NUM >= 180000
	return pg_newlocale_from_collation(collation)->collate_is_c;
#else
	return lc_collate_is_c(collation);
#endif
}

/* strxfrm() for an ICU locale.  Only version 15 calls the library itself. */
static inline size_t
compat_icu_transform(char *key, size_t size, const char *string, int length,
					 pg_locale_t locale)
{
#if PG_VERSION_NUM >= 160000
	return pg_strnxfrm(key, size, string, length, locale);
#elif defined(USE_ICU)
	UChar *wide;
	int32_t count = icu_to_uchar(&wide, string, length);
	int32_t needed = ucol_getSortKey(locale->info.icu.ucol, wide, count,
									 (uint8_t *) key, (int32_t) size);

	pfree(wide);
	return Max(needed, 1) - 1;
#else
	elog(ERROR, "ICU is not supported in this build");
#endif
}

#if PG_VERSION_NUM < 160000
#define RelationSetNewRelfilenumber RelationSetNewRelfilenode
#endif

#if PG_VERSION_NUM >= 180000
#define compat_index_beginscan(table, index, snapshot, nkeys)                 \
	index_beginscan(table, index, snapshot, NULL, nkeys, 0)
#else
#define compat_index_beginscan(table, index, snapshot, nkeys)                 \
	index_beginscan(table, index, snapshot, nkeys, 0)
#endif

static inline MinimalTuple
compat_form_minimal_tuple(TupleDesc desc, Datum *values, bool *nulls)
{
#if PG_VERSION_NUM >= 180000
	return heap_form_minimal_tuple(desc, values, nulls, 0);
#else
	return heap_form_minimal_tuple(desc, values, nulls);
#endif
}

/* Resolve a type's name in SQL, or raise an error. */
static inline void
compat_parse_type(const char *name, Oid *type, int32 *typmod)
{
#if PG_VERSION_NUM >= 160000
	(void) parseTypeString(name, type, typmod, NULL);
#else
	parseTypeString(name, type, typmod, false);
#endif
}

/* A JSON lexer that decodes strings. */
static inline JsonLexContext *
compat_json_lexer(text *json)
{
#if PG_VERSION_NUM >= 170000
	return makeJsonLexContext(NULL, json, true);
#else
	return makeJsonLexContext(json, true);
#endif
}

/* DecodeDateTime() for text that must have no time zone. */
static inline bool
compat_decode_local_time(char **fields, int *types, int count, int *kind,
						 struct pg_tm *tm, fsec_t *fraction)
{
#if PG_VERSION_NUM >= 160000
	DateTimeErrorExtra extra;

	return DecodeDateTime(fields, types, count, kind, tm, fraction, NULL,
						  &extra) == 0;
#else
	return DecodeDateTime(fields, types, count, kind, tm, fraction, NULL) == 0;
#endif
}

/* Run a started query to its end. */
static inline void
compat_executor_run(QueryDesc *query)
{
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query, ForwardScanDirection, 0);
#else
	ExecutorRun(query, ForwardScanDirection, 0, true);
#endif
}

/* Enter a new row in all of its table's indexes. */
static inline void
compat_insert_index_tuples(ResultRelInfo *table, TupleTableSlot *slot,
						   EState *estate)
{
#if PG_VERSION_NUM >= 160000
	ExecInsertIndexTuples(table, slot, estate, false, false, NULL, NIL, false);
#else
	ExecInsertIndexTuples(table, slot, estate, false, false, NULL, NIL);
#endif
}

/* Rebuild one index, checking the constraint that it enforces. */
static inline void
compat_reindex_index(Oid index, char persistence)
{
	ReindexParams params = {.options = REINDEXOPT_REPORT_PROGRESS};

#if PG_VERSION_NUM >= 170000
	reindex_index(NULL, index, false, persistence, &params);
#else
	reindex_index(index, false, persistence, &params);
#endif
}

static inline bool
compat_owns_schema(Oid schema, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_ownercheck(NamespaceRelationId, schema, role);
#else
	return pg_namespace_ownercheck(schema, role);
#endif
}

#if PG_VERSION_NUM < 160000
#define pgstat_get_local_beentry_by_index pgstat_fetch_stat_local_beentry
#endif

/* The subtransaction that last gave a relation new storage, if any did. */
#if PG_VERSION_NUM >= 160000
#define compat_new_storage_subid(relation)                                    \
	((relation)->rd_newRelfilelocatorSubid)
#else
#define compat_new_storage_subid(relation) ((relation)->rd_newRelfilenodeSubid)
#endif

/* Tell a VacAttrStats its target.  It may change the column's row. */
#if PG_VERSION_NUM >= 170000
#define compat_set_statistics_target(stats, column, target)                   \
	((stats)->attstattarget = (target))
#else
#define compat_set_statistics_target(stats, column, target)                   \
	((stats)->attr = (column))
#endif

/* What ANALYZE records of a relation that has no all-visible page. */
#if PG_VERSION_NUM >= 180000
#define compat_set_relation_size(relation, pages, rows)                       \
	vac_update_relstats(relation, pages, rows, 0, 0, false,                   \
						InvalidTransactionId, InvalidMultiXactId, NULL, NULL, \
						true)
#define compat_report_analyze(table, rows)                                    \
	pgstat_report_analyze(table, rows, 0, true, GetCurrentTimestamp())
#else
#define compat_set_relation_size(relation, pages, rows)                       \
	vac_update_relstats(relation, pages, rows, 0, false,                      \
						InvalidTransactionId, InvalidMultiXactId, NULL, NULL, \
						true)
#define compat_report_analyze(table, rows)                                    \
	pgstat_report_analyze(table, rows, 0, true)
#endif

#endif /* STARLOAD_BASE_COMPAT_H */
