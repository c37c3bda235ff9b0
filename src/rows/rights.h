/*
 * rights.h
 *	  Checks of the caller's rights, made before any lock or work.
 */
#ifndef STARLOAD_RIGHTS_H
#define STARLOAD_RIGHTS_H

#include "access/attnum.h"
#include "utils/acl.h"

extern void require_table_right(Oid relid, AclMode right);
extern bool has_any_column_right(Oid relid, AclMode right);
extern void require_any_column_right(Oid relid, AclMode right);
extern void require_column_right(Oid relid, AttrNumber column, AclMode right);
extern void require_all_rows_visible(Oid relid);
extern bool may_share_lock(Oid relid);

#endif /* STARLOAD_RIGHTS_H */
