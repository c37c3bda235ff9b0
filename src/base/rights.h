/*
 * rights.h
 *	  Checks of the caller's rights, made before any lock or work.
 */
#ifndef STARLOAD_BASE_RIGHTS_H
#define STARLOAD_BASE_RIGHTS_H

#include "access/attnum.h"
#include "utils/acl.h"

/* A role that the session acts as, or did before act_as_owner(). */
typedef struct Caller
{
	Oid user;
	int context;
	int settings;
} Caller;

extern void require_table_right(Oid relid, AclMode right);
extern bool has_any_column_right(Oid relid, AclMode right);
extern void require_any_column_right(Oid relid, AclMode right);
extern void require_column_right(Oid relid, AttrNumber column, AclMode right);
extern void require_all_rows_visible(Oid relid);
extern void require_owner(Oid relid, const char *action);
extern bool may_share_lock(Oid relid);
extern Oid relation_owner(Oid relid);
extern Caller current_caller(void);
extern void switch_role(Caller role);
extern Caller act_as_owner_on_path(Oid relid);
extern Caller act_as_owner(Oid relid);
extern void act_as_caller(Caller caller);

#endif /* STARLOAD_BASE_RIGHTS_H */
