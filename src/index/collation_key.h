/*
 * collation_key.h
 *	  Sort keys: strings whose byte order is a collation's order of texts.
 */
#ifndef STARLOAD_INDEX_COLLATION_KEY_H
#define STARLOAD_INDEX_COLLATION_KEY_H

typedef struct KeyCollator KeyCollator;

/* For a collation other than "C".  padded says that the type is char(n). */
extern KeyCollator *key_collator_create(Oid collation, bool padded);

/* Quicker, for printable ASCII.  NULL if the collation skips punctuation. */
extern KeyCollator *ascii_collator_create(Oid collation, bool padded);

/*
 * The collation key of a text with a one-byte header, valid until the next
 * call.  It is never empty.  A text whose key is too long sorts first.
 */
extern const char *collation_key(KeyCollator *collator, Datum value);

#endif /* STARLOAD_INDEX_COLLATION_KEY_H */
