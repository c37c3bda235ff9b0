/*
 * confine.c
 *	  Keeping a superuser's rights from the functions of another's table.
 *
 * Creating a table, or planning a scan of one, can run what its owner wrote:
 * constants are folded in generated columns, partition keys, checks and index
 * expressions, and a literal can set off a domain's check.  The statement
 * cannot run as the owner, who may have no right on the target schema.  So the
 * role changes for the length of each function that the executor calls.
 *
 * That covers statements that hold only one role's code.  Elsewhere, as in a
 * query with the caller's filter, a function runs as its own owner instead.
 *
 * The executor announces a function just before it looks it up, which is when
 * the function manager asks whether we want to hear of its calls.  Saying yes
 * at any other time would keep the planner from inlining it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/rights.h"
#include "copy/confine.h"

typedef struct Confinement
{
	Oid owner; /* who runs all functions; InvalidOid for each one's owner */
	bool only_immutable; /* in that case, do the others stay the caller's? */
	Caller before;		 /* the role to go back to */
	Oid announced; /* the function that the executor is about to look up */
	int depth;	   /* of nested calls that the hook has seen */
	bool switched; /* did the outermost of them change the role? */
} Confinement;

static Confinement *confinement;

static object_access_hook_type next_access_hook;
static needs_fmgr_hook_type next_needs_hook;
static fmgr_hook_type next_call_hook;

/* Would a function that is called now have the superuser's rights? */
static bool
is_exposed(void)
{
	return confinement != NULL && confinement->depth == 0 && superuser();
}

static FormData_pg_proc
function_row(Oid function)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	FormData_pg_proc fields = {0};

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", function);
	memcpy(&fields, GETSTRUCT(row), offsetof(FormData_pg_proc, proargtypes));
	ReleaseSysCache(row);
	return fields;
}

/* The role that is to run a function; InvalidOid if the caller may. */
static Oid
role_for(Oid function)
{
	FormData_pg_proc row = function_row(function);

	/* Only a superuser creates event triggers. */
	if (row.prosecdef || row.prorettype == EVENT_TRIGGEROID)
		return InvalidOid;
	if (OidIsValid(confinement->owner))
		return confinement->owner;

	/* A trigger is the target's own, and fires as in any INSERT. */
	if (superuser_arg(row.proowner) || row.prorettype == TRIGGEROID ||
		(confinement->only_immutable &&
		 row.provolatile != PROVOLATILE_IMMUTABLE))
		return InvalidOid;
	return row.proowner;
}

static void
become(Oid role)
{
	switch_role((Caller){
		role, current_caller().context | SECURITY_LOCAL_USERID_CHANGE |
				  SECURITY_RESTRICTED_OPERATION | SECURITY_NOFORCE_RLS});
}

static void
announce_function(Oid function)
{
	Oid owner = confinement->owner;

	if (OidIsValid(owner) &&
		object_aclcheck(ProcedureRelationId, function, owner, ACL_EXECUTE) !=
			ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION,
					   get_func_name(function));

	/*
	 * No hook runs when a built-in function ends, so the owner's role stays
	 * for the rest of the statement.
	 */
	if (function >= FirstNormalObjectId)
		confinement->announced = function;
	else if (OidIsValid(owner) &&
			 func_volatile(function) != PROVOLATILE_IMMUTABLE)
		become(owner);
}

static void
on_access(ObjectAccessType access, Oid catalog, Oid object, int part,
		  void *arg)
{
	if (next_access_hook != NULL)
		next_access_hook(access, catalog, object, part, arg);
	if (access == OAT_FUNCTION_EXECUTE && is_exposed())
		announce_function(object);
}

static bool
needs_watching(Oid function)
{
	bool announced = function == confinement->announced;

	if (announced)
		confinement->announced = InvalidOid;

	/* What an event trigger calls keeps the caller's role too. */
	if (get_func_rettype(function) == EVENT_TRIGGEROID)
		return true;
	if (OidIsValid(confinement->owner))
		return announced;

	/* The body of an inlined function would be taken for the caller's. */
	return OidIsValid(role_for(function)) &&
		   (announced || func_volatile(function) != PROVOLATILE_IMMUTABLE);
}

static bool
wants_calls(Oid function)
{
	return (is_exposed() && needs_watching(function)) ||
		   (next_needs_hook != NULL && next_needs_hook(function));
}

static void
on_call(FmgrHookEventType event, FmgrInfo *function, Datum *private)
{
	if (next_call_hook != NULL)
		next_call_hook(event, function, private);
	if (confinement == NULL)
		return;

	if (event == FHET_START)
	{
		Oid role = is_exposed() ? role_for(function->fn_oid) : InvalidOid;

		if (OidIsValid(role))
		{
			confinement->before = current_caller();
			confinement->switched = true;
			become(role);
		}
		confinement->depth++;
	}
	else if (--confinement->depth == 0 && confinement->switched)
	{
		switch_role(confinement->before);
		confinement->switched = false;
	}
}

/* Hooks stay for the session, as another module may chain to ours. */
static void
install_hooks(void)
{
	static bool installed = false;

	if (installed)
		return;
	next_access_hook = object_access_hook;
	next_needs_hook = needs_fmgr_hook;
	next_call_hook = fmgr_hook;
	object_access_hook = on_access;
	needs_fmgr_hook = wants_calls;
	fmgr_hook = on_call;
	installed = true;
}

static void
run_confined(Confinement *state, void (*work)(void *arg), void *arg)
{
	Confinement *outer = confinement;
	Caller caller = current_caller();

	install_hooks();
	caller.settings = NewGUCNestLevel();
	PG_TRY();
	{
		confinement = state;
		work(arg);
	}
	PG_FINALLY();
	{
		confinement = outer;
	}
	PG_END_TRY();
	act_as_caller(caller);
}

/*
 * Do some work as the caller.  If that is a superuser, the functions that it
 * evaluates run as owner, unless that is InvalidOid.
 */
void
confine_functions(Oid owner, void (*work)(void *arg), void *arg)
{
	if (OidIsValid(owner) && superuser() && !superuser_arg(owner))
		run_confined(&(Confinement){.owner = owner}, work, arg);
	else
		work(arg);
}

/*
 * Likewise, but each function of an ordinary role runs as that role.  Only the
 * immutable ones of a table's definition can run while a scan is planned.
 */
void
confine_to_authors(bool only_immutable, void (*work)(void *arg), void *arg)
{
	if (superuser())
		run_confined(&(Confinement){.only_immutable = only_immutable}, work,
					 arg);
	else
		work(arg);
}
