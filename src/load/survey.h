/*
 * survey.h
 *	  Learning from a dimension's rows how its history is written.
 */
#ifndef STARLOAD_LOAD_SURVEY_H
#define STARLOAD_LOAD_SURVEY_H

#include "load/validity.h"

/* surrogate may be InvalidAttrNumber; key is the business key. */
extern void survey_open_versions(Relation table, Validity *validity,
								 AttrNumber surrogate);
extern void survey_tick(Relation table, Validity *validity, List *key,
						AttrNumber surrogate);
extern void survey_refuse_inclusive_ends(Relation table,
										 const Validity *validity, List *key,
										 AttrNumber surrogate, int64 staged);

#endif /* STARLOAD_LOAD_SURVEY_H */
