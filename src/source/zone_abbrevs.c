/*
 * zone_abbrevs.c
 *	  Reading time zone abbreviations as the session's zone writes them.
 *
 * A DateStyle other than ISO prints the zone's abbreviation, but input looks
 * it up in timezone_abbreviations.  There India's IST means Israel, China's
 * CST means Chicago, and many others are missing.
 */
#include "postgres.h"

#include "nodes/pg_list.h"
#include "pgtime.h"
#include "utils/datetime.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/tzparser.h"

#include "base/compat.h"
#include "base/settings.h"
#include "source/zone_abbrevs.h"

/* The years 1000 and 2200, between which every zone has used all its names */
#define FIRST_TIME INT64CONST(-30610224000)
#define LAST_TIME INT64CONST(7258118400)

typedef struct ZoneTable
{
	pg_tz *zone;
	TimeZoneAbbrevTable *table;
} ZoneTable;

/* Like the zones themselves, these last for the session. */
static List *zone_tables = NIL;

/* An abbreviation such as +04 is read as an offset anyway. */
static List *
add_name(List *names, const char *abbrev)
{
	char *name = asc_tolower(abbrev, Min(strlen(abbrev), TOKMAXLEN));

	if (*name < 'a' || *name > 'z')
		return names;
	return list_append_unique(names, makeString(name));
}

static int
compare_entries(const void *a, const void *b)
{
	return strcmp(((const tzEntry *) a)->abbrev,
				  ((const tzEntry *) b)->abbrev);
}

static TimeZoneAbbrevTable *
make_table(pg_tz *zone)
{
	List *names = NIL;
	pg_time_t time = FIRST_TIME;
	TimeZoneAbbrevTable *table;
	tzEntry *entries;
	long offset;
	int is_dst;
	int own;

	do
		names = add_name(names, pg_localtime(&time, zone)->tm_zone);
	while (time < LAST_TIME &&
		   pg_next_dst_boundary(&(pg_time_t){time}, &offset, &is_dst, &time,
								&offset, &is_dst, zone) > 0);

	/* The target's defaults and triggers may well spell out UTC. */
	own = list_length(names);
	names = add_name(add_name(add_name(names, "utc"), "gmt"), "z");

	entries = palloc0(list_length(names) * sizeof(tzEntry));
	for (int i = 0; i < list_length(names); i++)
	{
		entries[i].abbrev = strVal(list_nth(names, i));
		entries[i].zone = i < own ? pstrdup(pg_get_timezone_name(zone)) : NULL;
	}
	qsort(entries, list_length(names), sizeof(tzEntry), compare_entries);
	table = ConvertTimeZoneAbbrevs(entries, list_length(names));
	if (table == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("out of memory"));
	return table;
}

static TimeZoneAbbrevTable *
table_of_zone(pg_tz *zone)
{
	ZoneTable made = {zone};
	MemoryContext previous;

	foreach_ptr(ZoneTable, known, zone_tables)
		if (known->zone == zone)
			return known->table;

	made.table = make_table(zone);
	previous = MemoryContextSwitchTo(TopMemoryContext);
	zone_tables = lappend(zone_tables,
						  memcpy(palloc(sizeof(made)), &made, sizeof(made)));
	MemoryContextSwitchTo(previous);
	return made.table;
}

/*
 * This lasts as a settings_override() does: undoing the override makes the
 * parameter install its own table again.
 */
int
use_abbrevs_of_session_zone(void)
{
	const char *name = "timezone_abbreviations";
	int level = settings_override(name, GetConfigOption(name, false, false));

	InstallTimeZoneAbbrevs(table_of_zone(session_timezone));
	return level;
}
