/*
 * claim.c
 *	  Which table a staging table or a file is named after.
 *
 * Names match as columns' do, but for case and separators.
 */
#include "postgres.h"

#include "base/compat.h"
#include "base/names.h"
#include "star/claim.h"
#include "star/options.h"

/*
 * The table that has one of a source's names, or NULL.  A table whose options
 * give its source claims no other.
 */
StarTable *
star_claim_source(const Star *star, List *names, const char *label)
{
	StarTable *found = NULL;

	foreach_ptr(StarTable, table, star->tables)
	{
		bool matches = false;

		foreach_ptr(const char, name, names)
			matches |= strcmp(name, table->bare_name) == 0 ||
					   names_match(name, table->bare_name);
		if (!matches || star_option_is_given(table, "source"))
			continue;
		if (found != NULL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("%s could be the source of %s or of %s", label,
					   found->name, table->name),
				errhint(
					"In options, give one of them its own \"source\", or null for none."));
		found = table;
	}
	return found;
}

void
star_refuse_two_sources(const StarTable *table, const char *first,
						const char *second)
{
	ereport(
		ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
		errmsg("the source of %s could be %s or %s", table->name, first,
			   second),
		errhint("Remove one, or give \"source\" in its entry of options."));
}
