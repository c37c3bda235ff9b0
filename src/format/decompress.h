/*
 * decompress.h
 *	  The contents of a file, compressed or not, from start to end.
 */
#ifndef STARLOAD_FORMAT_DECOMPRESS_H
#define STARLOAD_FORMAT_DECOMPRESS_H

#include "format/reader.h"

typedef struct Decompressor Decompressor;

extern Decompressor *decompressor_create(const ReaderInput *file);
extern int decompress_next(Decompressor *stream, char *out, int room,
						   const char **damage);
extern int64 decompressor_position(const Decompressor *stream);

#endif /* STARLOAD_FORMAT_DECOMPRESS_H */
