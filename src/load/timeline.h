/*
 * timeline.h
 *	  The versions of one member, and which of them holds at a time.
 */
#ifndef STARLOAD_LOAD_TIMELINE_H
#define STARLOAD_LOAD_TIMELINE_H

#include "batch/arena.h"
#include "load/validity.h"

typedef struct Version Version;

/* All zeroes is an empty one.  The fields are private. */
typedef struct Timeline
{
	union
	{
		Version *last_added; /* until sorted, or if there is only one */
		Version **by_start;
	};
	int count;
	bool sorted;
} Timeline;

typedef enum VersionOutcome
{
	VERSION_NONE,
	VERSION_HOLDS,
	VERSION_CLOSED,	  /* the last before the time has ended */
	VERSION_IN_DOUBT, /* it has, unless the table's ends are inclusive */
	VERSIONS_OVERLAP
} VersionOutcome;

typedef struct VersionFound
{
	VersionOutcome outcome;
	Datum value;
	Moment end;
} VersionFound;

/* What each version takes from the arena. */
extern const Size timeline_bytes_per_version;

/* Add every version before the first search. */
extern void timeline_add(Timeline *timeline, Arena *arena, Moment start,
						 Moment end, Datum value);
extern VersionFound timeline_find(Timeline *timeline, Arena *arena,
								  const Validity *validity, Moment time);

static inline bool
version_is_taken(const VersionFound *found, bool takes_last)
{
	return found->outcome == VERSION_HOLDS ||
		   (found->outcome == VERSION_CLOSED && takes_last);
}

#endif /* STARLOAD_LOAD_TIMELINE_H */
