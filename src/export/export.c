/*
 * export.c
 *	  Splitting a table or query into numbered files.
 *
 * ranges.c or batches.c cuts the source into chunks, sink.c turns those into
 * files on a stage, and stage.c publishes the finished set.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "export/batches.h"
#include "export/manifest.h"
#include "export/options.h"
#include "export/ranges.h"

/* Read the source into files on the stage.  Returns ExportedFiles. */
static List *
write_files(const ExportRequest *request, RowSource *source,
			const Stage *stage, Progress *progress)
{
	ExportJob job = {.source = source,
					 .snapshot = snapshot_take(),
					 .options = &request->options,
					 .jobs = request->jobs};

	progress_phase(progress, "exporting", source->estimated_rows);
	job.sink =
		sink_create(job.options, source->desc, stage->directory, progress);
	if (ranges_can_read(source))
		export_ranges(&job);
	else
		export_batches(&job);
	UnregisterSnapshot(job.snapshot);
	return sink_finish(job.sink);
}

/* Name the files by the directory as the user spelled it. */
static void
name_files(List *files, const ExportPath *path, const char *given)
{
	char *directory = pnstrdup(given, strlen(given) - strlen(path->name));
	ListCell *cell;

	foreach(cell, files)
	{
		ExportedFile *file = lfirst(cell);
		char name[MAXPGPATH];
		char full[MAXPGPATH];

		snprintf(full, sizeof(full), "%s%s", directory,
				 path_member_name(path, file->number, name));
		file->path = pstrdup(full);
	}
}

/* Returns an ExportedFile for each numbered file. */
List *
export_run(ExportRequest *request)
{
	const ExportOptions *options = &request->options;
	ExportPath path;
	RowSource *source;
	Stage *stage;
	Progress *progress;
	ExportSet old;
	ExportSet set = {.has_sums = options->checksum == EXPORT_SHA256};
	List *files;

	options_complete(request);
	path_resolve(&path, request->path);
	source = source_open(request->source);

	stage = stage_open(&path);
	old = find_old_set(&path, request->replace);

	progress =
		progress_begin(PROGRESS_EXPORTING, source->relid, source->label);
	files = write_files(request, source, stage, progress);
	set.files = list_length(files);
	name_files(files, &path, request->path);
	manifest_write(stage, options, source->desc, files);
	stage_sync(stage, set, progress);
	progress_end(progress);

	stage_publish(stage, set, old);
	stage_close(stage);
	return files;
}
