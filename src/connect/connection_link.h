/*
 * connection_link.h
 *	  What the connection*.c files share: the libpq end of a connection.
 */
#ifndef STARLOAD_CONNECT_CONNECTION_LINK_H
#define STARLOAD_CONNECT_CONNECTION_LINK_H

#include "libpq-fe.h"

#include "connect/text_query.h"

/* Holds all that libpq allocates, so that one callback can release it. */
typedef struct RemoteLink
{
	PGconn *conn;
	int pid;		  /* of the process at the other end */
	PGresult *result; /* the last one */
	char *message;	  /* the last COPY message */
	char *settings;	  /* the SET LOCAL commands that follow each BEGIN */
	bool has_unchecked_rows; /* see connection_check_snapshot() */
	bool holds_descriptor;
	MemoryContextCallback cleanup;
} RemoteLink;

/* A parameter that decides how values and SQL are written and read. */
typedef struct PinnedSetting
{
	const char *name;
	const char *value;
} PinnedSetting;

/* Unless it is listed, the temporary schema is searched first. */
#define PINNED_SEARCH_PATH "pg_catalog, pg_temp"

/* Ends with a NULL name. */
extern const PinnedSetting pinned_settings[];

/* connection_login.c */
extern void link_open(Connection *connection, const char *server);
extern void link_close(void *link);
extern int link_wait(RemoteLink *link, int events, long timeout);
extern char *link_error_text(const RemoteLink *link);

/* connection_remote.c */
extern void remote_start(Connection *connection);
extern List *remote_query(Connection *connection, const TextQuery *query);

/* connection_local.c */
extern List *local_query(const TextQuery *query);
extern List *local_query_oids(const TextQuery *query);

#endif /* STARLOAD_CONNECT_CONNECTION_LINK_H */
