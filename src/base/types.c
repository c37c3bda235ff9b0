/*
 * types.c
 *	  What kind a data type is, with a domain taken for its base type.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/types.h"

bool
type_is_integer(Oid type)
{
	type = getBaseType(type);
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

bool
type_is_text(Oid type)
{
	type = getBaseType(type);
	return type == TEXTOID || type == VARCHAROID || type == BPCHAROID;
}

bool
type_has_equality(Oid type)
{
	return OidIsValid(
		lookup_type_cache(getBaseType(type), TYPECACHE_EQ_OPR)->eq_opr);
}

/* Does an index of this operator family compare the type as its "=" does? */
bool
type_equality_is_in(Oid type, Oid opfamily)
{
	return op_in_opfamily(
		lookup_type_cache(getBaseType(type), TYPECACHE_EQ_OPR)->eq_opr,
		opfamily);
}
