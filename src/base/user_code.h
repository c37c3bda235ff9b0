/*
 * user_code.h
 *	  Finding the user's own code among what an INSERT evaluates.
 */
#ifndef STARLOAD_BASE_USER_CODE_H
#define STARLOAD_BASE_USER_CODE_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* Each level can notice more than the one before. */
typedef enum UserCode
{
	USER_CODE_NONE,
	USER_CODE_STABLE,  /* can see the role, search_path and snapshot */
	USER_CODE_VOLATILE /* can also see the rows inserted so far */
} UserCode;

extern UserCode user_code_in(List *expressions);
extern UserCode user_code_in_function(Oid function);
extern List *insert_expressions(Relation table);
extern List *index_expressions(Oid index);

#endif /* STARLOAD_BASE_USER_CODE_H */
