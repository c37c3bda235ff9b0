/*
 * names.h
 *	  SQL names and option words, as users type them.
 */
#ifndef STARLOAD_BASE_NAMES_H
#define STARLOAD_BASE_NAMES_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

extern List *parse_qualified_names(const char *text, const char *argument);
extern List *parse_qualified_name(const char *text, const char *argument);
extern List *text_as_qualified_name(const char *text);
extern List *parse_names(const char *text, const char *argument);
extern char *parse_name(const char *text, const char *argument);
extern bool name_part_matches(Node *part, const char *name);
extern bool text_is_word(const char *text, const char *word);
extern bool lists_all(const char *names);
extern int parse_option(const char *text, const char *argument,
						const char *const *words);

extern AttrNumber find_column(TupleDesc desc, const char *name,
							  const char *owner);
extern AttrNumber require_column(TupleDesc desc, const char *name,
								 const char *owner, const char *argument);
extern const char *name_in_json(const char *text);
extern AttrNumber require_column_in_json(TupleDesc desc, const char *text,
										 const char *owner,
										 const char *argument);
extern bool names_match(const char *a, const char *b);
extern bool names_nearly_equal(const char *a, const char *b);
extern char *quote_name(const char *schema, const char *name);
extern char *relation_name(Oid relid);
extern char *column_reference(Oid relid, AttrNumber column);
extern char *local_relation_alone(Oid relid);
extern const char *skip_to_unquoted(const char *text, char wanted);
extern TupleDesc columns_with_names(List *names);

#endif /* STARLOAD_BASE_NAMES_H */
