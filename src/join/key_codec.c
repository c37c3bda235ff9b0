/*
 * key_codec.c
 *	  Keys of any type, in a form that is quick to hash and compare.
 *
 * Two keys must be equal exactly when their parts are, by each type's default
 * equality and the column's collation.  For the common types that is equality
 * of bytes, once the value is detoasted and char(n) has lost its padding.
 * Other values are kept whole, for the type's own functions.
 *
 * A key of one bytewise part is just those bytes.  Any other begins with the
 * length of each part, -1 for a null, and each part starts on a word.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/rbtree.h"
#include "lib/stringinfo.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/datum.h"
#include "base/errors.h"
#include "base/sql.h"
#include "batch/packed_row.h"
#include "join/key_codec.h"

typedef enum PartKind
{
	PART_WORD,	   /* the Datum; integers of all widths agree */
	PART_FIXED,	   /* the bytes that it points to */
	PART_STRING,   /* the contents of a varlena */
	PART_PADDED,   /* the same, without trailing spaces */
	PART_INTERNED, /* the address of the first equal value seen */
	PART_OPAQUE	   /* the value, for the type's hash and equality */
} PartKind;

struct KeyPart
{
	PartKind kind;
	RowColumn column; /* with a domain's base type */
	TypeCacheEntry *type;
	RBTree *seen; /* for PART_INTERNED */
	MemoryContext context;
};

typedef struct Interned
{
	RBTNode node;
	Datum value;
} Interned;

/* One part of one key. */
typedef struct Bytes
{
	const char *data;
	int32 length; /* -1 for a null */
	Datum value;  /* detoasted */
} Bytes;

static int
compare_interned(const RBTNode *a, const RBTNode *b, void *arg)
{
	KeyPart *part = arg;

	return DatumGetInt32(FunctionCall2Coll(
		&part->type->cmp_proc_finfo, part->column.collation,
		((const Interned *) a)->value, ((const Interned *) b)->value));
}

static void
keep_existing(RBTNode *existing, const RBTNode *incoming, void *arg)
{
}

static RBTNode *
allocate_interned(void *arg)
{
	return MemoryContextAlloc(((KeyPart *) arg)->context, sizeof(Interned));
}

/* Types that can be ordered but not hashed, such as bit, go through a tree. */
static Datum
intern(KeyPart *part, Datum value)
{
	Interned wanted = {.value = value};
	bool is_new;
	Interned *found =
		(Interned *) rbt_insert(part->seen, &wanted.node, &is_new);

	if (is_new)
	{
		MemoryContext previous = MemoryContextSwitchTo(part->context);

		found->value =
			datumCopy(value, part->column.by_value, part->column.length);
		MemoryContextSwitchTo(previous);
	}
	return found->value;
}

static PartKind
choose_kind(const KeyPart *part)
{
	switch (part->column.type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case MONEYOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case BOOLOID:
		case DATEOID:
		case OIDOID:
			return PART_WORD;
		case UUIDOID:
			return PART_FIXED;
		case BYTEAOID:
			return PART_STRING;
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			if (!get_collation_isdeterministic(part->column.collation))
				return PART_OPAQUE;
			return part->column.type == BPCHAROID ? PART_PADDED : PART_STRING;
		default:
			return OidIsValid(part->type->hash_proc) ? PART_OPAQUE :
													   PART_INTERNED;
	}
}

/* A codec for these columns of a layout, whose types must have equality. */
KeyCodec *
key_codec_create(const RowLayout *layout, const int *columns, int nparts)
{
	KeyCodec *codec = palloc(sizeof(KeyCodec));

	Assert(nparts <= INDEX_MAX_KEYS);
	codec->nparts = nparts;
	codec->parts = palloc0(sizeof(KeyPart) * nparts);
	codec->bytewise = true;

	for (int i = 0; i < nparts; i++)
	{
		KeyPart *part = &codec->parts[i];

		part->column = layout->columns[columns[i]];
		part->column.type = getBaseType(part->column.type);
		part->type = lookup_type_cache(part->column.type,
									   TYPECACHE_EQ_OPR_FINFO |
										   TYPECACHE_HASH_PROC_FINFO |
										   TYPECACHE_CMP_PROC_FINFO);
		part->kind = choose_kind(part);
		part->context = CurrentMemoryContext;

		if (part->kind == PART_OPAQUE)
			codec->bytewise = false;
		if (part->kind != PART_INTERNED)
			continue;
		if (!OidIsValid(part->type->cmp_proc))
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
					errmsg("values of type %s cannot be used as a key",
						   format_type_be(part->column.type)),
					errdetail("The type can be neither hashed nor sorted."));
		part->seen = rbt_create(sizeof(Interned), compare_interned,
								keep_existing, allocate_interned, NULL, part);
	}
	return codec;
}

