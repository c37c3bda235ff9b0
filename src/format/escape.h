/*
 * escape.h
 *	  Quoting, escaping and converting text for each format.
 *
 * Most text needs none of that, which copy_if_plain() finds out 16 bytes at a
 * time.  The compiler turns its vectors into SSE2 or NEON, which every x86-64
 * or arm64 processor has.
 */
#ifndef STARLOAD_FORMAT_ESCAPE_H
#define STARLOAD_FORMAT_ESCAPE_H

#include "lib/stringinfo.h"

#include "format/format.h"
#include "format/formula.h"

/* The alignment is lowered to what palloc() gives. */
typedef int8 Bytes16 __attribute__((vector_size(16), aligned(8)));
typedef uint64 Words2 __attribute__((vector_size(16), aligned(8)));

typedef struct Escaper
{
	/* A byte is suspect if it is special, or if (byte ^ flip) < below. */
	Bytes16 special[2];
	Bytes16 flip;
	Bytes16 below;

	const FormatOptions *options;
	bool converts;	  /* is the file's encoding not the database's? */
	bool one_column;  /* then CSV must quote a lone \. */
	int null_length;  /* CSV must quote text that looks like NULL; else -1 */
	bool checks_text; /* can text with no suspect byte call for a change? */
} Escaper;

extern void escaper_init(Escaper *escaper, const FormatOptions *options,
						 int columns);
extern void append_converted(const Escaper *escaper, StringInfo out,
							 const char *data, int length);
extern void append_escaped(const Escaper *escaper, StringInfo out,
						   const char *data, int length, bool is_number);

static inline bool
has_suspect_byte(const Escaper *escaper, Bytes16 bytes)
{
	Words2 found = (Words2) ((bytes == escaper->special[0]) |
							 (bytes == escaper->special[1]) |
							 ((bytes ^ escaper->flip) < escaper->below));

	return (found[0] | found[1]) != 0;
}

/* Copy 16 bytes, and say whether they can stay as they are. */
static inline bool
copy_block(const Escaper *escaper, char *out, const char *data)
{
	Bytes16 bytes;

	memcpy(&bytes, data, sizeof(bytes));
	memcpy(out, &bytes, sizeof(bytes));
	return !has_suspect_byte(escaper, bytes);
}

/* Likewise for 1 to 15 bytes, as two parts that overlap. */
static inline bool
copy_short(const Escaper *escaper, char *out, const char *data, int length)
{
	uint64 head;
	uint64 tail;

	if (length >= 8)
	{
		memcpy(&head, data, 8);
		memcpy(&tail, data + length - 8, 8);
		memcpy(out, &head, 8);
		memcpy(out + length - 8, &tail, 8);
	}
	else if (length >= 4)
	{
		uint32 first;
		uint32 last;

		memcpy(&first, data, 4);
		memcpy(&last, data + length - 4, 4);
		memcpy(out, &first, 4);
		memcpy(out + length - 4, &last, 4);
		head = tail = first | (uint64) last << 32;
	}
	else
	{
		uint64 first = (uint8) (out[0] = data[0]);
		uint64 middle = (uint8) (out[length / 2] = data[length / 2]);
		uint64 last = (uint8) (out[length - 1] = data[length - 1]);

		head = tail = (first | middle << 8 | last << 16 | last << 24) *
					  UINT64CONST(0x100000001);
	}
	return !has_suspect_byte(escaper, (Bytes16) (Words2){head, tail});
}

/*
 * Copy text that the format takes as it is, JSON's quotes aside.  If this
 * returns false, it may not be such text: use append_escaped().
 */
static inline bool
copy_if_plain(const Escaper *escaper, char *out, const char *data, int length)
{
	if (unlikely(length == escaper->null_length))
		return false;
	if (length == 0)
		return true;
	if (escaper->checks_text &&
		(data[0] == '\\' || (escaper->options->kind == FORMAT_EXCEL &&
							 text_has_formula(data, length))))
		return false;
	if (length < 16)
		return copy_short(escaper, out, data, length);

	for (int done = 0; done < length - 16; done += 16)
		if (!copy_block(escaper, out + done, data + done))
			return false;
	return copy_block(escaper, out + length - 16, data + length - 16);
}

#endif /* STARLOAD_FORMAT_ESCAPE_H */
