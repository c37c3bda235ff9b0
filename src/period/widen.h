/*
 * widen.h
 *	  Which types can hold every value of which others.
 */
#ifndef STARLOAD_PERIOD_WIDEN_H
#define STARLOAD_PERIOD_WIDEN_H

typedef struct ColumnType
{
	Oid oid;
	int32 typmod;
} ColumnType;

extern bool type_holds(ColumnType wide, ColumnType narrow);
extern Oid type_holding_both(ColumnType old, ColumnType new);

#endif /* STARLOAD_PERIOD_WIDEN_H */
