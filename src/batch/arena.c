/*
 * arena.c
 *	  Many small allocations that are freed together.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "batch/arena.h"
#include "batch/mapped_file.h"

#define MAX_PIECE_SIZE ((Size) 4 * 1024 * 1024)

typedef struct MappedPiece
{
	MemoryContextCallback cleanup;
	char *data;
	Size size;
} MappedPiece;

/* An arena in the current memory context, which it ends with. */
void
arena_init(Arena *arena)
{
	/* The first block survives a reset, so a batch costs no malloc(). */
	*arena = (Arena){.context = AllocSetContextCreate(
						 CurrentMemoryContext, "starload arena", 128 * 1024,
						 128 * 1024, 1024 * 1024)};
}

static void
unmap_piece(void *arg)
{
	MappedPiece *piece = arg;

	munmap(piece->data, piece->size);
}

/* A piece in a temporary file, which goes when the context is reset. */
static char *
map_piece(Arena *arena, Size size)
{
	MappedPiece *piece =
		MemoryContextAlloc(arena->context, sizeof(MappedPiece));

	piece->data = map_temporary_file(
		size, arena->mapped,
		"Raise it or maintenance_work_mem, or load fewer rows of one key in a call.");
	piece->size = size;
	piece->cleanup = (MemoryContextCallback){unmap_piece, piece};
	MemoryContextRegisterResetCallback(arena->context, &piece->cleanup);
	arena->mapped += size;
	return piece->data;
}

/* Start a new piece with room for at least size bytes. */
void
arena_grow(Arena *arena, Size size)
{
	/* Pieces grow with the arena, so little of it is unused. */
	Size piece = arena->used < MAX_PIECE_SIZE / 16 ?
					 ALLOCSET_SEPARATE_THRESHOLD :
					 Min(arena->used / 8, MAX_PIECE_SIZE);

	if (arena->limit > 0 && arena->used + size > arena->limit)
	{
		/* A process can have only so many mappings. */
		arena->left = Max(size, MAXALIGN(arena->used / 8));
		arena->next = map_piece(arena, arena->left);
		return;
	}
	arena->left = Max(size, MAXALIGN(piece));
	arena->next = MemoryContextAllocHuge(arena->context, arena->left);
}

/* Free everything, including what was palloc'd in the arena's context. */
void
arena_reset(Arena *arena)
{
	MemoryContextReset(arena->context);
	*arena = (Arena){.context = arena->context, .limit = arena->limit};
}