/*
 * Fill *bytes, which may come to point into itself.  length is the typlen of
 * the value, which for an integer need not be that of the part's column.
 */
static pg_attribute_always_inline void
part_bytes(KeyPart *part, Datum value, int length, Bytes *bytes)
{
	bytes->data = (const char *) &bytes->value;
	bytes->length = sizeof(Datum);

	switch (part->kind)
	{
		case PART_WORD:
			bytes->value = Int64GetDatum(datum_word(value, length));
			break;
		case PART_FIXED:
			bytes->data = DatumGetPointer(value);
			bytes->length = part->column.length;
			break;
		case PART_STRING:
		case PART_PADDED:
		{
			struct varlena *string = (struct varlena *) DatumGetPointer(value);

			if (VARATT_IS_COMPRESSED(string) || VARATT_IS_EXTERNAL(string))
				string = pg_detoast_datum_packed(string);
			bytes->data = VARDATA_ANY(string);
			bytes->length = (int32) VARSIZE_ANY_EXHDR(string);
			while (part->kind == PART_PADDED && bytes->length > 0 &&
				   bytes->data[bytes->length - 1] == ' ')
				bytes->length--;
			break;
		}
		case PART_INTERNED:
		case PART_OPAQUE:
			bytes->value = part->column.length == -1 ?
							   PointerGetDatum(PG_DETOAST_DATUM(value)) :
							   value;
			if (part->kind == PART_INTERNED)
				bytes->value = intern(part, bytes->value);
			else if (!part->column.by_value)
			{
				bytes->data = DatumGetPointer(bytes->value);
				bytes->length =
					(int32) referenced_size(&part->column, bytes->data);
			}
			break;
	}
}

/* Every bit of word reaches the high half of the result. */
static inline uint64
mix(uint64 hash, uint64 word)
{
	hash = (hash ^ word) * UINT64CONST(0x9e3779b97f4a7c15);
	return (hash ^ hash >> 32) * UINT64CONST(0xd6e8feb86659fd93);
}

/* The bytes after the last whole word, then zeros. */
static inline uint64
last_word(const Bytes *bytes)
{
	uint32 count = (uint32) bytes->length % 8;
	uint64 word = 0;

	if (bytes->length < 8)
	{
		copy_bytes((char *) &word, bytes->data, count);
		return word;
	}
	memcpy(&word, bytes->data + bytes->length - 8, 8);
	return pg_ntoh64(pg_hton64(word) << (64 - 8 * count));
}

/* Copy bytes into words, and return the hash with them mixed in. */
static pg_attribute_always_inline uint64
store_part(KeyPart *part, const Bytes *bytes, uint64 *words, uint64 hash)
{
	int nwhole = bytes->length / 8;
	uint64 of_bytes = hash + bytes->length + 1;

	for (int i = 0; i < nwhole; i++)
	{
		uint64 word;

		memcpy(&word, bytes->data + i * sizeof(word), sizeof(word));
		words[i] = word;
		of_bytes = mix(of_bytes, word);
	}
	if (bytes->length % 8 != 0)
	{
		words[nwhole] = last_word(bytes);
		of_bytes = mix(of_bytes, words[nwhole]);
	}

	if (part->kind != PART_OPAQUE)
		return mix(of_bytes, 0);
	return mix(hash, DatumGetUInt32(FunctionCall1Coll(
						 &part->type->hash_proc_finfo, part->column.collation,
						 bytes->value)));
}

static inline bool
is_bare(const KeyCodec *codec)
{
	return codec->nparts == 1 && codec->bytewise;
}

static inline void
encode_bare(KeyPart *part, Datum value, int length, Arena *arena,
			EncodedKey *key)
{
	Bytes bytes;
	uint64 *words = &key->word;

	part_bytes(part, value, length, &bytes);
	key->size = bytes.length;
	if (part->kind == PART_WORD)
	{
		key->word = bytes.value;
		key->hash = mix(0, key->word) >> 32;
	}
	else
	{
		if (bytes.length > sizeof(uint64))
			words = arena_alloc(arena, bytes.length);
		key->hash = store_part(part, &bytes, words, 0) >> 32;
	}
	key->words = words;
}

