/*
 * parquet_codec.h
 *	  Compressing and decompressing Parquet's pages.
 */
#ifndef STARLOAD_FORMAT_PARQUET_CODEC_H
#define STARLOAD_FORMAT_PARQUET_CODEC_H

#include "lib/stringinfo.h"

#include "format/parquet.h"

typedef struct CodecState CodecState;

extern CodecState *codec_state_create(void);
extern void codec_compress(CodecState *state, ParquetCodec codec,
						   const char *data, int length, StringInfo out);

extern bool codec_is_supported(ParquetCodec codec);
extern bool codec_can_yield(ParquetCodec codec, const char *data, int length,
							int out_length);
extern bool codec_decompress(CodecState *state, ParquetCodec codec,
							 const char *data, int length, char *out,
							 int out_length);

#endif /* STARLOAD_FORMAT_PARQUET_CODEC_H */
