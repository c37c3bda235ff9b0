/*
 * key_map.h
 *	  A hash table from encoded keys to a payload of fixed size.
 */
#ifndef STARLOAD_JOIN_KEY_MAP_H
#define STARLOAD_JOIN_KEY_MAP_H

#include "join/key_codec.h"

/* The payload follows, then the key.  An entry never moves. */
typedef struct KeyEntry
{
	uint32 key_size;
	uint32 mark; /* for the user; zero in a new entry, as the payload is */
} KeyEntry;

typedef struct KeyMap KeyMap;

typedef void (*EntryCallback)(KeyEntry *entry, void *arg);

extern KeyMap *key_map_create(const KeyCodec *codec, Size payload_size,
							  Arena *arena);
extern void key_map_find(KeyMap *map, const EncodedKey *keys, int nkeys,
						 KeyEntry **entries);
extern void key_map_insert(KeyMap *map, const EncodedKey *keys, int nkeys,
						   KeyEntry **entries, bool *is_new);
extern void key_map_reserve(KeyMap *map, int64 nkeys, Size most);
extern int64 key_map_count(const KeyMap *map);
extern Size key_map_growth(const KeyMap *map);
extern void key_map_visit(KeyMap *map, EntryCallback callback, void *arg);
extern char *key_map_describe(const KeyMap *map, const KeyEntry *entry);

static inline void *
entry_payload(KeyEntry *entry)
{
	return entry + 1;
}

#endif /* STARLOAD_JOIN_KEY_MAP_H */
