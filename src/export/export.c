/*
 * export.c
 *	  Splitting a table or query into numbered files.
 *
 * ranges.c or batches.c cuts the source into chunks, sink.c turns those into
 * files of some format, and the destination delivers the finished set.  A call
 * with a list of tables makes a set for each, and delivers them together.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/sql.h"
#include "export/client.h"
#include "export/directory.h"
#include "export/export.h"
#include "export/manifest.h"
#include "export/naming.h"
#include "export/team.h"

/* The three lists have an element for each set. */
typedef struct ExportCall
{
	const ExportRequest *request;
	Connection *remote; /* NULL for this database */
	List *sources;		/* C strings */
	List *paths;		/* ServerPath */
	List *destinations;
} ExportCall;

const char *const export_checksum_names[] = {"none", "crc32c", "sha256", NULL};

static const PathRule path_rule = {"export", "export to",
								   ROLE_PG_WRITE_SERVER_FILES,
								   "starload.export_directory"};

static void
complete_options(ExportRequest *request, const char *name)
{
	ExportOptions *options = &request->options;
	const Format *format;

	read_endings(request, name);
	format = &formats[options->format.kind];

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
	format->complete_options(&options->format, request->delimiter,
							 request->null_as);
}

/* Find the sets that a request makes. */
static ExportCall
plan_sets(ExportRequest *request, ServerPath *path)
{
	ExportCall call = {request};
	bool has_tables = path_has_star(path);

	complete_options(request, path->name);
	if (request->server != NULL)
		call.remote = connection_open(request->server);
	if (has_tables)
	{
		List *tables = export_tables(call.remote, request->source);

		call.paths = paths_of_tables(path, tables, &path_rule);
		foreach_ptr(const Table, table, tables)
			call.sources = lappend(call.sources, export_table_text(table));
	}
	else
	{
		call.paths = list_make1(path);
		call.sources = list_make1(pstrdup(request->source));
	}
	return call;
}

/* Where values go by name, a reader would keep only one of the columns. */
static void
require_distinct_columns(TupleDesc desc, FormatKind format)
{
	StringInfo repeated = makeStringInfo();

	if (formats[format].delimited)
		return;
	for (int i = 0; i < desc->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(desc, i)->attname);
		int earlier = 0;

		for (int j = 0; j < i; j++)
			earlier +=
				strcmp(name, NameStr(TupleDescAttr(desc, j)->attname)) == 0;
		if (earlier == 1)
			append_item(repeated, "\"%s\"", name);
	}
	if (repeated->len > 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("format \"%s\" needs distinct column names",
					   format_names[format]),
				errdetail("The source repeats %s.", repeated->data),
				errhint("Rename the columns with AS."));
}

/* Read the source into a prepared set.  Returns ExportedFiles. */
static List *
write_set(const ExportRequest *request, const ExportSource *source,
		  Snapshot snapshot, Destination *destination)
{
	RowSource *rows = source->rows;
	Progress *progress =
		progress_begin(PROGRESS_EXPORTING, rows->relid, rows->label);
	ExportJob job = {.source = rows,
					 .snapshot = snapshot,
					 .destination = destination,
					 .options = &request->options,
					 .jobs = request->jobs};
	List *files;

	require_distinct_columns(rows->desc, job.options->format.kind);
	progress_phase(progress, "exporting", rows->estimated_rows);
	job.sink = sink_create(job.options, rows->desc, destination, progress);
	if (rows->statement == NULL || !export_ranges(&job))
		export_batches(&job);
	files = sink_finish(job.sink);

	destination->set = (ExportSet){list_length(files),
								   job.options->checksum == EXPORT_SHA256};
	manifest_write(destination, job.options, source, files);
	destination->prepare(destination, progress);
	progress_end(progress);
	return files;
}

/* Copy ExportedFiles, and name them by the directory as the user spelled it.
 */
static List *
add_files(List *result, List *files, const ServerPath *path, const char *given)
{
	const char *slash = strrchr(given, '/');

	foreach_ptr(const ExportedFile, file, files)
	{
		ExportedFile *copy = palloc(sizeof(ExportedFile));
		char name[MAXPGPATH];

		*copy = *file;
		copy->digest = file->digest ? pstrdup(file->digest) : NULL;
		copy->path =
			psprintf("%.*s%s", slash ? (int) (slash + 1 - given) : 0, given,
					 path_member_name(path, file->number, name));
		result = lappend(result, copy);
	}
	return result;
}

/*
 * A table that is truncated after the snapshot would read as empty, so all are
 * locked before it.  Opening a source takes every lock that its plan needs.
 */
static void
lock_sources(List *sources)
{
	foreach_ptr(const char, text, sources)
	{
		MemoryContext previous = MemoryContextSwitchTo(
			AllocSetContextCreate(CurrentMemoryContext, "starload export plan",
								  ALLOCSET_DEFAULT_SIZES));

		(void) source_open(text);
		MemoryContextDelete(MemoryContextSwitchTo(previous));
	}
}

/* Write all sets under one snapshot, and deliver them.  Returns ExportedFiles.
 */
static List *
deliver_sets(const ExportCall *call)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext per_set = AllocSetContextCreate(
		caller, "starload export set", ALLOCSET_DEFAULT_SIZES);
	Snapshot snapshot = NULL;
	List *result = NIL;

	if (call->remote == NULL && list_length(call->sources) > 1)
		lock_sources(call->sources);
	foreach_ptr(Destination, destination, call->destinations)
	{
		const char *text =
			list_nth(call->sources, foreach_current_index(destination));
		ExportSource source;
		List *files;

		MemoryContextSwitchTo(per_set);
		source = export_source_open(call->remote, text, call->request->jobs);
		if (snapshot == NULL)
			snapshot = snapshot_take();
		files = write_set(call->request, &source, snapshot, destination);
		MemoryContextSwitchTo(caller);
		result =
			add_files(result, files, &destination->path, call->request->path);
		MemoryContextReset(per_set);
	}
	UnregisterSnapshot(snapshot);
	if (call->remote != NULL)
		connection_close(call->remote);

	((Destination *) linitial(call->destinations))
		->publish(call->destinations);
	return result;
}

static Destination *
first_destination(const ExportCall *call)
{
	return call->destinations != NIL ? linitial(call->destinations) : NULL;
}

/* Export to the server's disk.  Returns an ExportedFile for each numbered
 * file. */
List *
export_run(ExportRequest *request)
{
	ServerPath given;
	ExportCall call;

	path_resolve(&given, request->path, &path_rule);
	call = plan_sets(request, &given);
	foreach_ptr(const ServerPath, path, call.paths)
		call.destinations = lappend(
			call.destinations,
			directory_open(path, request->replace, first_destination(&call)));
	return deliver_sets(&call);
}

/* Export to the client. */
void
export_download(ExportRequest *request)
{
	ServerPath given = {0};
	ExportCall call;

	require_client();
	if (strpbrk(request->path, "/\\") != NULL ||
		strspn(request->path, ".") == strlen(request->path))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_NAME),
			errmsg("invalid download name \"%s\"", request->path),
			errhint(
				"Give a file's name with no directory, such as sales.csv.  \"tar -C\" chooses the directory."));
	path_set_name(&given, request->path, &path_rule);
	call = plan_sets(request, &given);
	foreach_ptr(const ServerPath, path, call.paths)
		call.destinations = lappend(
			call.destinations, client_open(path, first_destination(&call)));
	(void) deliver_sets(&call);
}
