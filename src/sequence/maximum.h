/*
 * maximum.h
 *	  The greatest value in a column of whole numbers.
 */
#ifndef STARLOAD_SEQUENCE_MAXIMUM_H
#define STARLOAD_SEQUENCE_MAXIMUM_H

/*
 * Among all rows that have committed, in partitions and children too.  False,
 * and 0, if there is no value.
 */
extern bool column_maximum(Oid relid, const char *column, int64 *maximum);

#endif /* STARLOAD_SEQUENCE_MAXIMUM_H */
