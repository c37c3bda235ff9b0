/*
 * connection.h
 *	  One query interface over this database and a remote one.
 *
 * A remote connection is one READ ONLY, REPEATABLE READ transaction, with
 * portable formats, the caller's time zone and day order, a safe search_path
 * and row_security off.  It closes by itself when the memory context that it
 * was opened in goes away, so an error needs no cleanup.  Every wait can be
 * cancelled.
 */
#ifndef STARLOAD_CONNECT_CONNECTION_H
#define STARLOAD_CONNECT_CONNECTION_H

#include "lib/stringinfo.h"

#include "base/compat.h"
#include "connect/text_query.h"

/* A column of a query's result. */
typedef struct ResultColumn
{
	char *name;
	Oid type; /* the remote OID; below FirstGenbkiObjectId, the same here */
	int32 typmod;
	char *type_name; /* qualified, with the typmod */
} ResultColumn;

/* connection.c: local or remote */
extern Connection *connection_open(const char *server);
extern void connection_close(Connection *connection);
extern List *connection_query(Connection *connection, const char *sql);
extern List *connection_run(Connection *connection, const TextQuery *query);
extern List *connection_run_oids(Connection *connection,
								 const TextQuery *query, int width);
extern int connection_pin_settings(void);
extern int connection_begin_catalog(void);
extern void connection_end_catalog(int level);

/* connection_remote.c: remote only */
extern void connection_restart(Connection *connection);
extern void connection_check_snapshot(Connection *connection);
extern void connection_use_search_path(Connection *connection, bool own);
extern List *connection_describe(Connection *connection, const char *sql);
extern void connection_copy_begin(Connection *connection, const char *sql);
extern bool connection_copy_read(Connection *connection, StringInfo into);

/*
 * connection_query() gives a List of rows.  A row is an array of C strings,
 * with NULL for a null.
 */
typedef char *RowValue;

#define foreach_row(row, rows) foreach_ptr(RowValue, row, rows)

/* These read one value. */
static inline Oid
value_oid(const char *value)
{
	return value ? atooid(value) : InvalidOid;
}

static inline int
value_int(const char *value)
{
	return value ? atoi(value) : 0;
}

static inline char
value_char(const char *value)
{
	return value ? value[0] : '\0';
}

static inline bool
value_bool(const char *value)
{
	return value_char(value) == 't';
}

#endif /* STARLOAD_CONNECT_CONNECTION_H */
