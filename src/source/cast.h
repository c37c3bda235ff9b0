/*
 * cast.h
 *	  Giving a staged value the type of the column that it is for.
 */
#ifndef STARLOAD_SOURCE_CAST_H
#define STARLOAD_SOURCE_CAST_H

#include "nodes/execnodes.h"

#include "source/parse.h"

typedef struct RoundingCheck RoundingCheck;

typedef struct Cast
{
	Oid from_type;
	Oid to_type;
	int32 to_typmod;
	const ParseOptions *options;
	TextParser *parser; /* for text that is to be no string; or else: */
	bool cleans;		/* may text change or become null first? */
	bool trims;
	ExprState *expression; /* NULL if that is all */
	ExprContext *context;
	RoundingCheck *rounding; /* for a key, or NULL */
	bool fails_cleanly;		 /* see bad_value.c */
} Cast;

extern Cast *cast_create_staged(Oid from_type, int32 from_typmod, Oid to_type,
								int32 to_typmod, const char *what,
								const ParseOptions *options, bool is_key);
extern Cast *cast_create_decoding(Oid from_type, Oid to_type, int32 to_typmod,
								  const char *what);
extern Cast *cast_create_from_utc(Oid from_type, Oid to_type, int32 to_typmod,
								  const char *what);
extern Cast *cast_create(Oid from_type, int32 from_typmod, Oid to_type,
						 int32 to_typmod, const char *what);
extern void cast_keep_order(Cast *cast, const char *what);
extern Datum cast_apply(Cast *cast, Datum value, bool *isnull);
extern ErrorData *cast_try(Cast *cast, Datum *value, bool *isnull);
extern Datum cast_to_column(Form_pg_attribute column, Oid type, Datum value);
extern bool column_refuses_null(Form_pg_attribute column);

#endif /* STARLOAD_SOURCE_CAST_H */
