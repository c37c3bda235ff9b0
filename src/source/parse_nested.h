/*
 * parse_nested.h
 *	  Dates and times inside the text of an array, a range or a row.
 */
#ifndef STARLOAD_SOURCE_PARSE_NESTED_H
#define STARLOAD_SOURCE_PARSE_NESTED_H

/* Returns its text if that is to stay as it is. */
typedef char *(*TimestampRewriter)(char *text, void *arg);

extern bool type_contains(Oid type, Oid inner);
extern bool type_contains_dates(Oid type);
extern Oid type_with_dates_as_text(Oid type, int32 *typmod);
extern char *rewrite_timestamps(Oid type, char *text,
								TimestampRewriter rewrite, void *arg);

#endif /* STARLOAD_SOURCE_PARSE_NESTED_H */
