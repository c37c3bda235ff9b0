/*
 * text_shape.h
 *	  What text looks like, for sorting a column that has no other type.
 */
#ifndef STARLOAD_LOAD_TEXT_SHAPE_H
#define STARLOAD_LOAD_TEXT_SHAPE_H

/* Each "long" or "zoned" shape follows the one that it takes in. */
typedef enum TextShape
{
	SHAPE_NONE, /* of no values */
	SHAPE_WORDS,
	SHAPE_INTEGER,
	SHAPE_LONG_INTEGER,
	SHAPE_TIMESTAMP,
	SHAPE_ZONED_TIMESTAMP,
	SHAPE_TIME,
	SHAPE_UNCLEAR /* some other number or date, or a mixture */
} TextShape;

extern TextShape text_shape(const text *value);
extern TextShape common_shape(TextShape a, TextShape b);
extern Oid shape_type(TextShape shape);

#endif /* STARLOAD_LOAD_TEXT_SHAPE_H */
