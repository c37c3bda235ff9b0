/*
 * parquet_rows.c
 *	  Holding rows, with Parquet's values, until they become a row group.
 *
 * Rows must stay rows until it is known which file each goes to.  A stored row
 * is its length and then, for each column, a byte that says whether there is a
 * value, and the value.  A string of varying length begins with that length.
 * A list is the number of its elements, and then each one as if a column.
 * Nothing is aligned.
 *
 * No value takes less room here than in a PLAIN page, so a limit on these
 * bytes is also one on the file's.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/arrayaccess.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/numeric.h"

#include "batch/batch.h"
#include "format/parquet_rows.h"
#include "format/values.h"

/* Enough for a value of fixed width, or for what precedes a string. */
#define FIXED_ROOM 32

/* Decimal digits in one digit of a numeric. */
#define GROUP_DIGITS 4

static const int powers_of_ten[] = {1, 10, 100, 1000, 10000};

RowStore *
row_store_create(TupleDesc desc)
{
	RowStore *store = palloc(sizeof(RowStore));

	store->ncolumns = desc->natts;
	store->columns = palloc0(desc->natts * sizeof(WrittenColumn));
	store->converts = GetDatabaseEncoding() != PG_UTF8;
	store->value_context =
		AllocSetContextCreate(CurrentMemoryContext, "starload Parquet value",
							  ALLOCSET_DEFAULT_SIZES);
	for (int i = 0; i < desc->natts; i++)
		written_column_init(&store->columns[i], TupleDescAttr(desc, i));
	return store;
}

static pg_noinline void
refuse_value(const WrittenColumn *column, Datum value)
{
	ereport(
		ERROR, errcode(ERRCODE_DATA_EXCEPTION),
		errmsg(
			"Parquet cannot hold the value %s of column \"%s\"",
			OutputFunctionCall(unconstify(FmgrInfo *, &column->output), value),
			column->label),
		errdetail("The column has type %s.", column->type_name),
		errhint(
			"Export a query that casts the column to text, or that replaces the value."));
}

/* A numeric in its short form times 10 to the scale, if that is exact. */
static pg_attribute_always_inline bool
unscale(Pointer number, const ParquetType *type, int128 *result)
{
	const char *digits = VARDATA_ANY(number) + sizeof(uint16);
	int count = (VARSIZE_ANY_EXHDR(number) - sizeof(uint16)) / sizeof(uint16);
	uint16 header;
	int exponent; /* of ten, that the digit at hand stands for */
	int room;
	int128 sum = 0;

	memcpy(&header, VARDATA_ANY(number), sizeof(header));
	if ((header & NUMERIC_FORM_MASK) != NUMERIC_FORM_SHORT)
		return false;
	exponent = GROUP_DIGITS * NUMERIC_WEIGHT(header) + type->scale;
	room = type->precision - exponent;
	if (count > 0 && (exponent - GROUP_DIGITS * count <= -2 * GROUP_DIGITS ||
					  numeric_digit(digits, count, 0) >=
						  powers_of_ten[Min(Max(room, 0), GROUP_DIGITS)]))
		return false;

	for (int n = 0; exponent > -GROUP_DIGITS; n++, exponent -= GROUP_DIGITS)
	{
		uint32 digit = numeric_digit(digits, count, n);

		if (exponent >= 0)
			sum = sum * powers_of_ten[GROUP_DIGITS] + digit;
		else if (digit % powers_of_ten[-exponent] == 0)
			sum = sum * powers_of_ten[GROUP_DIGITS + exponent] +
				  digit / powers_of_ten[-exponent];
		else
			return false;
	}
	*result = header & NUMERIC_NEGATIVE ? -sum : sum;
	return true;
}

/* Arithmetic gives the short form to a numeric that an old server stored. */
static pg_noinline int128
unscale_any(const WrittenColumn *column, Datum value)
{
	Datum same = DirectFunctionCall1(numeric_trim_scale, value);
	int128 result = 0;

	if (!unscale(DatumGetPointer(same), &column->type, &result))
		refuse_value(column, value);
	pfree(DatumGetPointer(same));
	return result;
}

