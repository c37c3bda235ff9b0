/*
 * spaces.h
 *	  White space around staged text, with the kinds that spreadsheets add.
 */
#ifndef STARLOAD_BASE_SPACES_H
#define STARLOAD_BASE_SPACES_H

extern int space_length(const char *text, int length);
extern void trim_any_spaces(const char **text, int *length);

/* A quick test that most text passes: both ends are visible ASCII. */
static inline bool
has_plain_ends(const char *text, int length)
{
	return length > 0 && (signed char) text[0] > ' ' &&
		   (signed char) text[length - 1] > ' ';
}

/* Narrow text and length to what is between the outer spaces. */
static inline void
trim_spaces(const char **text, int *length)
{
	if (!has_plain_ends(*text, *length))
		trim_any_spaces(text, length);
}

#endif /* STARLOAD_BASE_SPACES_H */
