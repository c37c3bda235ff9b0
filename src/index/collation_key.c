/*
 * collation_key.c
 *	  Sort keys: strings whose byte order is a collation's order of texts.
 *
 * PostgreSQL does not sort by strxfrm(), since in some C libraries it
 * disagrees with strcoll().  So these keys serve only to guess at an order.
 *
 * The library takes about as long to make a key as a sort takes to compare it
 * ten times.  But most collations order ASCII text letter by letter, and by
 * case only if that ties.  Such keys are made from a table of weights.
 */
#include "postgres.h"

#include <ctype.h>

#include "catalog/pg_collation.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "base/compat.h"
#include "index/collation_key.h"

/* Twice what glibc needs for the longest text with a one-byte header */
#define KEY_SIZE 2048

#define PRINTABLE_COUNT ('~' - ' ' + 1)

struct KeyCollator
{
	pg_locale_t locale; /* before 18, NULL for the database's libc locale */
	bool padded;
	char key[KEY_SIZE];

	/* Unless has_weights, the library makes the keys. */
	bool has_weights;
	uint8 weights[256];	 /* from 2, and shared by the cases of a letter */
	bool is_second[256]; /* is this the case that sorts later? */
};

KeyCollator *
key_collator_create(Oid collation, bool padded)
{
	KeyCollator *collator = palloc0(sizeof(KeyCollator));

	collator->locale = pg_newlocale_from_collation(collation);
	collator->padded = padded;
	return collator;
}

static int
compare_characters(const void *a, const void *b, void *collation)
{
	return varstr_cmp(unconstify(void *, a), 1, unconstify(void *, b), 1,
					  *(Oid *) collation);
}

/* Does the collation skip this character unless the letters tie? */
static bool
is_passed_over(char character, Oid collation)
{
	char pair[] = {character, 'b'};

	return !isalpha((uint8) character) &&
		   compare_characters(&character, "a", &collation) < 0 &&
		   varstr_cmp(pair, 2, "a", 1, collation) > 0;
}

KeyCollator *
ascii_collator_create(Oid collation, bool padded)
{
	KeyCollator *collator = key_collator_create(collation, padded);
	char sorted[PRINTABLE_COUNT];
	uint8 weight = 1;

	for (int i = 0; i < PRINTABLE_COUNT; i++)
	{
		sorted[i] = (char) (' ' + i);
		if (is_passed_over(sorted[i], collation))
			return NULL;
	}
	qsort_arg(sorted, PRINTABLE_COUNT, 1, compare_characters, &collation);

	collator->has_weights = true;
	memset(collator->weights, PG_UINT8_MAX, sizeof(collator->weights));
	for (int i = 0; i < PRINTABLE_COUNT; i++)
	{
		uint8 character = sorted[i];

		collator->is_second[character] =
			i > 0 &&
			pg_ascii_tolower(character) == pg_ascii_tolower(sorted[i - 1]);
		weight += !collator->is_second[character];
		collator->weights[character] = weight;
	}
	return collator;
}

/*
 * The key has each character's weight, then a 1, which is below every weight,
 * and then a bit for each character's case.  Those go seven to a byte after a
 * leading 1 bit, so that no byte is zero.
 */
static const char *
weigh(KeyCollator *collator, const uint8 *string, int length)
{
	uint8 *out = (uint8 *) collator->key;

	for (int i = 0; i < length; i++)
		*out++ = collator->weights[string[i]];
	*out++ = 1;
	for (int i = 0; i < length; out++)
		for (*out = 1; *out < 0x80 && i < length; i++)
			*out = *out << 1 | collator->is_second[string[i]];
	*out = 0;
	return collator->key;
}

/* As strxfrm(), this returns the length that the key needs. */
static size_t
transform(KeyCollator *collator, const char *string, int length)
{
	pg_locale_t locale = collator->locale;

	if (locale == NULL)
		return strxfrm(collator->key, string, KEY_SIZE);
	if (locale->provider == COLLPROVIDER_LIBC)
		return strxfrm_l(collator->key, string, KEY_SIZE, locale->info.lt);
	return compat_icu_transform(collator->key, KEY_SIZE, string, length,
								locale);
}

const char *
collation_key(KeyCollator *collator, Datum value)
{
	char string[VARATT_SHORT_MAX];
	int length = (int) (VARSIZE_1B(DatumGetPointer(value)) - VARHDRSZ_SHORT);
	size_t needed;

	memcpy(string, VARDATA_1B(DatumGetPointer(value)), length);
	if (collator->padded)
		length = bpchartruelen(string, length);
	if (collator->has_weights)
		return weigh(collator, (const uint8 *) string, length);

	string[length] = '\0';
	needed = transform(collator, string, length);
	return needed > 0 && needed < KEY_SIZE ? collator->key : "\1";
}
