/*
 * collation_key.c
 *	  Strings whose bytes sort as a collation sorts the text that they are of.
 *
 * PostgreSQL does not sort by strxfrm(), since in some C libraries it
 * disagrees with strcoll().  So these keys serve only to guess at an order.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "index/collation_key.h"

/* Twice what glibc needs for the longest text with a one-byte header */
#define KEY_SIZE 2048

struct KeyCollator
{
	pg_locale_t locale; /* before 18, NULL for the database's libc locale */
	bool padded;
	char key[KEY_SIZE];
};

KeyCollator *
key_collator_create(Oid collation, bool padded)
{
	KeyCollator *collator = palloc(sizeof(KeyCollator));

	collator->locale = pg_newlocale_from_collation(collation);
	collator->padded = padded;
	return collator;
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
	string[length] = '\0';

	needed = transform(collator, string, length);
	return needed > 0 && needed < KEY_SIZE ? collator->key : "\1";
}
