/*
 * wal_writer.h
 *	  Having the WAL writer keep up with a large write.
 */
#ifndef STARLOAD_WRITE_WAL_WRITER_H
#define STARLOAD_WRITE_WAL_WRITER_H

extern void with_wal_writer(void (*work)(void *arg), void *arg);

#endif /* STARLOAD_WRITE_WAL_WRITER_H */
