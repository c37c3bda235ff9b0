/*
 * compat_copy.h
 *	  Differences between PostgreSQL versions that copy_tables meets.
 */
#ifndef STARLOAD_COMPAT_COPY_H
#define STARLOAD_COMPAT_COPY_H

#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "utils/acl.h"

static inline bool
compat_owns_schema(Oid schema, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_ownercheck(NamespaceRelationId, schema, role);
#else
	return pg_namespace_ownercheck(schema, role);
#endif
}

static inline AclResult
compat_database_aclcheck(Oid database, Oid role, AclMode mode)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(DatabaseRelationId, database, role, mode);
#else
	return pg_database_aclcheck(database, role, mode);
#endif
}

#endif /* STARLOAD_COMPAT_COPY_H */
