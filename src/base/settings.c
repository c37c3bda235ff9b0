/*
 * settings.c
 *	  The starload.* configuration parameters, and short-lived changes to
 *	  PostgreSQL's own.
 */
#include "postgres.h"

#include <limits.h>

#include "miscadmin.h"
#include "utils/guc.h"

#include "base/settings.h"

bool starload_bulk = true;
int starload_progress_interval = 5000;
char *starload_export_directory = NULL;

/* format/path.c reads this by its name. */
static char *import_directory = NULL;

void
settings_define(void)
{
	DefineCustomBoolVariable(
		"starload.bulk", "Writes rows in bulk where the table allows it.",
		"When off, every write is an ordinary INSERT or UPDATE.",
		&starload_bulk, true, PGC_USERSET, 0, NULL, NULL, NULL);

	DefineCustomIntVariable("starload.progress_interval",
							"Sets the time between progress notices.",
							"Zero turns them off.",
							&starload_progress_interval, 5000, 0, INT_MAX,
							PGC_USERSET, GUC_UNIT_MS, NULL, NULL, NULL);

	DefineCustomStringVariable(
		"starload.export_directory",
		"Sets the directory that roles without pg_write_server_files may export to.",
		NULL, &starload_export_directory, "", PGC_SUSET, 0, NULL, NULL, NULL);

	DefineCustomStringVariable(
		"starload.import_directory",
		"Sets the directory that roles without pg_read_server_files may import from.",
		NULL, &import_directory, "", PGC_SUSET, 0, NULL, NULL, NULL);

	MarkGUCPrefixReserved("starload");
}

/*
 * Change a parameter until settings_restore() is given the result, or an
 * error ends the (sub)transaction.  Restoring a level also restores every
 * override made after it.
 */
int
settings_override(const char *name, const char *value)
{
	int level = NewGUCNestLevel();

	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION,
							 GUC_ACTION_SAVE, true, 0, false);
	return level;
}

/* Likewise, make values print as text that any session reads back the same. */
int
settings_print_exactly(void)
{
	int level = settings_override("extra_float_digits", "3");

	(void) settings_override("DateStyle", "ISO");
	(void) settings_override("IntervalStyle", "postgres");
	return level;
}

void
settings_restore(int level)
{
	AtEOXact_GUC(true, level);
}

/* The bytes that one process may hold for a call. */
Size
memory_budget(void)
{
	return (Size) maintenance_work_mem * 1024;
}