static inline bool
is_toasted(Datum value)
{
	return VARATT_IS_EXTERNAL(DatumGetPointer(value)) ||
		   VARATT_IS_COMPRESSED(DatumGetPointer(value));
}

static pg_attribute_always_inline int128
decimal_of(const WrittenColumn *column, Datum value)
{
	int128 result = 0;

	if (likely(!is_toasted(value) &&
			   unscale(DatumGetPointer(value), &column->type, &result)))
		return result;
	return unscale_any(column, value);
}

static inline int64
date_of(DateADT date)
{
	if (unlikely(DATE_NOT_FINITE(date)))
		return date > 0 ? PARQUET_INFINITE_DATE : -PARQUET_INFINITE_DATE;
	return date + PARQUET_EPOCH_DAYS;
}

static inline int64
timestamp_of(const WrittenColumn *column, Datum value)
{
	Timestamp time = DatumGetTimestamp(value);

	if (unlikely(TIMESTAMP_NOT_FINITE(time)))
		return time > 0 ? PARQUET_INFINITE_TIMESTAMP :
						  -PARQUET_INFINITE_TIMESTAMP;
	if (unlikely(time >= PARQUET_INFINITE_TIMESTAMP - PARQUET_EPOCH_USECS))
		refuse_value(column, value);
	return time + PARQUET_EPOCH_USECS;
}

/* Returns where room bytes may be written.  Not every value needs a call. */
static inline char *
reserve(StringInfo rows, int room)
{
	if (unlikely(room >= rows->maxlen - rows->len))
		enlargeStringInfo(rows, room);
	return rows->data + rows->len;
}

static inline void
store_string(StringInfo rows, const char *data, int length)
{
	char *out = reserve(rows, length + FIXED_ROOM);

	memcpy(out, &length, sizeof(length));
	copy_bytes(out + sizeof(length), data, length);
	rows->len += sizeof(length) + length;
}

/* The variables behind the settings that change how a value is printed. */
typedef struct PrintStyles
{
	int date;
	int interval;
	int float_digits;
} PrintStyles;

static PrintStyles
switch_styles(PrintStyles styles)
{
	PrintStyles previous = {DateStyle, IntervalStyle, extra_float_digits};

	DateStyle = styles.date;
	IntervalStyle = styles.interval;
	extra_float_digits = styles.float_digits;
	return previous;
}

/*
 * Print as settings_print_exactly() would have it.  Those settings cannot be
 * changed for the whole export, since the source's expressions see them too.
 */
static char *
print_exactly(WrittenColumn *column, Datum value)
{
	PrintStyles previous =
		switch_styles((PrintStyles){USE_ISO_DATES, INTSTYLE_POSTGRES, 1});
	char *volatile result = NULL;

	PG_TRY();
	{
		result = OutputFunctionCall(&column->output, value);
	}
	PG_CATCH();
	{
		switch_styles(previous);
		PG_RE_THROW();
	}
	PG_END_TRY();
	switch_styles(previous);
	return result;
}

/* A string that must first be printed, detoasted or converted. */
static void
store_any_string(WrittenColumn *column, Datum value, StringInfo rows)
{
	const char *data;
	const char *converted;
	int length;

	if (column->storing == STORE_OUTPUT)
	{
		data = print_exactly(column, value);
		length = strlen(data);
	}
	else
	{
		struct varlena *string = PG_DETOAST_DATUM_PACKED(value);

		data = VARDATA_ANY(string);
		length = VARSIZE_ANY_EXHDR(string);
	}
	converted = column->storing == STORE_BYTEA ?
					data :
					pg_server_to_any(data, length, PG_UTF8);
	store_string(rows, converted,
				 converted == data ? length : strlen(converted));
}

/*
 * Store a value that needs no memory, or else return false.  There is
 * FIXED_ROOM at the end of rows.
 */
