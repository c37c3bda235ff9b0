/*
 * owner.h
 *	  Running a table's own functions as its owner.
 */
#ifndef STARLOAD_OWNER_H
#define STARLOAD_OWNER_H

typedef struct Identity
{
	Oid user;
	int security_context;
	int settings_level;
} Identity;

extern bool has_other_owner(Oid relid);
extern Identity become_owner(Oid relid);
extern Identity current_identity(void);
extern void assume_identity(Identity identity);
extern void resume_identity(Identity caller);

#endif /* STARLOAD_OWNER_H */
