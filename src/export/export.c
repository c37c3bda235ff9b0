/*
 * export.c
 *	  Splitting a table or query into numbered files.
 *
 * ranges.c or batches.c cuts the source into chunks, sink.c turns those into
 * files of some format, and the destination delivers the finished set.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "export/directory.h"
#include "export/export.h"
#include "export/manifest.h"
#include "export/team.h"

const char *const export_checksum_names[] = {"none", "crc32c", "sha256", NULL};

static const PathRule path_rule = {"export", "export to",
								   ROLE_PG_WRITE_SERVER_FILES,
								   "starload.export_directory"};

static void
complete_options(ExportRequest *request)
{
	ExportOptions *options = &request->options;
	const Format *format = &formats[options->format.kind];

	if (options->files > 0 &&
		(options->max_rows > 0 || options->max_bytes > 0))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("files cannot be combined with max_rows or max_bytes"),
			errhint("Give either the number of files or a limit for each."));

	if (options->files > EXPORT_MAX_FILES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("files must be at most %d", EXPORT_MAX_FILES),
			errhint("Ask for fewer files, or export the source in parts."));

	if (format->max_rows > 0 &&
		(options->max_rows == 0 || options->max_rows > format->max_rows))
		options->max_rows = format->max_rows;
	if (request->compression_by_path)
		options->format.compression = path_compression(request->path);
	format->complete_options(&options->format, request->delimiter,
							 request->null_as);
}

/* Read the source into files.  Returns ExportedFiles. */
static List *
write_files(const ExportRequest *request, RowSource *source,
			Destination *destination, Progress *progress)
{
	ExportJob job = {.source = source,
					 .snapshot = snapshot_take(),
					 .destination = destination,
					 .options = &request->options,
					 .jobs = request->jobs};

	progress_phase(progress, "exporting", source->estimated_rows);
	job.sink = sink_create(job.options, source->desc, destination, progress);
	if (!export_ranges(&job))
		export_batches(&job);
	UnregisterSnapshot(job.snapshot);
	return sink_finish(job.sink);
}

/* Name the files by the directory as the user spelled it. */
static void
name_files(List *files, const ServerPath *path, const char *given)
{
	char *directory = pnstrdup(given, strlen(given) - strlen(path->name));

	foreach_ptr(ExportedFile, file, files)
	{
		char name[MAXPGPATH];

		file->path = psprintf("%s%s", directory,
							  path_member_name(path, file->number, name));
	}
}

/* Returns an ExportedFile for each numbered file. */
List *
export_run(ExportRequest *request)
{
	const ExportOptions *options = &request->options;
	ServerPath path;
	RowSource *source;
	Destination *destination;
	Progress *progress;
	ExportSet set = {.has_sums = options->checksum == EXPORT_SHA256};
	List *files;

	complete_options(request);
	path_resolve(&path, request->path, &path_rule);
	source = source_open(request->source);
	destination = directory_open(&path, request->replace);

	progress =
		progress_begin(PROGRESS_EXPORTING, source->relid, source->label);
	files = write_files(request, source, destination, progress);
	set.files = list_length(files);
	name_files(files, &path, request->path);
	manifest_write(destination, options, source->desc, files);
	destination->prepare(destination, set, progress);
	progress_end(progress);
	destination->publish(destination, set);
	return files;
}
