/*
 * A fleet is many traces that are loaded into ClickHouse, to be queried together. This is the
 * client for one ClickHouse server, over HTTP or HTTPS. Use it from one thread at a time.
 *
 * The account is CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or else the host's entry in $NETRC or
 * ~/.netrc. SSL_CERT_FILE names the authorities to trust in place of the system's.
 */
#pragma once

#include "analysis/sql/results.h"

#define FLEET_DATABASE "tracelight"

/** The server's codes for the failures that callers tell apart. */
enum clickhouse_code {
	CLICKHOUSE_NO_TABLE = 60,
	CLICKHOUSE_NO_DATABASE = 81,
	CLICKHOUSE_UNKNOWN_SETTING = 115,
	CLICKHOUSE_QUERY_ID_IN_USE = 216,
};

struct clickhouse;

/** It does not connect yet. A bad URL is ERROR_USAGE. */
struct error *clickhouse_open(const char *url, struct clickhouse **out);

/** Open another connection to the same server, for another thread. */
struct error *clickhouse_open_again(const struct clickhouse *server, struct clickhouse **out);

/** Open another host, with this server's scheme and port. */
struct error *clickhouse_open_peer(const struct clickhouse *server, const char *host,
				   struct clickhouse **out);
void clickhouse_close(struct clickhouse *server);
DEFINE_AUTO(clickhouse_close, struct clickhouse *)

const char *clickhouse_url(const struct clickhouse *server);

/** The server's error code for the last request, or 0 if it gave none. */
int clickhouse_code(const struct clickhouse *server);

struct clickhouse_request {
	const char *sql;
	const struct text *rows;   /* for an INSERT, in the format that it names; or NULL */
	size_t more_pieces;	   /* how many texts after that one continue it; none is empty */
	struct receiver *receiver; /* of a SELECT; or NULL. Its text cells end with a NUL. */
	const char *settings;	   /* as "&name=value"; or NULL */
	/* The server runs one request with an id at a time, and this waits for its turn. */
	const char *id;
	bool (*proceed)(void); /* false cancels it; may be NULL */
};

struct error *clickhouse_send(struct clickhouse *server, const struct clickhouse_request *request);

/** Run a statement that has no result. */
struct error *clickhouse_execute(struct clickhouse *server, const char *format, ...)
	PRINTF_LIKE(2, 3);

/** A SELECT of `column_count` columns. `id` is as in a request. */
struct error *clickhouse_select(struct clickhouse *server, const char *sql, const char *id,
				size_t column_count,
				void (*take)(void *context, const struct cell *row), void *context);

/** Add the number of rows of a SELECT of one column to *count. */
struct error *clickhouse_count_rows(struct clickhouse *server, const char *sql, size_t *count);

/** Append a string as an SQL literal, with its quotes. */
void clickhouse_quote(struct text *sql, const char *string);

/* What a cell holds; or 0 or "" if it is null, or is not what was asked for. */
static inline int64_t cell_integer(struct cell cell)
{
	return cell.type == CELL_INTEGER ? cell.integer : 0;
}

static inline const char *cell_string(struct cell cell)
{
	return cell.type == CELL_TEXT ? cell.text : "";
}
