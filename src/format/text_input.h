/*
 * text_input.h
 *	  A window on a file's text, in the database's encoding.
 */
#ifndef STARLOAD_FORMAT_TEXT_INPUT_H
#define STARLOAD_FORMAT_TEXT_INPUT_H

#include "format/decompress.h"

typedef struct TextInput
{
	const ReaderInput *file;
	StringInfoData text; /* holds no zero byte, and ends with one */
	int64 line;			 /* of the text's first byte */
	bool at_end;		 /* does the text reach the end of the file? */

	/* Private */
	Decompressor *bytes;
	StringInfoData raw; /* read, but not yet decoded */
	int encoding;
	Oid conversion; /* InvalidOid if the bytes are only checked */
} TextInput;

extern void text_input_begin(TextInput *input, const ReaderInput *file);
extern void text_input_extend(TextInput *input);
extern void text_input_drop(TextInput *input, int length, int64 lines);
extern int64 text_input_estimate_rows(const TextInput *input);
extern int64 count_line_ends(const char *text, const char *end);

/* Step over the line end at text, if there is one: LF, CR LF or CR. */
static inline const char *
skip_line_end(const char *text)
{
	if (*text == '\r')
		text++;
	return *text == '\n' ? text + 1 : text;
}

#endif /* STARLOAD_FORMAT_TEXT_INPUT_H */
