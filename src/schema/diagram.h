/*
 * diagram.h
 *	  A set of tables as a Mermaid or Graphviz diagram.
 */
#ifndef STARLOAD_SCHEMA_DIAGRAM_H
#define STARLOAD_SCHEMA_DIAGRAM_H

#include "schema/table_set.h"

typedef enum DiagramFormat
{
	DIAGRAM_MERMAID,
	DIAGRAM_DOT
} DiagramFormat;

/* The words for DiagramFormat, ending with NULL. */
extern const char *const diagram_format_words[];

extern char *diagram_write(const TableSet *set, DiagramFormat format);

#endif /* STARLOAD_SCHEMA_DIAGRAM_H */
