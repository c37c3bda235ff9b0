/*
 * jsonl_reader.c
 *	  Reading JSON Lines: one object a line, whose keys name the columns.
 *
 * Any line may bring a new key, so jsonl_find_keys() reads a whole file to
 * learn its columns, and the reader is then given their names.  PostgreSQL's
 * lexer does the work.  A nested value is passed on as its JSON text.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/names.h"
#include "format/text_input.h"

#define MAX_DEPTH 200

typedef struct JsonReader
{
	FileReader base;
	TextInput input;
	int length; /* of the current chunk, which starts the window */
	bool is_last;
	List *names;
	bool learns_keys;
	MemoryContext row_context;

	/* The current line */
	JsonLexContext *lexer;
	const char *problem;
	FileValue values[MAX_FILE_COLUMNS];
	bool seen[MAX_FILE_COLUMNS];
} JsonReader;

static bool
next_chunk(FileReader *base)
{
	JsonReader *reader = (JsonReader *) base;
	TextInput *input = &reader->input;

	if (reader->is_last)
		return false;
	text_input_drop(
		input, reader->length,
		count_line_ends(input->text.data, input->text.data + reader->length));
	for (;;)
	{
		const char *text = input->text.data;
		int length = input->text.len;

		/* A CR at the window's end may be half of a line end. */
		while (!input->at_end && length > 0 && text[length - 1] != '\n' &&
			   (text[length - 1] != '\r' || length == input->text.len))
			length--;
		reader->length = length;
		reader->is_last = input->at_end;
		base->position = decompressor_position(input->bytes);
		if (length > 0 || input->at_end)
			return true;
		text_input_extend(input);
	}
}

static bool
fail(JsonReader *reader, const char *problem)
{
	if (reader->problem == NULL)
		reader->problem = problem;
	return false;
}

/* After a problem, every token is invalid. */
static JsonTokenType
next_token(JsonReader *reader)
{
	JsonParseErrorType error;

	if (reader->problem != NULL)
		return JSON_TOKEN_INVALID;
	error = json_lex(reader->lexer);
	if (error == JSON_SUCCESS)
		return reader->lexer->token_type;
	(void) fail(reader, psprintf("not valid JSON (%s)",
								 json_errdetail(error, reader->lexer)));
	return JSON_TOKEN_INVALID;
}

/* Pass over the value that starts with token, and stay on its last token. */
static bool
skip_value(JsonReader *reader, JsonTokenType token, int depth)
{
	bool is_object = token == JSON_TOKEN_OBJECT_START;
	JsonTokenType close =
		is_object ? JSON_TOKEN_OBJECT_END : JSON_TOKEN_ARRAY_END;

	if (!is_object && token != JSON_TOKEN_ARRAY_START)
		return token == JSON_TOKEN_STRING || token == JSON_TOKEN_NUMBER ||
			   token == JSON_TOKEN_TRUE || token == JSON_TOKEN_FALSE ||
			   token == JSON_TOKEN_NULL;
	if (depth > MAX_DEPTH)
		return fail(reader,
					psprintf("JSON nested more than %d deep", MAX_DEPTH));

	if ((token = next_token(reader)) == close)
		return true;
	for (;; token = next_token(reader))
	{
		if (is_object && (token != JSON_TOKEN_STRING ||
						  next_token(reader) != JSON_TOKEN_COLON))
			return false;
		if (!skip_value(reader, is_object ? next_token(reader) : token,
						depth + 1))
			return false;
		if ((token = next_token(reader)) != JSON_TOKEN_COMMA)
			return token == close;
	}
}

/* Lines may spell a key differently.  guess is the likeliest column. */
static int
column_of_key(JsonReader *reader, const char *key, int guess)
{
	int count = list_length(reader->names);
	MemoryContext previous;

	for (int i = 0; i < count; i++)
		if (strcmp(list_nth(reader->names, (guess + i) % count), key) == 0)
			return (guess + i) % count;
	for (int i = 0; i < count; i++)
		if (!reader->seen[i] && names_match(list_nth(reader->names, i), key))
			return i;
	if (!reader->learns_keys)
		return -1;

	reader_check_width(reader->input.file, count + 1);
	previous = MemoryContextSwitchTo(GetMemoryChunkContext(reader));
	reader->names = lappend(reader->names, pstrdup(key));
	MemoryContextSwitchTo(previous);
	return count;
}

