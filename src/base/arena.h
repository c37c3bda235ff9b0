/*
 * arena.h
 *	  Many small allocations that are freed together.
 *
 * palloc() adds a header to each and rounds it up to a power of two, which
 * about doubles the memory that millions of short rows take.
 */
#ifndef STARLOAD_ARENA_H
#define STARLOAD_ARENA_H

#include "utils/memutils.h"

#define ARENA_BLOCK_SIZE ((Size) 32 * 1024)

typedef struct Arena
{
	MemoryContext context;
	char *next;
	Size left; /* bytes free at next */
	Size used; /* bytes handed out since the last reset */
} Arena;

static inline void
arena_init(Arena *arena)
{
	/* The first block survives a reset, so a batch costs no malloc(). */
	*arena = (Arena){.context = AllocSetContextCreate(
						 CurrentMemoryContext, "starload arena",
						 4 * ARENA_BLOCK_SIZE, 4 * ARENA_BLOCK_SIZE,
						 32 * ARENA_BLOCK_SIZE)};
}

static inline void *
arena_alloc(Arena *arena, Size size)
{
	char *result;

	size = MAXALIGN(size);
	if (unlikely(size > arena->left))
	{
		/* Pieces this small come out of the context's own blocks. */
		arena->left = Max(size, ALLOCSET_SEPARATE_THRESHOLD);
		arena->next = MemoryContextAllocHuge(arena->context, arena->left);
	}
	result = arena->next;
	arena->next += size;
	arena->left -= size;
	arena->used += size;
	return result;
}

/* Free everything, including what was palloc'd in the arena's context. */
static inline void
arena_reset(Arena *arena)
{
	MemoryContextReset(arena->context);
	*arena = (Arena){.context = arena->context};
}

#endif /* STARLOAD_ARENA_H */
