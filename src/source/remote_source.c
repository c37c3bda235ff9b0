/*
 * remote_source.c
 *	  The rows of a table, view or query on another server, read once.
 *
 * Rows arrive by COPY in binary.  A column whose binary form might mean
 * something else here is turned into text by the source, so that one such
 * column does not slow down the others.  Names resolve under the remote
 * role's own search_path.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/names.h"
#include "base/sql.h"
#include "connect/money.h"
#include "source/file_source.h"
#include "source/remote_source.h"

/* The signature, then the flags and the length of an extension, both zero. */
static const char copy_header[19] = "PGCOPY\n\377\r\n";

typedef struct Field
{
	bool is_string; /* if not, receive is set */
	Oid type;
	FmgrInfo receive;
	Oid parameter;
	int32 typmod;
} Field;

typedef struct RemoteSource
{
	RowSource base;
	Connection *connection;
	char *command;
	bool is_users_query;
	List *columns; /* ResultColumn */
	Field *fields;
} RemoteSource;

/*
 * Does the type's binary form mean the same on both servers?  It must hold no
 * OID of a user's object, and no text, which a receive function takes to be
 * in the encoding of this session's client.
 */
static bool
travels_in_binary(Oid type, const Connection *connection)
{
	if (type < FirstGenbkiObjectId && OidIsValid(get_element_type(type)) &&
		get_array_type(get_element_type(type)) == type)
		type = get_element_type(type);

	switch (type)
	{
		case BITOID:
		case BOOLOID:
		case BYTEAOID:
		case CIDROID:
		case DATEOID:
		case FLOAT4OID:
		case FLOAT8OID:
		case INETOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case MACADDROID:
		case MONEYOID:
		case NUMERICOID:
		case OIDOID:
		case POINTOID:
		case TIDOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
		case TIMETZOID:
		case UUIDOID:
		case VARBITOID:
			return true;
		case INTERVALOID:
			/* Before version 17, infinity would pass for a long time. */
			return connection->version / 10000 == PG_MAJORVERSION_NUM;
		default:
			return false;
	}
}

static void
report_bad_data(const RemoteSource *source)
{
	ereport(ERROR, errcode(ERRCODE_PROTOCOL_VIOLATION),
			errmsg("received malformed rows of %s from %s", source->base.label,
				   source->connection->label));
}

/* Consume size bytes of a message. */
static inline char *
take_bytes(const RemoteSource *source, StringInfo message, int32 size)
{
	if (unlikely(size < 0 || size > message->len - message->cursor))
		report_bad_data(source);
	message->cursor += size;
	return message->data + message->cursor - size;
}

static inline int32
decode_int32(const char *data)
{
	uint32 value;

	memcpy(&value, data, sizeof(value));
	return (int32) pg_ntoh32(value);
}

static inline int64
decode_int64(const char *data)
{
	uint64 value;

	memcpy(&value, data, sizeof(value));
	return (int64) pg_ntoh64(value);
}

static inline Datum
decode_value(const RemoteSource *source, Field *field, char *data, int32 size)
{
	StringInfoData bytes = {.data = data, .len = size, .maxlen = size};
	Datum value;

	/* Most columns of a warehouse are integers, and any bits make one. */
	if (field->type == INT4OID && size == sizeof(int32))
		return Int32GetDatum(decode_int32(data));
	if (field->type == INT8OID && size == sizeof(int64))
		return Int64GetDatum(decode_int64(data));
	if ((field->type == TIMESTAMPOID || field->type == TIMESTAMPTZOID) &&
		field->typmod < 0 && size == sizeof(int64) &&
		IS_VALID_TIMESTAMP(decode_int64(data)))
		return TimestampGetDatum(decode_int64(data));
	if (field->is_string)
	{
		(void) pg_verifymbstr(data, size, false);
		return PointerGetDatum(cstring_to_text_with_len(data, size));
	}
	value = ReceiveFunctionCall(&field->receive, &bytes, field->parameter,
								field->typmod);
	if (bytes.cursor != size)
		report_bad_data(source);
	return value;
}

/* Decode a message into row.  Returns false if it is the end marker. */
static bool
decode_row(const RemoteSource *source, StringInfo message, TupleTableSlot *row)
{
	int16 count = (int16) pq_getmsgint(message, sizeof(int16));

	if (count == -1)
		return false;
	if (count != source->base.desc->natts)
		report_bad_data(source);

	ExecClearTuple(row);
	for (int i = 0; i < count; i++)
	{
		int32 size = decode_int32(take_bytes(source, message, sizeof(int32)));

		row->tts_isnull[i] = size == -1;
		row->tts_values[i] =
			size == -1 ? (Datum) 0 :
						 decode_value(source, &source->fields[i],
									  take_bytes(source, message, size), size);
	}
	ExecStoreVirtualTuple(row);
	return true;
}

