/*
 * owner.c
 *	  Running a table's own functions as its owner.
 *
 * Checks, generated columns and index expressions call functions that the
 * source's owner chose.  As in CREATE INDEX, they run as the table's owner,
 * in a restricted operation, and cannot leave a changed setting behind.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/rel.h"

#include "copy/owner.h"

Identity
current_identity(void)
{
	Identity identity = {0};

	GetUserIdAndSecContext(&identity.user, &identity.security_context);
	return identity;
}

/* Switch roles and nothing else.  This is cheap enough for every row. */
void
assume_identity(Identity identity)
{
	SetUserIdAndSecContext(identity.user, identity.security_context);
}

static Oid
owner_of(Oid relid)
{
	Relation table = relation_open(relid, NoLock);
	Oid owner = table->rd_rel->relowner;

	relation_close(table, NoLock);
	return owner;
}

bool
has_other_owner(Oid relid)
{
	return owner_of(relid) != GetUserId();
}

/* Act as a locked table's owner until resume_identity() gets the result. */
Identity
become_owner(Oid relid)
{
	Identity caller = current_identity();

	SetUserIdAndSecContext(owner_of(relid), caller.security_context |
												SECURITY_RESTRICTED_OPERATION);
	caller.settings_level = NewGUCNestLevel();
	return caller;
}

void
resume_identity(Identity caller)
{
	AtEOXact_GUC(false, caller.settings_level);
	assume_identity(caller);
}
