/*
 * partition_filter.c
 *	  Conditions that keep a statement to the partitions that it needs.
 *
 * The planner opens and locks every partition that it cannot rule out by
 * constants, and a join gives it none.  So we note the least and the greatest
 * value that rows have in each partition, and write those as a condition.
 * Only equality rules out a hash partition, so there we note each value.
 *
 * Every row that was added meets the condition.  The partitions' bounds only
 * decide how values are grouped, so they may be out of date.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/names.h"
#include "base/settings.h"
#include "base/types.h"
#include "join/partition_filter.h"

/* Each range is tested on each row that is read.  More are merged into one. */
#define MAX_RANGES 16

typedef struct ValueRange
{
	bool used;
	Datum least;
	Datum greatest;
} ValueRange;

typedef struct FilterColumn
{
	int number; /* in the caller's list */
	char *sql;
	TypeCacheEntry *type;
	Oid collation;
	bool is_integer;
	bool has_null;
	bool is_hashed;			   /* is each value a range of its own? */
	PartitionBoundInfo bounds; /* NULL to keep all values in one range */
	ValueRange *ranges;
	int nranges;
	int nused;
	ValueRange *last; /* that of the previous row */
} FilterColumn;

struct PartitionFilter
{
	MemoryContext context;
	List *columns; /* FilterColumn */
	int npartitions;
	bool has_levels; /* is a partition partitioned in turn? */
};

/* Are this type's operators in pg_catalog, and do they take bare literals? */
static bool
can_filter(Oid type)
{
	Oid base = getBaseType(type);

	return type_is_integer(base) || base == TEXTOID || base == VARCHAROID ||
		   base == BPCHAROID || base == DATEOID || base == TIMESTAMPOID ||
		   base == TIMESTAMPTZOID || base == NUMERICOID || base == UUIDOID ||
		   base == BOOLOID || get_typtype(type) == TYPTYPE_ENUM;
}

/* key is NULL unless the column is its first. */
static FilterColumn *
column_create(Form_pg_attribute attribute, int number, PartitionKey key,
			  PartitionDesc partitions)
{
	FilterColumn *column = palloc0(sizeof(FilterColumn));

	column->number = number;
	column->sql = column_reference(attribute->attrelid, attribute->attnum);
	column->type = lookup_type_cache(getBaseType(attribute->atttypid),
									 TYPECACHE_CMP_PROC_FINFO);
	column->collation = attribute->attcollation;
	column->is_integer = type_is_integer(attribute->atttypid);
	column->is_hashed = key && key->strategy == PARTITION_STRATEGY_HASH;
	column->nranges = column->is_hashed ? partitions->nparts / 2 + 1 : 1;
	if (key != NULL && !column->is_hashed)
	{
		column->bounds = partition_bounds_copy(partitions->boundinfo, key);
		column->nranges = 2 * column->bounds->ndatums + 1;
	}
	column->ranges = palloc0(sizeof(ValueRange) * column->nranges);
	return column;
}

/*
 * A filter for rows that have these columns of a table, by attribute number;
 * other numbers are passed over.  NULL if they can rule out no partition.
 */
PartitionFilter *
partition_filter_create(Relation table, List *columns)
{
	TupleDesc desc = RelationGetDescr(table);
	PartitionFilter *filter;
	PartitionKey key;
	PartitionDesc partitions;

	if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE)
		return NULL;
	key = RelationGetPartitionKey(table);
	partitions = RelationGetPartitionDesc(table, false);
	filter = palloc0(sizeof(PartitionFilter));
	filter->context = CurrentMemoryContext;
	filter->npartitions = partitions->nparts;
	for (int i = 0; i < partitions->nparts; i++)
		filter->has_levels |= !partitions->is_leaf[i];

	/* Lower levels may be partitioned by any column. */
	foreach_int(number, columns)
	{
		bool leads =
			number == key->partattrs[0] && partitions->nparts > 1 &&
			partitions->boundinfo->ndatums > 0 &&
			(key->strategy != PARTITION_STRATEGY_HASH || key->partnatts == 1);

		if (number < 1 || number > desc->natts ||
			!(leads || filter->has_levels) ||
			!can_filter(TupleDescAttr(desc, number - 1)->atttypid))
			continue;
		filter->columns = lappend(
			filter->columns, column_create(TupleDescAttr(desc, number - 1),
										   foreach_current_index(number),
										   leads ? key : NULL, partitions));
	}
	return filter->columns != NIL ? filter : NULL;
}

static inline int
compare(const FilterColumn *column, Datum a, Datum b)
{
	return DatumGetInt32(FunctionCall2Coll(&column->type->cmp_proc_finfo,
										   column->collation, a, b));
}

/*
 * The values are kept in order, and room is made for a new one.  Once they
 * are too many to rule out much, the last range takes all others.
 */