/* The server sends each row as one message, and the header with the first. */
static void
read_remote(RowSource *base, Snapshot snapshot, RowCallback callback,
			void *arg)
{
	RemoteSource *source = (RemoteSource *) base;
	TupleTableSlot *row = MakeSingleTupleTableSlot(base->desc, &TTSOpsVirtual);
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext per_row = AllocSetContextCreate(
		caller, "pg_starload remote row", ALLOCSET_DEFAULT_SIZES);
	StringInfo message = makeStringInfo();

	connection_use_search_path(source->connection, true);
	connection_copy_begin(source->connection, source->command);
	for (bool first = true; connection_copy_read(source->connection, message);
		 first = false)
	{
		bool is_row;

		CHECK_FOR_INTERRUPTS();
		if (first && memcmp(take_bytes(source, message, sizeof(copy_header)),
							copy_header, sizeof(copy_header)) != 0)
			report_bad_data(source);
		MemoryContextSwitchTo(per_row);
		is_row = decode_row(source, message, row);
		MemoryContextSwitchTo(caller);
		if (is_row)
			callback(row, arg);
		MemoryContextReset(per_row);
		resetStringInfo(message);
	}
	connection_use_search_path(source->connection, false);

	/* Generated queries can be thousands, and are checked together later. */
	if (source->is_users_query)
		connection_check_snapshot(source->connection);

	ExecDropSingleTupleTableSlot(row);
	MemoryContextDelete(per_row);
	pfree(message->data);
}

/* Settle how column n travels, and return the expression that sends it. */
static char *
plan_field(RemoteSource *source, int n, const ResultColumn *column)
{
	Field *field = &source->fields[n - 1];
	bool binary = travels_in_binary(column->type, source->connection);
	Oid receive;

	field->is_string = !binary;
	if (!binary && column->type != TEXTOID && column->type != VARCHAROID &&
		column->type != BPCHAROID)
	{
		TupleDescInitEntry(source->base.desc, n, column->name, TEXTOID, -1, 0);
		source->base.verbatim = bms_add_member(source->base.verbatim, n);

		/* concat() calls the output function, which a cast need not. */
		return psprintf(
			"CASE WHEN pg_catalog.num_nulls(c%d) OPERATOR(pg_catalog.=) 0"
			" THEN pg_catalog.concat(c%d) END",
			n, n);
	}

	TupleDescInitEntry(source->base.desc, n, column->name, column->type,
					   column->typmod, 0);
	if (binary)
	{
		getTypeBinaryInputInfo(column->type, &receive, &field->parameter);
		fmgr_info(receive, &field->receive);
		field->type = column->type;
		field->typmod = column->typmod;
	}
	return psprintf("c%d", n);
}

RowSource *
remote_source_select(Connection *connection, const char *sql,
					 const char *label)
{
	RemoteSource *source = palloc0(sizeof(RemoteSource));
	StringInfo outputs = makeStringInfo();
	StringInfo aliases = makeStringInfo();
	List *columns;

	connection_use_search_path(connection, true);
	columns = connection_describe(connection, sql);
	connection_use_search_path(connection, false);
	require_same_money(connection, columns, label);

	source->base.label = label;
	source->base.desc = CreateTemplateTupleDesc(list_length(columns));
	source->base.read = read_remote;
	source->connection = connection;
	source->columns = columns;
	source->fields = palloc0(list_length(columns) * sizeof(Field));
	for (int n = 1; n <= list_length(columns); n++)
	{
		append_item(outputs, "%s",
					plan_field(source, n, list_nth(columns, n - 1)));
		append_item(aliases, "c%d", n);
	}
	source->command = psprintf(
		"COPY (SELECT %s FROM (%s\n) AS source %s) TO STDOUT (FORMAT binary)",
		outputs->data, sql,
		columns != NIL ? psprintf("(%s)", aliases->data) : "");
	return &source->base;
}

List *
remote_source_columns(const RowSource *source)
{
	return ((const RemoteSource *) source)->columns;
}

/* One SELECT without its semicolon.  The remote transaction is read-only. */
static char *
only_select(const char *text)
{
	const RawStmt *raw = source_parse(text);

	text += raw->stmt_location;
	return raw->stmt_len > 0 ? pnstrdup(text, raw->stmt_len) : pstrdup(text);
}

static int64
estimate_rows(Connection *connection, const char *sql)
{
	List *plan;
	const char *rows;

	connection_use_search_path(connection, true);
	plan = connection_query(connection, psprintf("EXPLAIN %s", sql));
	connection_use_search_path(connection, false);

	rows = plan ? strstr(((char **) linitial(plan))[0], " rows=") : NULL;
	return rows ? Max(strtoi64(rows + strlen(" rows="), NULL, 10), 0) : 0;
}

RowSource *
remote_source_open(Connection *connection, const char *text)
{
	List *name = text_as_qualified_name(text);
	const char *label =
		name ? NameListToQuotedString(name) : "the source query";
	char *sql;
	RowSource *source;

	if (source_is_path(text))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("files cannot be read on another server"),
				errhint("Leave out server, or name a table or query there."));
	sql = name ? psprintf("SELECT * FROM %s", label) : only_select(text);
	source = remote_source_select(connection, sql, label);
	((RemoteSource *) source)->is_users_query = true;
	source->estimated_rows = estimate_rows(connection, sql);
	return source;
}
