/*
 * types.h
 *	  What kind a data type is, with a domain taken for its base type.
 */
#ifndef STARLOAD_BASE_TYPES_H
#define STARLOAD_BASE_TYPES_H

extern bool type_is_integer(Oid type);
extern bool type_is_text(Oid type);
extern bool type_has_equality(Oid type);
extern bool type_equality_is_in(Oid type, Oid opfamily);

#endif /* STARLOAD_BASE_TYPES_H */
