/*
 * written_style.h
 *	  Reading a value under the settings of the session that printed it.
 */
#ifndef STARLOAD_SOURCE_WRITTEN_STYLE_H
#define STARLOAD_SOURCE_WRITTEN_STYLE_H

#include "fmgr.h"

#include "format/manifest_read.h"

typedef struct WrittenStyle WrittenStyle;

extern bool manifest_has_local_dates(const Manifest *manifest);
extern const WrittenStyle *written_style_create(const Manifest *manifest,
												const char *type);
extern Datum written_style_read(const WrittenStyle *style, FmgrInfo *input,
								char *text, Oid parameter, int32 typmod);

#endif /* STARLOAD_SOURCE_WRITTEN_STYLE_H */
