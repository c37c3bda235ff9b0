/*
 * client.c
 *	  The client as an export's destination: a tar stream in a COPY response.
 *
 * A tar header gives a file's size before its bytes, while an export writes to
 * many files at once.  So the sets are built in temporary files, and sent when
 * all are complete.  The source has then been read without an error.
 */
#include "postgres.h"

#include <time.h>

#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgtar.h"
#include "storage/fd.h"
#include "storage/sharedfileset.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"

#include "base/compat.h"
#include "export/client.h"

/* The longest name that a ustar header holds, and two of its fields. */
#define TAR_NAME_LENGTH 99
#define TAR_CHECKSUM_AT 148
#define TAR_TYPE_AT 156

/* A client passes on only whole messages, so small ones keep its pipe busy. */
#define MESSAGE_BYTES 8192

typedef struct ClientSpool
{
	Destination base;	  /* its address begins its files' paths */
	dsm_segment *segment; /* detaching it removes every set's files */
	int64 own_bytes;	  /* that this process has written, */
	int64 *written;		  /* as the call's first destination counts them */
	int sets;			  /* the first destination counts these too */
} ClientSpool;

static const char zeros[2 * TAR_BLOCK_SIZE];

/* A client that expects rows would not understand a COPY response. */
void
require_client(void)
{
	if (whereToSendOutput != DestRemote || ActivePortal == NULL ||
		ActivePortal->tupDesc != NULL ||
		(ActivePortal->commandTag != CMDTAG_CALL &&
		 ActivePortal->commandTag != CMDTAG_DO))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("download cannot send files from here"),
			errdetail(
				"It needs a client whose statement is a CALL or DO that returns no rows."),
			errhint(
				"Call it from the client, or use export to write files on the server."));
}

static char *
spool_member(const char *address, int member, char result[MAXPGPATH])
{
	snprintf(result, MAXPGPATH, "%s.%d", address, member);
	return result;
}

/* As in PostgreSQL, temp_file_limit is for each process. */
static void
write_member(Destination *self, int member, int64 offset, const char *data,
			 Size length)
{
	int64 *written = ((ClientSpool *) self)->written;
	char path[MAXPGPATH];

	*written += (int64) length;
	if (temp_file_limit >= 0 && *written > (int64) temp_file_limit * 1024)
		ereport(
			ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
			errmsg("temporary file size exceeds temp_file_limit (%dkB)",
				   temp_file_limit),
			errdetail(
				"A download is kept in temporary files until it is complete."),
			errhint("Compress it, or download the source in parts."));
	file_write(spool_member(self->address, member, path), offset, data, length,
			   false);
}

/* Temporary files need not reach the disk. */
static void
flush_member(Destination *self, int member)
{
}

static void
prepare_set(Destination *self, Progress *progress)
{
}

static char *
digest_member(Destination *self, int member)
{
	char path[MAXPGPATH];

	return file_sha256(spool_member(self->address, member, path));
}

static void
send_bytes(const char *data, int length)
{
	/* A failure to send also raises an interrupt, which ends the session. */
	for (int at = 0; at < length; at += MESSAGE_BYTES)
		(void) pq_putmessage('d', data + at, Min(length - at, MESSAGE_BYTES));
	CHECK_FOR_INTERRUPTS();
}

static void
send_header(const char *name, int64 size, char type)
{
	char header[TAR_BLOCK_SIZE];

	if (tarCreateHeader(header, name, NULL, size, 0644, 0, 0, time(NULL)) !=
		TAR_OK)
		elog(ERROR, "could not make a tar header for \"%s\"", name);
	header[TAR_TYPE_AT] = type;
	print_tar_number(header + TAR_CHECKSUM_AT, 8, tarChecksum(header));
	send_bytes(header, sizeof(header));
}

/* A pax record counts its own length, which for such a name has 3 digits. */
static void
send_long_name(const char *name)
{
	int length = (int) (strlen("123 path=\n") + strlen(name));

	send_header("pax_header", length, 'x');
	send_bytes(psprintf("%d path=%s\n", length, name), length);
	send_bytes(zeros, (int) tarPaddingBytesRequired(length));
}

static void
send_member(const Destination *destination, int member)
{
	char path[MAXPGPATH];
	char buffer[MAXPGPATH];
	char *name = path_member_name(&destination->path, member, buffer);
	int64 size = file_size(spool_member(destination->address, member, path));

	/* Names are spelled as in the manifest. */
	name = pg_server_to_any(name, (int) strlen(name), PG_UTF8);
	if (strlen(name) > TAR_NAME_LENGTH)
	{
		send_long_name(name);
		name[TAR_NAME_LENGTH] = '\0';
	}
	send_header(name, size, '0');
	file_read_blocks(path, send_bytes);
	send_bytes(zeros, (int) tarPaddingBytesRequired(size));

	/* A client on this machine can use the room at once. */
	(void) PathNameDeleteTemporaryFile(path, true);
}

static void
send_sets(List *spools)
{
	StringInfoData response;

	/* A binary COPY of no columns */
	pq_beginmessage(&response, 'H');
	pq_sendbyte(&response, 1);
	pq_sendint16(&response, 0);
	pq_endmessage(&response);

	foreach_ptr(const Destination, each, spools)
		for (int member = first_member(each->set); member <= each->set.files;
			 member++)
			send_member(each, member);
	foreach_ptr(const Destination, each, spools)
		send_member(each, MEMBER_MANIFEST);
	send_bytes(zeros, sizeof(zeros));
	pq_putemptymessage('c');
	(void) pq_flush();

	dsm_detach(((ClientSpool *) linitial(spools))->segment);
}

/* A worker's end of the destination with this address. */
Destination *
client_attach(const char *address)
{
	ClientSpool *spool = palloc0(sizeof(ClientSpool));

	spool->base = (Destination){.kind = DESTINATION_CLIENT,
								.address = address,
								write_member,
								flush_member,
								digest_member,
								prepare_set,
								send_sets};
	spool->written = &spool->own_bytes;
	return &spool->base;
}

/*
 * Make a set's place among the temporary files.  first is NULL, or the call's
 * first destination.  PostgreSQL removes the files after an abort or a crash.
 */
Destination *
client_open(const ServerPath *path, Destination *first)
{
	ClientSpool *spool = (ClientSpool *) client_attach(NULL);
	ClientSpool *owner = first != NULL ? (ClientSpool *) first : spool;
	FileSet *files;
	File marker;

	if (first == NULL)
	{
		spool->segment = dsm_create(sizeof(SharedFileSet), 0);
		SharedFileSetInit(dsm_segment_address(spool->segment), spool->segment);
	}

	/* A file set tells where its directory is only through a file in it. */
	files = &((SharedFileSet *) dsm_segment_address(owner->segment))->fs;
	marker = FileSetCreate(files, psprintf("%d", ++owner->sets));
	spool->base.address = pstrdup(FilePathName(marker));
	FileClose(marker);

	spool->base.path = *path;
	spool->written = owner->written;
	return &spool->base;
}
