/*
 * options.h
 *	  The options of a load, as SQL arguments or as members of a JSON object.
 */
#ifndef STARLOAD_LOAD_OPTIONS_H
#define STARLOAD_LOAD_OPTIONS_H

#include "load/spec.h"

typedef struct LoadOption
{
	const char *name;
	size_t offset;			  /* of its field in LoadSpec */
	Oid type;				  /* of the SQL argument */
	int kinds;				  /* LoadKinds whose JSON object may have it */
	bool required;			  /* is SQL's NULL an error? */
	bool blank_is_null;		  /* as a form or a script passes "none" */
	const char *const *words; /* if the field is an enum: its values' names */
} LoadOption;

extern const LoadOption *load_option_find(const char *name);
extern void load_option_set(LoadSpec *spec, const LoadOption *option,
							NullableDatum value);
extern void load_options_from_json(LoadSpec *spec, JsonbValue *entry,
								   const char *where);

#endif /* STARLOAD_LOAD_OPTIONS_H */
