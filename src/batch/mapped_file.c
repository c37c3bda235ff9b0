/*
 * mapped_file.c
 *	  Memory that lies in a temporary file.
 *
 * Some data must be addressable all at once, whatever its size.  Past the
 * memory budget it goes into a mapped file, whose pages the kernel can write
 * out and drop.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/guc.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "batch/mapped_file.h"

#define ZEROES_BYTES ((Size) 64 * 1024)

/* With holes in the file, a full disk would be a signal and not an error. */
static void
fill_file(File file, Size size)
{
	char *zeroes = palloc0(ZEROES_BYTES);

	for (Size done = 0; done < size; done += ZEROES_BYTES)
	{
		int length = (int) Min(ZEROES_BYTES, size - done);

		CHECK_FOR_INTERRUPTS();
		if (FileWrite(file, zeroes, length, (off_t) done,
					  WAIT_EVENT_BUFFILE_WRITE) != length)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m",
						   FilePathName(file)));
	}
	pfree(zeroes);
}

/*
 * The mapping outlives the file's name and descriptor, until the caller's
 * munmap().  PostgreSQL stops counting a file once it is closed, so
 * temp_file_limit is applied here; hint says how to stay under it.
 */
char *
map_temporary_file(Size size, Size already_mapped, const char *hint)
{
	File file;
	char *data;

	if (temp_file_limit >= 0 &&
		already_mapped + size > (Size) temp_file_limit * 1024)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("temporary file size exceeds temp_file_limit (%dkB)",
					   temp_file_limit),
				errhint("%s", hint));
	PrepareTempTablespaces();
	file = OpenTemporaryFile(false);
	fill_file(file, size);
	data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED,
				FileGetRawDesc(file), 0);
	if (data == MAP_FAILED)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not map file \"%s\": %m", FilePathName(file)));
	FileClose(file);
	return data;
}