static pg_attribute_always_inline bool
store_simple(const RowStore *store, const WrittenColumn *column, Datum value,
			 StringInfo rows)
{
	char *out = rows->data + rows->len;
	int64 word;
	int128 decimal;

	switch (column->storing)
	{
		case STORE_BOOL:
			word = DatumGetBool(value);
			break;
		case STORE_INT2:
			word = DatumGetInt16(value);
			break;
		case STORE_4_BYTES:
			word = DatumGetInt32(value);
			break;
		case STORE_8_BYTES:
			word = DatumGetInt64(value);
			break;
		case STORE_DATE:
			word = date_of(DatumGetDateADT(value));
			break;
		case STORE_TIMESTAMP:
			word = timestamp_of(column, value);
			break;
		case STORE_DECIMAL:
			decimal = decimal_of(column, value);
			word = (int64) decimal;
			if (!holds_strings(column))
				break;
			memcpy(out,
				   (uint64[]){pg_hton64((uint64) (decimal >> 64)),
							  pg_hton64(word)},
				   sizeof(decimal));
			rows->len += sizeof(decimal);
			return true;
		case STORE_UUID:
			memcpy(out, DatumGetUUIDP(value), UUID_LEN);
			rows->len += UUID_LEN;
			return true;
		case STORE_BYTEA:
		case STORE_TEXT:
			if (is_toasted(value) || store->converts)
				return false;
			store_string(rows, VARDATA_ANY(DatumGetPointer(value)),
						 VARSIZE_ANY_EXHDR(DatumGetPointer(value)));
			return true;
		default:
			return false;
	}
	store_little_endian(out, word);
	rows->len += stored_width(column);
	return true;
}

static inline bool
store_presence(StringInfo rows, bool is_null)
{
	*reserve(rows, FIXED_ROOM) = is_null ? DEFINED_NULL : DEFINED_VALUE;
	rows->len++;
	return !is_null;
}

static void
store_list(RowStore *store, WrittenColumn *column, Datum value,
		   StringInfo rows)
{
	AnyArrayType *array = DatumGetAnyArrayP(value);
	int count = ArrayGetNItems(AARR_NDIM(array), AARR_DIMS(array));
	array_iter elements;

	if (count > 0 && (AARR_NDIM(array) > 1 || AARR_LBOUND(array)[0] != 1))
		ereport(
			ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("Parquet cannot hold an array of column \"%s\"",
				   column->label),
			errdetail(
				"The array has the bounds %s, but a list has one dimension and starts at 1.",
				text_to_cstring(
					DatumGetTextPP(DirectFunctionCall1(array_dims, value)))),
			errhint("Export a query that casts the column to text."));

	appendBinaryStringInfoNT(rows, (char *) &count, sizeof(count));
	array_iter_setup(&elements, array);
	for (int i = 0; i < count; i++)
	{
		bool is_null;
		Datum element =
			array_iter_next(&elements, &is_null, i, column->element_length,
							column->element_by_value, column->element_align);

		CHECK_FOR_INTERRUPTS();
		if (store_presence(rows, is_null) &&
			!store_simple(store, column, element, rows))
			store_any_string(column, element, rows);
	}
}

static void
name_column(void *column)
{
	errcontext("exporting column \"%s\"", ((WrittenColumn *) column)->label);
}

static pg_noinline void
store_any(RowStore *store, WrittenColumn *column, Datum value, StringInfo rows)
{
	MemoryContext previous = MemoryContextSwitchTo(store->value_context);
	ErrorContextCallback context = {error_context_stack, name_column, column};

	error_context_stack = &context;
	if (column->is_list)
		store_list(store, column, value, rows);
	else
		store_any_string(column, value, rows);
	error_context_stack = context.previous;
	MemoryContextSwitchTo(previous);
	MemoryContextReset(store->value_context);
}

void
row_store_add(RowStore *store, const Datum *values, const bool *nulls,
			  StringInfo rows)
{
	int start = rows->len;
	int length;

	reserve(rows, sizeof(length));
	rows->len += sizeof(length);
	for (int i = 0; i < store->ncolumns; i++)
	{
		WrittenColumn *column = &store->columns[i];

		if (store_presence(rows, nulls[i]) &&
			(column->is_list || !store_simple(store, column, values[i], rows)))
			store_any(store, column, values[i], rows);
	}
	length = rows->len - start;
	memcpy(rows->data + start, &length, sizeof(length));
}
