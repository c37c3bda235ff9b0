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

	/* A version that ends where it starts holds at no time. */
	if (start >= end)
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

static void
sort_versions(Timeline *timeline, Arena *arena)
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

static bool
is_before_end(Moment time, Moment end)
{
	return time < end || end == MOMENT_OPEN;
}

/*
 * How many versions hold at a time: 0, 1, or 2 for more.  Sets *value if there
 * is one.  A time before the first version takes that version.
 */
int
timeline_find(Timeline *timeline, Arena *arena, Moment time, Datum *value)
{
	Version **versions;
	int low = 0;
	int high = timeline->count;

	if (timeline->count == 0)
		return 0;
	if (!timeline->sorted)
		sort_versions(timeline, arena);
	versions = versions_of(timeline);
	time = Max(time, versions[0]->start);

	while (high - low > 1)
	{
		int middle = low + (high - low) / 2;

		if (versions[middle]->start <= time)
			low = middle;
		else
			high = middle;
	}
	*value = versions[low]->value;
	return is_before_end(time, versions[low]->end) +
		   is_before_end(time, versions[low]->second_end);
}
