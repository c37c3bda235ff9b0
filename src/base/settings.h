/*
 * settings.h
 *	  The starload.* configuration parameters.
 */
#ifndef STARLOAD_BASE_SETTINGS_H
#define STARLOAD_BASE_SETTINGS_H

extern bool starload_bulk;
extern int starload_progress_interval; /* milliseconds; 0 for no notices */
extern char *starload_export_directory;

extern void settings_define(void);
extern int settings_override(const char *name, const char *value);
extern int settings_print_exactly(void);
extern void settings_restore(int level);
extern Size memory_budget(void);

#endif /* STARLOAD_BASE_SETTINGS_H */
