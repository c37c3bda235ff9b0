/*
 * timeline.c
 *	  The versions of one member, and which of them holds at a time.
 *
 * A member may have thousands of versions, as an exchange rate does, so they
 * are sorted when it is first sought, and then searched by halving.  Versions
 * that were written by hand may overlap.  To see that without a scan, each
 * sorted version records the two latest ends of all versions up to itself.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "load/timeline.h"

struct Version
{
	Moment start;
	Moment end;	 /* once sorted, the latest so far, */
	Datum value; /* and the value of the version that has it */
	union
	{
		Version *added_before;
		Moment second_end; /* once sorted */
	};
};

const Size timeline_bytes_per_version = sizeof(Version) + sizeof(Version *);

typedef Version *VersionPointer;

#define ST_SORT sort_by_start
#define ST_ELEMENT_TYPE VersionPointer
#define ST_COMPARE(a, b)                                                      \
	(((*(a))->start > (*(b))->start) - ((*(a))->start < (*(b))->start))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
timeline_add(Timeline *timeline, Arena *arena, Moment start, Moment end,
			 Datum value)
{
	Version *version;

	Assert(!timeline->sorted);

	/* One that ends where it starts is kept, in case ends are inclusive. */
	if (start > end)
		return;
	version = arena_alloc(arena, sizeof(Version));
	*version = (Version){start, end, value, {timeline->last_added}};
	timeline->last_added = version;
	timeline->count++;
}

static Version **
versions_of(Timeline *timeline)
{
	return timeline->count > 1 ? timeline->by_start : &timeline->last_added;
}

static bool
gap_is_in_doubt(const Validity *validity, Moment end, const Version *next)
{
	return validity->inclusive == INCLUSIVE_UNSAID &&
		   validity_tick_between(validity, end, next->start) != NO_TICK;
}

static void
sort_versions(Timeline *timeline, Arena *arena, const Validity *validity)
{
	Version *version = timeline->last_added;
	Version **versions;

	if (timeline->count > 1)
		timeline->by_start =
			arena_alloc(arena, sizeof(Version *) * timeline->count);
	versions = versions_of(timeline);
	for (int i = timeline->count - 1; i >= 0; i--)
	{
		versions[i] = version;
		version = version->added_before;
	}
	sort_by_start(versions, timeline->count);

	/* A version that holds at no time does not count as the first. */
	while (timeline->count > 1 && versions[0]->start == versions[0]->end &&
		   !gap_is_in_doubt(validity, versions[0]->end, versions[1]))
	{
		timeline->by_start = ++versions;
		if (--timeline->count == 1)
			timeline->last_added = versions[0];
	}

	versions[0]->second_end = MOMENT_FIRST;
	for (int i = 1; i < timeline->count; i++)
	{
		const Version *previous = versions[i - 1];

		version = versions[i];
		version->second_end =
			Max(previous->second_end, Min(previous->end, version->end));
		if (previous->end > version->end)
		{
			version->end = previous->end;
			version->value = previous->value;
		}
	}
	timeline->sorted = true;
}

/* The version of a time.  A time before the first takes that version. */
VersionFound
timeline_find(Timeline *timeline, Arena *arena, const Validity *validity,
			  Moment time)
{
	Version **versions;
	int low = 0;
	int high;
	VersionFound found = {VERSION_NONE};

	if (timeline->count == 0)
		return found;
	if (!timeline->sorted)
		sort_versions(timeline, arena, validity);
	versions = versions_of(timeline);
	high = timeline->count;
	time = Max(time, versions[0]->start);

	while (high - low > 1)
	{
		int middle = low + (high - low) / 2;

		if (versions[middle]->start <= time)
			low = middle;
		else
			high = middle;
	}

	found = (VersionFound){VERSION_CLOSED, versions[low]->value,
						   versions[low]->end};
	if (is_before_end(time, versions[low]->second_end))
		found.outcome = VERSIONS_OVERLAP;
	else if (is_before_end(time, found.end))
		found.outcome = VERSION_HOLDS;
	else if (high < timeline->count &&
			 gap_is_in_doubt(validity, found.end, versions[high]))
		found.outcome = VERSION_IN_DOUBT;
	return found;
}