static ValueRange *
hashed_range_of(const FilterColumn *column, Datum value)
{
	ValueRange *ranges = column->ranges;
	int low = 0;
	int high = column->nused;

	if (column->nused == column->nranges)
		return &ranges[column->nused - 1];
	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = compare(column, ranges[middle].least, value);

		if (order == 0)
			return &ranges[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	memmove(&ranges[low + 1], &ranges[low],
			sizeof(ValueRange) * (column->nused - low));
	ranges[low] = (ValueRange){false};
	return &ranges[low];
}

/* Even ranges lie between two bounds; odd ones are the values of a list. */
static ValueRange *
range_of(const FilterColumn *column, Datum value)
{
	PartitionBoundInfo bounds = column->bounds;
	int low = 0;
	int high = bounds ? bounds->ndatums : 0;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = bounds->kind != NULL && bounds->kind[middle][0] !=
												PARTITION_RANGE_DATUM_VALUE ?
						bounds->kind[middle][0] :
						compare(column, bounds->datums[middle][0], value);

		if (order == 0 && bounds->strategy == PARTITION_STRATEGY_LIST)
			return &column->ranges[2 * middle + 1];
		if (order <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	return &column->ranges[(Size) 2 * low];
}

static void
replace_value(const PartitionFilter *filter, const FilterColumn *column,
			  Datum *place, Datum value)
{
	MemoryContext previous = MemoryContextSwitchTo(filter->context);

	if (!column->type->typbyval && *place != (Datum) 0)
		pfree(DatumGetPointer(*place));
	*place = datumCopy(value, column->type->typbyval, column->type->typlen);
	MemoryContextSwitchTo(previous);
}

static void
add_value(const PartitionFilter *filter, FilterColumn *column, Datum value)
{
	ValueRange *range = column->last;

	if (range != NULL && compare(column, value, range->least) >= 0 &&
		compare(column, value, range->greatest) <= 0)
		return;
	range = column->last = column->is_hashed ? hashed_range_of(column, value) :
											   range_of(column, value);
	if (!range->used || compare(column, value, range->least) < 0)
		replace_value(filter, column, &range->least, value);
	if (!range->used || compare(column, value, range->greatest) > 0)
		replace_value(filter, column, &range->greatest, value);
	column->nused += !range->used;
	range->used = true;
}

/*
 * Add a row.  places says where it has each of the filter's columns.  Integers
 * may be of any width; one that its column cannot hold is in no partition.
 */
void
partition_filter_add(PartitionFilter *filter, const Datum *values,
					 const bool *nulls, const RowLayout *layout,
					 const int *places)
{
	foreach_ptr(FilterColumn, column, filter->columns)
	{
		int place = places[column->number];
		Datum value = values[place];

		if (nulls[place])
		{
			column->has_null = true;
			continue;
		}
		if (column->is_integer)
		{
			int64 number = datum_word(value, layout->columns[place].length);

			value = Int64GetDatum(number);
			if (datum_word(value, column->type->typlen) != number)
				continue;
		}
		add_value(filter, column, value);
	}
}

/* Might the condition still rule out half of the partitions? */
bool
partition_filter_is_narrow(const PartitionFilter *filter)
{
	const FilterColumn *first = linitial(filter->columns);

	return filter->has_levels || first->nused <= filter->npartitions / 2;
}

static char *
literal(const FilterColumn *column, Datum value)
{
	Oid function;
	bool is_varlena;

	getTypeOutputInfo(column->type->type_id, &function, &is_varlena);
	return quote_literal_cstr(OidOutputFunctionCall(function, value));
}

static ValueRange *
span_all(const FilterColumn *column, List *ranges)
{
	ValueRange *all = palloc(sizeof(ValueRange));

	*all = *(ValueRange *) linitial(ranges);
	foreach_ptr(const ValueRange, range, ranges)
	{
		if (compare(column, range->least, all->least) < 0)
			all->least = range->least;
		if (compare(column, range->greatest, all->greatest) > 0)
			all->greatest = range->greatest;
	}
	return all;
}

static char *
column_condition(const FilterColumn *column)
{
	StringInfo sql = makeStringInfo();
	ArrayBuildState *values =
		initArrayResult(column->type->type_id, CurrentMemoryContext, false);
	List *ranges = NIL;

	for (int i = 0; i < column->nranges; i++)
	{
		ValueRange *range = &column->ranges[i];

		if (!range->used)
			continue;
		if (compare(column, range->least, range->greatest) == 0)
			(void) accumArrayResult(values, range->least, false,
									column->type->type_id,
									CurrentMemoryContext);
		else
			ranges = lappend(ranges, range);
	}
	if (list_length(ranges) > MAX_RANGES)
		ranges = list_make1(span_all(column, ranges));

	appendStringInfoString(sql, "false");
	if (column->has_null)
		appendStringInfo(sql, " OR %s IS NULL", column->sql);
	if (values->nelems > 0)
		appendStringInfo(
			sql, " OR %s OPERATOR(pg_catalog.=) ANY (%s)", column->sql,
			quote_literal_cstr(OidOutputFunctionCall(
				F_ARRAY_OUT, makeArrayResult(values, CurrentMemoryContext))));
	foreach_ptr(const ValueRange, range, ranges)
		appendStringInfo(sql,
						 " OR %s OPERATOR(pg_catalog.>=) %s"
						 " AND %s OPERATOR(pg_catalog.<=) %s",
						 column->sql, literal(column, range->least),
						 column->sql, literal(column, range->greatest));
	return sql->data;
}

/* SQL on the table "t". */
char *
partition_filter_condition(const PartitionFilter *filter)
{
	StringInfo sql = makeStringInfo();
	int level = settings_print_exactly();

	foreach_ptr(const FilterColumn, column, filter->columns)
		appendStringInfo(sql, "%s(%s)", sql->len > 0 ? " AND " : "",
						 column_condition(column));
	settings_restore(level);
	return sql->data;
}
