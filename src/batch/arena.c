/*
 * arena.c
 *	  Many small allocations that are freed together.
 */
#include "postgres.h"

#include "batch/arena.h"

#define MAX_PIECE_SIZE ((Size) 4 * 1024 * 1024)

/* An arena in the current memory context, which it ends with. */
void
arena_init(Arena *arena)
{
	/* The first block survives a reset, so a batch costs no malloc(). */
	*arena = (Arena){.context = AllocSetContextCreate(
						 CurrentMemoryContext, "starload arena", 128 * 1024,
						 128 * 1024, 1024 * 1024)};
}

/* Start a new piece with room for at least size bytes. */
void
arena_grow(Arena *arena, Size size)
{
	/* Pieces grow with the arena, so little of it is unused. */
	Size piece = arena->used < MAX_PIECE_SIZE / 16 ?
					 ALLOCSET_SEPARATE_THRESHOLD :
					 Min(arena->used / 8, MAX_PIECE_SIZE);

	arena->left = Max(size, MAXALIGN(piece));
	arena->next = MemoryContextAllocHuge(arena->context, arena->left);
}

/* Free everything, including what was palloc'd in the arena's context. */
void
arena_reset(Arena *arena)
{
	MemoryContextReset(arena->context);
	*arena = (Arena){.context = arena->context};
}