static void
encode_parts(KeyCodec *codec, const Datum *values, const bool *nulls,
			 const int *columns, const int *lengths, Arena *arena,
			 EncodedKey *key)
{
	Bytes bytes[INDEX_MAX_KEYS];
	Size header = KEY_WORDS(sizeof(int32) * codec->nparts);
	Size nwords = header;
	bool all_null = true;
	uint64 hash = 0;
	uint64 *words;

	for (int i = 0; i < codec->nparts; i++)
	{
		bytes[i].length = -1;
		if (nulls[columns[i]])
			continue;
		part_bytes(&codec->parts[i], values[columns[i]], lengths[i],
				   &bytes[i]);
		nwords += KEY_WORDS(bytes[i].length);
		all_null = false;
	}
	if (all_null)
		return;
	if (!AllocSizeIsValid(nwords * sizeof(uint64)))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("key is larger than 1 GB"));

	words = arena_alloc(arena, nwords * sizeof(uint64));
	words[header - 1] = 0;
	nwords = header;
	for (int i = 0; i < codec->nparts; i++)
	{
		((int32 *) words)[i] = bytes[i].length;
		if (bytes[i].length < 0)
		{
			hash = mix(hash, i + 1);
			continue;
		}
		hash = store_part(&codec->parts[i], &bytes[i], words + nwords, hash);
		nwords += KEY_WORDS(bytes[i].length);
	}
	key->words = words;
	key->size = nwords * sizeof(uint64);
	key->hash = hash >> 32;
}

/*
 * Encode the key of each row.  lengths has the typlen of each of its columns.
 * The keys last until arena is reset.
 */
void
keys_encode(KeyCodec *codec, const RowBatch *batch, const int *columns,
			const int *lengths, Arena *arena, EncodedKey *keys)
{
	MemoryContext previous = MemoryContextSwitchTo(arena->context);
	bool bare = is_bare(codec);

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);

		keys[row].words = NULL;
		keys[row].hash = 0;
		if (!bare)
			encode_parts(codec, values, nulls, columns, lengths, arena,
						 &keys[row]);
		else if (!nulls[columns[0]])
			encode_bare(codec->parts, values[columns[0]], lengths[0], arena,
						&keys[row]);
	}
	MemoryContextSwitchTo(previous);
}

static Datum
decode_part(const KeyPart *part, const uint64 *words, int32 length)
{
	if (part->kind == PART_STRING || part->kind == PART_PADDED)
		return PointerGetDatum(
			cstring_to_text_with_len((const char *) words, length));
	if (part->kind == PART_INTERNED || part->column.by_value)
		return (Datum) words[0];
	return PointerGetDatum(words);
}

/* For a codec that is not bytewise: are keys with other words still equal? */
bool
keys_equal_by_type(const KeyCodec *codec, const uint64 *a, const uint64 *b)
{
	const int32 *a_lengths = (const int32 *) a;
	const int32 *b_lengths = (const int32 *) b;

	a += KEY_WORDS(sizeof(int32) * codec->nparts);
	b += KEY_WORDS(sizeof(int32) * codec->nparts);
	for (int i = 0; i < codec->nparts; i++)
	{
		KeyPart *part = &codec->parts[i];

		if (a_lengths[i] < 0 || b_lengths[i] < 0)
		{
			if (a_lengths[i] != b_lengths[i])
				return false;
			continue;
		}
		if (part->kind != PART_OPAQUE)
		{
			if (a_lengths[i] != b_lengths[i] ||
				memcmp(a, b, a_lengths[i]) != 0)
				return false;
		}
		else if (!DatumGetBool(FunctionCall2Coll(
					 &part->type->eq_opr_finfo, part->column.collation,
					 decode_part(part, a, a_lengths[i]),
					 decode_part(part, b, b_lengths[i]))))
			return false;
		a += KEY_WORDS(a_lengths[i]);
		b += KEY_WORDS(b_lengths[i]);
	}
	return true;
}

/* The key's values, separated by commas. */
char *
key_for_message(const KeyCodec *codec, const uint64 *words, uint32 size)
{
	const int32 *lengths = (const int32 *) &size;
	StringInfoData text;

	if (!is_bare(codec))
	{
		lengths = (const int32 *) words;
		words += KEY_WORDS(sizeof(int32) * codec->nparts);
	}

	initStringInfo(&text);
	for (int i = 0; i < codec->nparts; i++)
	{
		const KeyPart *part = &codec->parts[i];
		bool isnull = lengths[i] < 0;

		append_item(&text, "%s",
					value_for_message(
						part->column.type,
						isnull ? 0 : decode_part(part, words, lengths[i]),
						isnull));
		words += isnull ? 0 : KEY_WORDS(lengths[i]);
	}
	return text.data;
}
