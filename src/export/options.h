/*
 * options.h
 *	  Checking an export's options against each other, and their defaults.
 */
#ifndef STARLOAD_EXPORT_OPTIONS_H
#define STARLOAD_EXPORT_OPTIONS_H

#include "export/export.h"

/* A worksheet's rows, less one for the header. */
#define EXCEL_MAX_ROWS 1048575

extern void options_complete(ExportRequest *request);

#endif /* STARLOAD_EXPORT_OPTIONS_H */
