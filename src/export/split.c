/*
 * split.c
 *	  The rule for which file each row goes to.
 *
 * It sees the rows in the source's order, a batch at a time, and its answer
 * does not depend on where one batch ends and the next begins, unless the
 * format needs bytes for each piece.  A file after the first is begun only for
 * a row, so the last one is never empty.
 */
#include "postgres.h"

#include "export/file.h"
#include "export/split.h"

/* The caller begins the first splitter->files files, rows or no rows. */
void
splitter_init(Splitter *splitter, const ExportOptions *options,
			  const FormatWriter *writer)
{
	*splitter = (Splitter){.files = Max(options->files, 1),
						   .header_bytes = writer->header_bytes,
						   .piece_bytes = writer->piece_bytes,
						   .last_bytes = writer->header_bytes};
}

/* The most files that these options can lead to. */
int
split_file_limit(const ExportOptions *options)
{
	if (options->files > 0)
		return options->files;
	if (options->max_rows > 0 || options->max_bytes > 0)
		return EXPORT_MAX_FILES;
	return 1;
}

static List *
add_share(List *shares, FileShare share)
{
	FileShare *copy = palloc(sizeof(FileShare));

	*copy = share;
	return lappend(shares, copy);
}

static List *
deal_rows(const Splitter *splitter, const ExportOptions *options, int rows)
{
	int files = splitter->files;
	List *shares = NIL;

	/* Here only the format can have set a limit. */
	if (options->max_rows > 0 &&
		splitter->rows + rows > options->max_rows * files)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("a file in format \"%s\" holds at most %lld rows",
				   format_names[options->format.kind],
				   (long long) options->max_rows),
			errhint("Ask for more than %d files, or leave files out.", files));

	for (int row = 0; row < Min(rows, files); row++)
		shares = add_share(
			shares,
			(FileShare){.file = (int) ((splitter->rows + row) % files) + 1,
						.first = row,
						.step = files,
						.rows = (rows - row + files - 1) / files});
	return shares;
}

/* How many of these rows the last file still takes. */
static int
rows_that_fit(const Splitter *splitter, const ExportOptions *options,
			  const uint32 *offsets, int rows)
{
	int64 room =
		options->max_bytes - splitter->last_bytes - splitter->piece_bytes;
	int fit;

	if (options->max_rows > 0)
		rows = (int) Min(rows, options->max_rows - splitter->last_rows);
	if (options->max_bytes == 0 || offsets[rows] - offsets[0] <= room)
		return rows;

	/* A row that is too large for any file gets one to itself. */
	fit = splitter->last_rows == 0 ? 1 : 0;
	while (fit < rows && offsets[fit + 1] - offsets[0] <= room)
		fit++;
	return fit;
}

static List *
fill_files(Splitter *splitter, const ExportOptions *options,
		   const uint32 *offsets, int rows)
{
	List *shares = NIL;

	for (int row = 0; row < rows;)
	{
		int fit = rows_that_fit(splitter, options, offsets + row, rows - row);

		if (fit == 0)
		{
			if (splitter->files == EXPORT_MAX_FILES)
				ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
						errmsg("the export would need more than %d files",
							   EXPORT_MAX_FILES),
						errhint("Raise max_rows or max_bytes."));
			splitter->files++;
			splitter->last_rows = 0;
			splitter->last_bytes = splitter->header_bytes;
			continue;
		}
		shares = add_share(shares,
						   (FileShare){.file = splitter->files,
									   .begins_file = splitter->files > 1 &&
													  splitter->last_rows == 0,
									   .first = row,
									   .step = 1,
									   .rows = fit});
		splitter->last_rows += fit;
		splitter->last_bytes +=
			(int64) splitter->piece_bytes + offsets[row + fit] - offsets[row];
		row += fit;
	}
	return shares;
}

/*
 * Divide the next batch into FileShares.  Row i of it has the bytes from
 * offsets[i] to offsets[i + 1].
 */
List *
split_rows(Splitter *splitter, const ExportOptions *options,
		   const uint32 *offsets, int rows)
{
	List *shares = options->files > 0 ?
					   deal_rows(splitter, options, rows) :
					   fill_files(splitter, options, offsets, rows);

	splitter->rows += rows;
	return shares;
}
