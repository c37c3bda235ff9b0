/*
 * key_map.c
 *	  A hash table from encoded keys to a payload of fixed size.
 *
 * Open addressing with linear probing.  A slot holds a hash and a 32-bit
 * reference to its entry; entries lie end to end in chunks, in the order of
 * insertion.  In a large map each lookup misses the CPU's cache twice, so the
 * work is done a batch at a time and both are prefetched.  That, and entries
 * of varying size, is what simplehash.h does not offer.
 *
 * A map is freed with the memory context that it was created in, and the
 * arena that its chunks come from.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/settings.h"
#include "join/key_map.h"

/* A reference is a chunk's number and an offset in words. */
#define OFFSET_BITS 13
#define CHUNK_SIZE (sizeof(uint64) << OFFSET_BITS)
#define INITIAL_SLOTS 2048
#define MAX_SPARSE_SLOTS ((Size) 128 * 1024)

/* A map with at most this many entries fits the CPU's cache. */
#define CACHED_ENTRIES 8192

typedef struct Slot
{
	uint32 hash;
	uint32 reference; /* 0 if the slot is free, as there is no chunk 0 */
} Slot;

typedef struct Chunk
{
	char *data;
	Size used;
} Chunk;

struct KeyMap
{
	MemoryContext context;
	Arena *arena;
	const KeyCodec *codec;
	Size key_offset; /* within an entry */
	Slot *slots;
	uint32 mask; /* the number of slots, less one */
	Size sparse_slots;
	uint32 nentries;
	Chunk *chunks;
	uint32 last_chunk;
	uint32 max_chunks;
};

KeyMap *
key_map_create(const KeyCodec *codec, Size payload_size, Arena *arena)
{
	KeyMap *map = palloc0(sizeof(KeyMap));

	map->context = CurrentMemoryContext;
	map->arena = arena;
	map->codec = codec;
	map->key_offset = sizeof(KeyEntry) + TYPEALIGN(8, payload_size);
	map->slots = palloc0(sizeof(Slot) * INITIAL_SLOTS);
	map->mask = INITIAL_SLOTS - 1;
	map->sparse_slots =
		Min(memory_budget() / 64 / sizeof(Slot), MAX_SPARSE_SLOTS);
	map->max_chunks = 16;
	map->chunks = palloc0(sizeof(Chunk) * map->max_chunks);
	map->chunks[0].used = CHUNK_SIZE;
	return map;
}

static inline KeyEntry *
entry_at(const KeyMap *map, uint32 reference)
{
	return (KeyEntry *) (map->chunks[reference >> OFFSET_BITS].data +
						 (reference & ((1 << OFFSET_BITS) - 1)) *
							 sizeof(uint64));
}

static inline const uint64 *
entry_key(const KeyMap *map, const KeyEntry *entry)
{
	return (const uint64 *) ((const char *) entry + map->key_offset);
}

static inline Size
entry_size(const KeyMap *map, uint32 key_size)
{
	return map->key_offset + KEY_WORDS(key_size) * sizeof(uint64);
}

static inline bool
entry_has_key(const KeyMap *map, const KeyEntry *entry, const EncodedKey *key)
{
	const uint64 *words = entry_key(map, entry);

	if (entry->key_size == key->size)
	{
		uint64 difference = 0;

		for (Size i = 0; i < KEY_WORDS(key->size); i++)
			difference |= words[i] ^ key->words[i];
		if (difference == 0)
			return true;
	}
	return !map->codec->bytewise &&
		   keys_equal_by_type(map->codec, words, key->words);
}

/* From slot i on, the one that holds key, or the free one where it belongs. */
static inline Slot *
find_slot(const KeyMap *map, const EncodedKey *key, uint32 i)
{
	for (;; i = (i + 1) & map->mask)
	{
		Slot *slot = &map->slots[i];

		if (slot->reference == 0 ||
			(slot->hash == key->hash &&
			 entry_has_key(map, entry_at(map, slot->reference), key)))
			return slot;
	}
}

/* Find the slot where each key's search starts, and prefetch its entry. */
static void
approach(const KeyMap *map, const EncodedKey *keys, int nkeys, uint32 *starts)
{
	for (int k = 0; k < nkeys; k++)
	{
		starts[k] = keys[k].hash & map->mask;
		__builtin_prefetch(&map->slots[starts[k]]);
	}
	if (map->nentries < CACHED_ENTRIES)
		return;

	for (int k = 0; k < nkeys; k++)
	{
		uint32 i = starts[k];

		while (map->slots[i].reference != 0 &&
			   map->slots[i].hash != keys[k].hash)
			i = (i + 1) & map->mask;
		starts[k] = i;
		if (map->slots[i].reference != 0)
		{
			KeyEntry *entry = entry_at(map, map->slots[i].reference);

			__builtin_prefetch(entry);
			__builtin_prefetch((const char *) entry_key(map, entry) + 8);
		}
	}
}

