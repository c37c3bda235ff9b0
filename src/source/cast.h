/*
 * cast.h
 *	  Giving a staged value the type of the column that it is for.
 */
#ifndef STARLOAD_SOURCE_CAST_H
#define STARLOAD_SOURCE_CAST_H

#include "nodes/execnodes.h"

typedef struct Cast
{
	Oid from_type;
	Oid to_type;
	int32 to_typmod;
	bool parses; /* text, by the type's input function */
	bool trims;	 /* unless spaces are data to that type */
	FmgrInfo input;
	Oid input_parameter;
	ExprState *expression; /* otherwise */
	ExprContext *context;
} Cast;

extern Cast *cast_create(Oid from_type, int32 from_typmod, Oid to_type,
						 int32 to_typmod, const char *what);
extern Datum cast_apply(Cast *cast, Datum value, bool *isnull);
extern Datum cast_to_column(Form_pg_attribute column, Oid type, Datum value);
extern bool column_refuses_null(Form_pg_attribute column);
extern char *trimmed_text(Datum value);

#endif /* STARLOAD_SOURCE_CAST_H */
