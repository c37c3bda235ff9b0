/*
 * key_codec.h
 *	  Keys of any type, in a form that is quick to hash and compare.
 */
#ifndef STARLOAD_JOIN_KEY_CODEC_H
#define STARLOAD_JOIN_KEY_CODEC_H

#include "batch/batch.h"

typedef struct KeyPart KeyPart;

typedef struct KeyCodec
{
	int nparts;
	KeyPart *parts;
	bool bytewise; /* are keys equal only if their words are? */
} KeyCodec;

typedef struct EncodedKey
{
	uint32 hash;
	uint32 size;		 /* bytes; the last word is padded with zeros */
	const uint64 *words; /* NULL if every part is null */
	uint64 word;		 /* words points here if one is enough */
} EncodedKey;

#define KEY_WORDS(size) (((Size) (size) + 7) / 8)

extern KeyCodec *key_codec_create(const RowLayout *layout, const int *columns,
								  int nparts);
extern void keys_encode(KeyCodec *codec, const RowBatch *batch,
						const int *columns, const int *lengths, Arena *arena,
						EncodedKey *keys);
extern bool keys_equal_by_type(const KeyCodec *codec, const uint64 *a,
							   const uint64 *b);
extern char *key_for_message(const KeyCodec *codec, const uint64 *words,
							 uint32 size);

#endif /* STARLOAD_JOIN_KEY_CODEC_H */
