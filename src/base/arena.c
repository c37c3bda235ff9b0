/*
 * arena.c
 *	  Many small allocations that are freed together.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "base/arena.h"

#define HUGE_PAGE_SIZE ((Size) 2 * 1024 * 1024)
#define MAX_PIECE_SIZE (8 * HUGE_PAGE_SIZE)

/* An arena in the current memory context, which it ends with. */
void
arena_init(Arena *arena)
{
	/* The first block survives a reset, so a batch costs no malloc(). */
	*arena = (Arena){.context = AllocSetContextCreate(
						 CurrentMemoryContext, "starload arena", 128 * 1024,
						 128 * 1024, 1024 * 1024)};
}

/*
 * Allocate memory that will be used all over.  In pages of 4 kB, the faults
 * and TLB misses of a large map cost about as much as the work done in it.
 */
void *
alloc_in_huge_pages(MemoryContext context, Size size)
{
	char *memory = MemoryContextAllocHuge(context, size);

#ifdef MADV_HUGEPAGE
	char *start = (char *) TYPEALIGN(HUGE_PAGE_SIZE, memory);
	char *end = (char *) TYPEALIGN_DOWN(HUGE_PAGE_SIZE, memory + size);

	if (start < end)
		(void) madvise(start, end - start, MADV_HUGEPAGE);
#endif
	return memory;
}

/* Start a new piece with room for at least size bytes. */
void
arena_grow(Arena *arena, Size size)
{
	/* Pieces grow with the arena, so a fifth of it at most is unused. */
	Size piece = arena->used < HUGE_PAGE_SIZE / 8 ?
					 ALLOCSET_SEPARATE_THRESHOLD :
					 Min(arena->used / 4, MAX_PIECE_SIZE);

	arena->left = Max(size, MAXALIGN(piece));
	arena->next = alloc_in_huge_pages(arena->context, arena->left);
}

/* Free everything, including what was palloc'd in the arena's context. */
void
arena_reset(Arena *arena)
{
	MemoryContextReset(arena->context);
	*arena = (Arena){.context = arena->context};
}
