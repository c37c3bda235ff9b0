/*
 * parquet_statistics.h
 *	  The bounds by which readers skip row groups.
 */
#ifndef STARLOAD_FORMAT_PARQUET_STATISTICS_H
#define STARLOAD_FORMAT_PARQUET_STATISTICS_H

#include "format/parquet_columns.h"
#include "format/thrift.h"

#define MAX_BOUND_BYTES 64

typedef struct Bound
{
	uint8 length;
	bool is_exact; /* is it one of the values? */
	char bytes[MAX_BOUND_BYTES];
} Bound;

typedef struct ChunkStatistics
{
	int nulls;
	int nans;
	bool has_bounds;
	Bound lower;
	Bound upper;
} ChunkStatistics;

/* The least and the greatest of some values. */
typedef struct Extremes
{
	int64 least;
	int64 greatest;
} Extremes;

extern Extremes integer_extremes(const ColumnValues *from);
extern void statistics_of_integers(ChunkStatistics *statistics,
								   const WrittenColumn *column,
								   Extremes extremes);
extern void statistics_of_floats(ChunkStatistics *statistics,
								 const ColumnValues *from);
extern void statistics_of_strings(ChunkStatistics *statistics,
								  const ColumnValues *from);
extern void statistics_write(const ChunkStatistics *statistics,
							 const WrittenColumn *column,
							 ThriftWriter *thrift);

#endif /* STARLOAD_FORMAT_PARQUET_STATISTICS_H */
