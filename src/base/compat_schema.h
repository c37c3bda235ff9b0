/*
 * compat_schema.h
 *	  Version differences in the rights on servers and tablespaces.
 */
#ifndef STARLOAD_COMPAT_SCHEMA_H
#define STARLOAD_COMPAT_SCHEMA_H

#include "catalog/pg_foreign_server.h"
#include "catalog/pg_tablespace.h"
#include "utils/acl.h"

static inline AclResult
compat_server_aclcheck(Oid server, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(ForeignServerRelationId, server, role, ACL_USAGE);
#else
	return pg_foreign_server_aclcheck(server, role, ACL_USAGE);
#endif
}

static inline AclResult
compat_tablespace_aclcheck(Oid tablespace, Oid role)
{
#if PG_VERSION_NUM >= 160000
	return object_aclcheck(TableSpaceRelationId, tablespace, role, ACL_CREATE);
#else
	return pg_tablespace_aclcheck(tablespace, role, ACL_CREATE);
#endif
}

#endif /* STARLOAD_COMPAT_SCHEMA_H */