static bool
read_value(JsonReader *reader, int column)
{
	const char *after_colon = reader->lexer->token_terminator;
	JsonTokenType token = next_token(reader);
	const char *start = reader->lexer->token_start;
	FileValue *value = &reader->values[column];

	if (!skip_value(reader, token, 1))
		return false;
	reader->seen[column] = true;
	if (reader->learns_keys)
		return true;

	*value =
		(FileValue){start, (int) (reader->lexer->token_terminator - start),
					token == JSON_TOKEN_NULL, token == JSON_TOKEN_NUMBER};

	/* An export sets a JSON null apart from an SQL one by a space. */
	if (value->isnull && reader->input.file->options.exact &&
		reader->base.columns[column].as_json)
		value->isnull =
			start == after_colon && *reader->lexer->token_terminator != ' ';
	if (token == JSON_TOKEN_STRING && !reader->base.columns[column].as_json)
	{
		value->text = pstrdup(reader->lexer->strval->data);
		value->length = reader->lexer->strval->len;
	}
	return true;
}

static bool
read_object(JsonReader *reader)
{
	JsonTokenType token = next_token(reader);
	int column = -1;

	if (token != JSON_TOKEN_OBJECT_START)
		return false;
	if ((token = next_token(reader)) == JSON_TOKEN_OBJECT_END)
		return true;
	for (; token == JSON_TOKEN_STRING; token = next_token(reader))
	{
		const char *key = reader->lexer->strval->data;

		column = column_of_key(reader, key, column + 1);
		if (column < 0 || reader->seen[column])
			return fail(reader, psprintf("key \"%s\" is %s", key,
										 column < 0 ? "unknown" : "repeated"));
		if (next_token(reader) != JSON_TOKEN_COLON ||
			!read_value(reader, column))
			return false;
		if ((token = next_token(reader)) != JSON_TOKEN_COMMA)
			return token == JSON_TOKEN_OBJECT_END;
	}
	return false;
}

/* Returns NULL, or the line's fault. */
static char *
read_line(JsonReader *reader, const char *line, int length)
{
	for (int i = 0; i < list_length(reader->names); i++)
	{
		reader->values[i].isnull = true;
		reader->seen[i] = false;
	}
	reader->lexer = compat_json_lexer(cstring_to_text_with_len(line, length));
	reader->problem = NULL;
	if (read_object(reader) && next_token(reader) == JSON_TOKEN_END)
		return NULL;
	(void) fail(reader, "not one whole JSON object");
	return psprintf("%s: %.*s", reader->problem, length, line);
}

static void
read_chunk(FileReader *base, FileRowCallback callback, void *arg)
{
	JsonReader *reader = (JsonReader *) base;
	const char *at = reader->input.text.data;
	const char *end = at + reader->length;

	for (int64 line = reader->input.line; at < end; line++)
	{
		int length = (int) strcspn(at, "\r\n");

		CHECK_FOR_INTERRUPTS();
		if (strspn(at, " \t") < (size_t) length)
		{
			MemoryContext previous =
				MemoryContextSwitchTo(reader->row_context);
			char *fault = read_line(reader, at, length);

			MemoryContextSwitchTo(previous);
			if (callback != NULL)
				callback(reader->values, line, fault, arg);
			MemoryContextReset(reader->row_context);
		}
		at = skip_line_end(at + length);
	}
}

FileReader *
jsonl_reader_open(const ReaderInput *file)
{
	JsonReader *reader = palloc0(sizeof(JsonReader));
	const char *start;

	reader_check_width(file, list_length(file->names));
	text_input_begin(&reader->input, file);
	start = reader->input.text.data;
	start += strspn(start, " \t\r\n");
	if (*start == '[' || (*start == '{' && strchr("\r\n", start[1]) != NULL))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("file \"%s\" is a JSON document, not JSON Lines",
					   file->path),
				errhint("Write each row as one object on a line of its own."));

	reader->names = list_copy(file->names);
	reader->row_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload JSON line", ALLOCSET_DEFAULT_SIZES);
	reader_name_columns(&reader->base, file->names);
	reader->base.estimated_rows = text_input_estimate_rows(&reader->input);
	reader->base.next_chunk = next_chunk;
	reader->base.read_chunk = read_chunk;
	return &reader->base;
}

/*
 * Read a whole file, and return the names that the reader was opened with,
 * followed by the keys that are new.  They are in the reader's memory.
 */
List *
jsonl_find_keys(FileReader *base)
{
	JsonReader *reader = (JsonReader *) base;

	reader->learns_keys = true;
	while (next_chunk(base))
		read_chunk(base, NULL, NULL);
	return reader->names;
}
