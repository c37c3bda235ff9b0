/*
 * collation_key.h
 *	  Strings whose bytes sort as a collation sorts the text that they are of.
 */
#ifndef STARLOAD_INDEX_COLLATION_KEY_H
#define STARLOAD_INDEX_COLLATION_KEY_H

typedef struct KeyCollator KeyCollator;

/* For a collation other than "C".  padded says that the type is char(n). */
extern KeyCollator *key_collator_create(Oid collation, bool padded);

/* A quicker one for printable ASCII; NULL if the collation has no such order.
 */
extern KeyCollator *ascii_collator_create(Oid collation, bool padded);

/*
 * The collation key of a text with a one-byte header, valid until the next
 * call.  It is never empty.  A text that has none that fits sorts first.
 */
extern const char *collation_key(KeyCollator *collator, Datum value);

#endif /* STARLOAD_INDEX_COLLATION_KEY_H */
