/*
 * text_query.h
 *	  A connection, and the queries that it takes.
 */
#ifndef STARLOAD_CONNECT_TEXT_QUERY_H
#define STARLOAD_CONNECT_TEXT_QUERY_H

#include "nodes/pg_list.h"

typedef struct Connection
{
	struct RemoteLink *remote; /* NULL when no server was given */
	const char *label;		   /* what messages call it; no credentials */
	bool is_foreign_server;	   /* rather than a connection string */
	int version;			   /* as server_version_num */
	bool is_this_database;	   /* local, or a server that leads back here */
	const char *database;	   /* its name */
	List *search_path;		   /* the role's own schemas there, as C strings */
} Connection;

#define MAX_QUERY_ARGUMENTS 3

/* A query with the values of its $1 and so on, as text. */
typedef struct TextQuery
{
	const char *sql;
	int count;
	Oid types[MAX_QUERY_ARGUMENTS]; /* built-in ones */
	const char *values[MAX_QUERY_ARGUMENTS];
	bool keep_plan; /* see kept_plan.h; only a local plan is kept */
} TextQuery;

#endif /* STARLOAD_CONNECT_TEXT_QUERY_H */