/* Set each of entries to its key's entry, or to NULL. */
void
key_map_find(KeyMap *map, const EncodedKey *keys, int nkeys,
			 KeyEntry **entries)
{
	uint32 starts[BATCH_ROWS];

	approach(map, keys, nkeys, starts);
	for (int k = 0; k < nkeys; k++)
	{
		uint32 reference =
			keys[k].words ? find_slot(map, &keys[k], starts[k])->reference : 0;

		entries[k] = reference ? entry_at(map, reference) : NULL;
	}
}

int64
key_map_count(const KeyMap *map)
{
	return map->nentries;
}

/*
 * The bytes that the slots will grow by if another batch is inserted.  A
 * small map is kept sparse, so that most searches end at their first slot.
 */
Size
key_map_growth(const KeyMap *map)
{
	Size nslots = (Size) map->mask + 1;
	Size eighths = nslots < map->sparse_slots ? 1 : 5;

	if ((Size) map->nentries + BATCH_ROWS <= nslots / 8 * 5 &&
		map->nentries <= nslots / 8 * eighths)
		return 0;
	return nslots * sizeof(Slot);
}

static void
grow_slots(KeyMap *map, Size wanted)
{
	Slot *old = map->slots;
	Size nslots = (Size) map->mask + 1;

	map->slots =
		MemoryContextAllocExtended(map->context, wanted * sizeof(Slot),
								   MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	map->mask = (uint32) (wanted - 1);
	for (Size from = 0; from < nslots; from++)
	{
		uint32 to = old[from].hash & map->mask;

		if (old[from].reference == 0)
			continue;
		while (map->slots[to].reference != 0)
			to = (to + 1) & map->mask;
		map->slots[to] = old[from];
	}
	pfree(old);
}

/* Make room for this many keys now, if the slots fit in the given bytes. */
void
key_map_reserve(KeyMap *map, int64 nkeys, Size most)
{
	Size wanted = pg_nextpower2_size_t(Max(nkeys, 1) / 5 * 8 + 1);

	if (wanted > (Size) map->mask + 1 && wanted <= most / sizeof(Slot))
		grow_slots(map, wanted);
}

static uint32
add_entry(KeyMap *map, const EncodedKey *key)
{
	Size size = entry_size(map, key->size);
	Chunk *chunk = &map->chunks[map->last_chunk];
	uint64 *words;
	Size at = 0;

	if (chunk->used + size > CHUNK_SIZE)
	{
		if (++map->last_chunk == map->max_chunks)
		{
			map->max_chunks *= 2;
			map->chunks =
				repalloc(map->chunks, sizeof(Chunk) * map->max_chunks);
		}
		chunk = &map->chunks[map->last_chunk];
		chunk->data = arena_alloc(map->arena, Max(size, CHUNK_SIZE));
		chunk->used = 0;
	}

	words = (uint64 *) (chunk->data + chunk->used);
	while (at < map->key_offset / sizeof(uint64))
		words[at++] = 0;
	for (Size i = 0; i < KEY_WORDS(key->size); i++)
		words[at++] = key->words[i];
	((KeyEntry *) words)->key_size = key->size;

	chunk->used += size;
	map->nentries++;
	return map->last_chunk << OFFSET_BITS |
		   (uint32) ((chunk->used - size) / sizeof(uint64));
}

/*
 * As key_map_find(), but add the keys that are not there.  The caller keeps
 * the map under 16 GB, which is half of what references can address.
 */
void
key_map_insert(KeyMap *map, const EncodedKey *keys, int nkeys,
			   KeyEntry **entries, bool *is_new)
{
	uint32 starts[BATCH_ROWS];

	if (key_map_growth(map) > 0)
		grow_slots(map, 2 * ((Size) map->mask + 1));

	approach(map, keys, nkeys, starts);
	for (int k = 0; k < nkeys; k++)
	{
		Slot *slot =
			keys[k].words ? find_slot(map, &keys[k], starts[k]) : NULL;

		is_new[k] = slot != NULL && slot->reference == 0;
		if (is_new[k])
		{
			slot->hash = keys[k].hash;
			slot->reference = add_entry(map, &keys[k]);
		}
		entries[k] = slot ? entry_at(map, slot->reference) : NULL;
	}
}

/* Call callback for each entry, in the order of insertion. */
void
key_map_visit(KeyMap *map, EntryCallback callback, void *arg)
{
	for (uint32 i = 1; i <= map->last_chunk; i++)
	{
		const Chunk *chunk = &map->chunks[i];

		CHECK_FOR_INTERRUPTS();
		for (Size at = 0; at < chunk->used;)
		{
			KeyEntry *entry = (KeyEntry *) (chunk->data + at);

			at += entry_size(map, entry->key_size);
			callback(entry, arg);
		}
	}
}

/* The values of an entry's key, for a message. */
char *
key_map_describe(const KeyMap *map, const KeyEntry *entry)
{
	return key_for_message(map->codec, entry_key(map, entry), entry->key_size);
}
