/*
 * parse.h
 *	  From text, staged or in a file, to a value of a column's type.
 */
#ifndef STARLOAD_SOURCE_PARSE_H
#define STARLOAD_SOURCE_PARSE_H

#include "source/parse_options.h"

typedef struct TextParser TextParser;

extern bool type_is_string(Oid type);
extern bool type_is_varlena_string(Oid type);
extern TextParser *text_parser_create(Oid type, int32 typmod,
									  const ParseOptions *options);
extern Datum text_parse(TextParser *parser, const char *text, int length,
						bool *isnull);
extern bool text_parser_is_inline(const TextParser *parser);
extern bool text_parse_inline(TextParser *parser, const char *text, int length,
							  Datum *value, bool *isnull);
extern ErrorData *text_try_parse(TextParser *parser, const char *text,
								 int length, Datum *value, bool *isnull);

#endif /* STARLOAD_SOURCE_PARSE_H */
