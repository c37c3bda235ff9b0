/*
 * written_style.c
 *	  Reading a value under the settings of the session that printed it.
 *
 * The settings hold for one call of an input function.  Domains, defaults,
 * triggers and the caller's expressions must never see them.
 *
 * A DateStyle other than ISO prints the zone's abbreviation, but input looks
 * it up in timezone_abbreviations.  There India's IST means Israel, China's
 * CST means Chicago, and many others are missing.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "pgtime.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/pg_locale.h"
#include "utils/tzparser.h"

#include "base/compat.h"
#include "base/settings.h"
#include "source/parse_date.h"
#include "source/written_style.h"

/* The years 1000 and 2200, between which every zone has used all its names */
#define FIRST_TIME INT64CONST(-30610224000)
#define LAST_TIME INT64CONST(7258118400)

struct WrittenStyle
{
	int date_order;
	int interval_style;
	pg_tz *zone;			 /* or NULL, if no abbreviation is printed */
	const char *lc_monetary; /* or NULL, if the session's will do */
};

/* The abbreviations of a zone, or else of a timezone_abbreviations file. */
typedef struct KeptTable
{
	pg_tz *zone;
	char *file;
	TimeZoneAbbrevTable *table;
} KeptTable;

/* Like the zones themselves, these last for the session. */
static List *kept_tables = NIL;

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
	tzEntry *entries;
	long offset;
	int is_dst;

	do
		names = add_name(names, pg_localtime(&time, zone)->tm_zone);
	while (time < LAST_TIME &&
		   pg_next_dst_boundary(&(pg_time_t){time}, &offset, &is_dst, &time,
								&offset, &is_dst, zone) > 0);

	entries = palloc0(list_length(names) * sizeof(tzEntry));
	for (int i = 0; i < list_length(names); i++)
	{
		entries[i].abbrev = strVal(list_nth(names, i));
		entries[i].zone = pstrdup(pg_get_timezone_name(zone));
	}
	qsort(entries, list_length(names), sizeof(tzEntry), compare_entries);
	return ConvertTimeZoneAbbrevs(entries, list_length(names));
}

/*
 * The zone's table, or the session's if zone is NULL.  PostgreSQL does not
 * show the table that it has installed, so we load an equal one.
 */
static TimeZoneAbbrevTable *
abbreviations_of(pg_tz *zone)
{
	const char *file =
		zone ? "" : GetConfigOption("timezone_abbreviations", false, false);
	KeptTable made = {zone};
	MemoryContext previous;

	foreach_ptr(KeptTable, kept, kept_tables)
		if (kept->zone == zone && strcmp(kept->file, file) == 0)
			return kept->table;

	made.table = zone ? make_table(zone) : load_tzoffsets(file);
	if (made.table == NULL)
		elog(ERROR, "could not load time zone abbreviations");
	previous = MemoryContextSwitchTo(TopMemoryContext);
	made.file = pstrdup(file);
	kept_tables = lappend(kept_tables,
						  memcpy(palloc(sizeof(made)), &made, sizeof(made)));
	MemoryContextSwitchTo(previous);
	return made.table;
}

static bool
starts_with(const char *text, const char *start)
{
	return text != NULL && strncmp(text, start, strlen(start)) == 0;
}

/* Are its dates in a style other than ISO? */
bool
manifest_has_local_dates(const Manifest *manifest)
{
	return manifest->date_style != NULL &&
		   !starts_with(manifest->date_style, "ISO");
}

/* The parameter accepts more spellings than pg_tzset() does. */
static pg_tz *
zone_named(const char *name)
{
	int level = settings_override("TimeZone", name);
	pg_tz *zone = session_timezone;

	settings_restore(level);
	return zone;
}

/* For a manifest's column of this type.  NULL if any session reads it right.
 */
const WrittenStyle *
written_style_create(const Manifest *manifest, const char *type)
{
	WrittenStyle style = {DateOrder, IntervalStyle};
	bool is_local = manifest_has_local_dates(manifest);
	bool is_zoneless = strchr(type, '.') == NULL &&
					   (starts_with(type, "date") ||
						strstr(type, "without time zone") != NULL);

	/* German always prints the day first, and YMD prints as MDY does. */
	if (is_local)
		style.date_order = starts_with(manifest->date_style, "German") ||
								   strstr(manifest->date_style, "DMY") ?
							   DATEORDER_DMY :
							   DATEORDER_MDY;
	if (is_local && !is_zoneless && manifest->time_zone != NULL)
		style.zone = zone_named(manifest->time_zone);
	if (starts_with(manifest->interval_style, "sql_standard"))
		style.interval_style = INTSTYLE_SQL_STANDARD;
	if (starts_with(type, "money") && manifest->lc_monetary != NULL &&
		strcmp(manifest->lc_monetary, locale_monetary) != 0)
		style.lc_monetary = manifest->lc_monetary;

	if (!is_local && style.interval_style == IntervalStyle &&
		style.lc_monetary == NULL)
		return NULL;
	return memcpy(palloc(sizeof(style)), &style, sizeof(style));
}

/* InputFunctionCall() in that style. */
Datum
written_style_read(const WrittenStyle *style, FmgrInfo *input, char *text,
				   Oid parameter, int32 typmod)
{
	const WrittenStyle own = {DateOrder, IntervalStyle, session_timezone};
	TimeZoneAbbrevTable *own_table =
		style->zone ? abbreviations_of(NULL) : NULL;
	int level = style->lc_monetary ?
					settings_override("lc_monetary", style->lc_monetary) :
					0;
	volatile bool drops_zone = false;
	volatile Datum value = 0;

	/* Setting the parameters instead would take many times as long. */
	PG_TRY();
	{
		bool is_local;

		DateOrder = style->date_order;
		IntervalStyle = style->interval_style;

		/*
		 * From version 18, the zone's abbreviations go before the table's.
		 * Installing a table also empties the cache of both.
		 */
		if (style->zone != NULL)
		{
			session_timezone = style->zone;
			InstallTimeZoneAbbrevs(abbreviations_of(style->zone));
		}
		is_local = (input->fn_oid == F_TIMESTAMP_IN ||
					input->fn_oid == F_TIMESTAMPTZ_IN) &&
				   text_is_local_time(text);
		drops_zone = input->fn_oid == F_TIMESTAMP_IN && !is_local;
		if (is_local)
			session_timezone = own.zone;
		value = drops_zone ? OidInputFunctionCall(F_TIMESTAMPTZ_IN, text,
												  InvalidOid, typmod) :
							 InputFunctionCall(input, text, parameter, typmod);
	}
	PG_FINALLY();
	{
		DateOrder = own.date_order;
		IntervalStyle = own.interval_style;
		session_timezone = own.zone;
		if (own_table != NULL)
			InstallTimeZoneAbbrevs(own_table);
		if (level != 0)
			settings_restore(level);
	}
	PG_END_TRY();

	/* As with any source, an instant becomes the session's local time. */
	return drops_zone ? DirectFunctionCall1(timestamptz_timestamp, value) :
						value;
}
