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
	Caller caller;
	Caller owner;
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
	return confinement != NULL && confinement->depth == 0 &&
		   GetUserId() == confinement->caller.user;
}

static void
announce_function(Oid function)
{
	if (object_aclcheck(ProcedureRelationId, function, confinement->owner.user,
						ACL_EXECUTE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION,
					   get_func_name(function));

	/*
	 * No hook runs when a built-in function ends, so the owner's role stays
	 * for the rest of the statement.
	 */
	if (function >= FirstNormalObjectId)
		confinement->announced = function;
	else if (func_volatile(function) != PROVOLATILE_IMMUTABLE)
		switch_role(confinement->owner);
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

/* Only a superuser creates event triggers, so they keep the caller's role. */
static bool
is_event_trigger(Oid function)
{
	return get_func_rettype(function) == EVENT_TRIGGEROID;
}

static bool
wants_calls(Oid function)
{
	if (is_exposed() &&
		(function == confinement->announced || is_event_trigger(function)))
	{
		confinement->announced = InvalidOid;
		return true;
	}
	return next_needs_hook != NULL && next_needs_hook(function);
}

static bool
has_own_role(Oid function)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	bool is_definer;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", function);
	is_definer = ((Form_pg_proc) GETSTRUCT(row))->prosecdef;
	ReleaseSysCache(row);
	return is_definer || is_event_trigger(function);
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
		if (is_exposed() && !has_own_role(function->fn_oid))
		{
			switch_role(confinement->owner);
			confinement->switched = true;
		}
		confinement->depth++;
	}
	else if (--confinement->depth == 0 && confinement->switched)
	{
		switch_role(confinement->caller);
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
run_confined(Oid table, void (*work)(void *arg), void *arg)
{
	Confinement *outer = confinement;
	Confinement state = {current_caller(), owner_role(table)};

	install_hooks();
	state.caller.settings = NewGUCNestLevel();
	PG_TRY();
	{
		confinement = &state;
		work(arg);
	}
	PG_FINALLY();
	{
		confinement = outer;
	}
	PG_END_TRY();
	act_as_caller(state.caller);
}

/*
 * Do some work as the caller.  If that is a superuser, the functions that it
 * evaluates run as the owner of a locked table, unless that is InvalidOid.
 */
void
confine_functions(Oid table, void (*work)(void *arg), void *arg)
{
	if (OidIsValid(table) && superuser() &&
		!superuser_arg(relation_owner(table)))
		run_confined(table, work, arg);
	else
		work(arg);
}
