/*
 * reader.c
 *	  What the readers of all file formats share.
 */
#include "postgres.h"

#include <unistd.h>

#include "base/compat.h"
#include "base/names.h"
#include "format/reader.h"

const char *const read_format_names[] = {"csv",	  "tsv",	 "text",
										 "jsonl", "parquet", NULL};

/* Read exactly these bytes, which lie within the file's size. */
void
reader_read_at(const ReaderInput *input, char *out, int64 length, int64 offset)
{
	while (length > 0)
	{
		ssize_t count = pread(input->descriptor, out, length, offset);

		if (count < 0 && errno == EINTR)
			continue;
		if (count < 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not read file \"%s\": %m", input->path));
		if (count == 0)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("file \"%s\" shrank while it was read", input->path),
				errhint("Run the call again once the file is complete."));
		out += count;
		offset += count;
		length -= count;
	}
}

void
reader_check_width(const ReaderInput *input, int ncolumns)
{
	if (ncolumns > MAX_FILE_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("file \"%s\" has more than %d columns", input->path,
					   MAX_FILE_COLUMNS));
}

bool
reader_wants_name(const ReaderInput *input, const char *name)
{
	foreach_ptr(const char, wanted, input->names)
		if (strcmp(wanted, name) == 0)
			return true;
	foreach_ptr(const char, wanted, input->names)
		if (names_match(wanted, name))
			return true;
	return false;
}

/* Give the reader a column of text for each name. */
void
reader_name_columns(FileReader *reader, List *names)
{
	reader->columns = palloc0(sizeof(FileColumn) * list_length(names));
	foreach_ptr(char, name, names)
		reader->columns[reader->ncolumns++] =
			(FileColumn){.name = name, .typmod = -1};
}
