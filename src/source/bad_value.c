/*
 * bad_value.c
 *	  Carrying on after a value that does not convert.
 *
 * It takes a subtransaction to release what failed code has left behind.  But
 * the conversions of PostgreSQL's plain scalar types hold nothing but memory,
 * so their errors are simply caught.  That also works in a parallel worker,
 * which cannot start a subtransaction before PostgreSQL 17.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/resowner.h"

#include "source/bad_value.h"

/* Do the type's input function and built-in casts hold only memory? */
bool
type_fails_cleanly(Oid type)
{
	switch (type)
	{
		case BOOLOID:
		case BPCHAROID:
		case BYTEAOID:
		case CASHOID:
		case CIDROID:
		case DATEOID:
		case FLOAT4OID:
		case FLOAT8OID:
		case INETOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case INTERVALOID:
		case NUMERICOID:
		case TEXTOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case TIMETZOID:
		case UUIDOID:
		case VARCHAROID:
			return true;
		default:
			return false;
	}
}

static bool
is_about_value(int code)
{
	return ERRCODE_TO_CATEGORY(code) == ERRCODE_DATA_EXCEPTION ||
		   code == ERRCODE_CHECK_VIOLATION ||
		   code == ERRCODE_NOT_NULL_VIOLATION ||
		   code == ERRCODE_RAISE_EXCEPTION;
}

/*
 * Run work.  Returns NULL, or the error that a bad value has caused, in the
 * current memory context.  Any other error is raised.
 */
ErrorData *
catch_bad_value(void (*work)(void *arg), void *arg, bool fails_cleanly)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	if (!fails_cleanly)
		BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);

	PG_TRY();
	{
		work(arg);
		if (!fails_cleanly)
			ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		if (!fails_cleanly)
			RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();

	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	if (error != NULL && !is_about_value(error->sqlerrcode))
		ReThrowError(error);
	return error;
}
