/*
 * expression.c
 *	  An expression that the caller wrote, made safe to put in a query.
 *
 * The text has to parse both bare and in parentheses.  Bare, it cannot close
 * a parenthesis that it did not open; in parentheses, it cannot end the
 * statement or begin another clause.  So it stays within the pair.
 */
#include "postgres.h"

#include "parser/parser.h"
#include "utils/guc.h"

#include "base/settings.h"
#include "copy/expression.h"

#define PREFIX "SELECT WHERE "

typedef struct Attempt
{
	const char *text;
	const char *argument;
	int start; /* characters of the statement before the text */
} Attempt;

/* Point a syntax error into the text, and say what was expected. */
static void
explain_error(void *arg)
{
	const Attempt *attempt = arg;
	int position = geterrposition() - attempt->start;

	errposition(0);
	if (position > 0)
	{
		internalerrposition(position);
		internalerrquery(attempt->text);
	}
	if (geterrcode() == ERRCODE_SYNTAX_ERROR)
		errhint("Write %s as one SQL expression.", attempt->argument);
}

/*
 * Return text in parentheses, or fail unless it is exactly one expression.
 * argument is what an error calls it.
 */
char *
expression_enclose(const Connection *source, const char *text,
				   const char *argument)
{
	Attempt attempt = {text, argument, strlen(PREFIX)};
	ErrorContextCallback context = {error_context_stack, explain_error,
									&attempt};

	/* The newline ends a trailing comment. */
	char *enclosed = psprintf("(%s\n)", text);

	/* Where a string ends depends on settings, so parse as the source will. */
	int level = source->remote ? connection_pin_settings() : NewGUCNestLevel();

	error_context_stack = &context;
	(void) raw_parser(psprintf(PREFIX "%s", text), RAW_PARSE_DEFAULT);
	attempt.start++;
	(void) raw_parser(psprintf(PREFIX "%s", enclosed), RAW_PARSE_DEFAULT);
	error_context_stack = context.previous;
	settings_restore(level);
	return enclosed;
}
