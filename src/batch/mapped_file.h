/*
 * mapped_file.h
 *	  Memory that lies in a temporary file.
 */
#ifndef STARLOAD_BATCH_MAPPED_FILE_H
#define STARLOAD_BATCH_MAPPED_FILE_H

extern char *map_temporary_file(Size size, Size already_mapped,
								const char *hint);

#endif /* STARLOAD_BATCH_MAPPED_FILE_H */
