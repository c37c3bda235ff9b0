/*
 * arena.h
 *	  Many small allocations that are freed together.
 *
 * palloc() adds a header to each and rounds it up to a power of two, which
 * about doubles the memory that millions of short rows take.
 */
#ifndef STARLOAD_BATCH_ARENA_H
#define STARLOAD_BATCH_ARENA_H

#include "utils/memutils.h"

typedef struct Arena
{
	MemoryContext context;
	char *next;
	Size left;	 /* bytes free at next */
	Size used;	 /* bytes handed out since the last reset */
	Size limit;	 /* if not 0, pieces past so many bytes are mapped files */
	Size mapped; /* bytes in those */
} Arena;

extern void arena_init(Arena *arena);
extern void arena_grow(Arena *arena, Size size);
extern void arena_reset(Arena *arena);

static inline void *
arena_alloc(Arena *arena, Size size)
{
	char *result;

	size = MAXALIGN(size);
	if (unlikely(size > arena->left))
		arena_grow(arena, size);
	result = arena->next;
	arena->next += size;
	arena->left -= size;
	arena->used += size;
	return result;
}

#endif /* STARLOAD_BATCH_ARENA_H */
