#include "analysis/fleet/clickhouse.h"

#include "analysis/fleet/server_error.h"
#include "analysis/fleet/tab_separated.h"

#include <curl/curl.h>

#define CONNECT_TIMEOUT_S 10L
#define STALLED_INSERT_S 300L
#define BODY_BYTES (1U << 20)
#define FOREIGN_BYTES 1000
#define TURN_WAIT_US 100000
#define TURN_TRIES 600

struct clickhouse {
	CURL *curl;
	CURLU *parts;
	char *url;
	int code;
	bool lacks_async_inserts;
	char curl_error[CURL_ERROR_SIZE];
};

struct exchange {
	struct clickhouse *server;
	const struct clickhouse_request *request;
	struct tab_separated answer;
	struct text body; /* unless it is an answer for a receiver */
	bool has_enough;
	size_t piece, piece_offset; /* how far the rows have been sent */
};

static bool has_part(CURLU *parts, CURLUPart which)
{
	char *part = NULL;
	bool is_there = curl_url_get(parts, which, &part, 0) == CURLUE_OK;
	curl_free(part);
	return is_there;
}

static size_t on_bytes(char *bytes, size_t one, size_t size, void *context)
{
	struct exchange *exchange = context;
	long status = 0;
	curl_easy_getinfo(exchange->server->curl, CURLINFO_RESPONSE_CODE, &status);
	size *= one;
	if (status != 200 || !exchange->answer.receiver) {
		text_append(&exchange->body, bytes, MIN(size, BODY_BYTES - exchange->body.length));
		return size;
	}
	exchange->has_enough = !tab_separated_feed(&exchange->answer, bytes, size);
	return exchange->has_enough ? 0 : size;
}

static size_t give_rows(char *out, size_t one, size_t room, void *context)
{
	struct exchange *exchange = context;
	const struct clickhouse_request *request = exchange->request;
	if (exchange->piece > request->more_pieces)
		return 0;
	const struct text *piece = &request->rows[exchange->piece];
	size_t size = MIN(one * room, piece->length - exchange->piece_offset);
	memcpy(out, piece->bytes + exchange->piece_offset, size);
	exchange->piece_offset = (exchange->piece_offset + size) % piece->length;
	exchange->piece += !exchange->piece_offset;
	return size;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
		       curl_off_t sent)
{
	(void)to_get, (void)got, (void)to_send, (void)sent;
	const struct clickhouse_request *request = ((struct exchange *)context)->request;
	return request->proceed && !request->proceed();
}

static void set_options(struct clickhouse *server)
{
	CURL *curl = server->curl;
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, server->curl_error);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "tracelight/" TRACELIGHT_VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_S);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 1L << 20);
	curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_rows);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_bytes);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	if (getenv("SSL_CERT_FILE"))
		curl_easy_setopt(curl, CURLOPT_CAINFO, getenv("SSL_CERT_FILE"));
	const char *user = getenv("CLICKHOUSE_USER"), *password = getenv("CLICKHOUSE_PASSWORD");
	if (user || password) {
		curl_easy_setopt(curl, CURLOPT_USERNAME, user ?: "default");
		curl_easy_setopt(curl, CURLOPT_PASSWORD, password ?: "");
	} else {
		curl_easy_setopt(curl, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
		curl_easy_setopt(curl, CURLOPT_NETRC_FILE, getenv("NETRC"));
	}
}

/* `text` replaces one part of `parts`, which this takes over. */
static struct error *open_with(CURLU *parts, CURLUPart which, const char *text,
			       struct clickhouse **out)
{
	AUTO(clickhouse_close) struct clickhouse *server = NEW(struct clickhouse);
	server->parts = parts;
	server->curl = curl_easy_init();
	if (!server->curl || !parts)
		return error_new(ERROR_FAILED, "libcurl could not start");
	bool is_url = curl_url_set(parts, which, text, 0) == CURLUE_OK &&
		      curl_url_get(parts, CURLUPART_URL, &server->url, 0) == CURLUE_OK &&
		      starts_with(server->url, "http");
	// Neither error repeats the URL, which may hold a password.
	if (!is_url || has_part(parts, CURLUPART_QUERY) || has_part(parts, CURLUPART_FRAGMENT))
		return error_new(ERROR_USAGE,
				 "ClickHouse's URL is like http://HOST:8123 or https://HOST:8443");
	if (has_part(parts, CURLUPART_USER))
		return error_new(
			ERROR_USAGE,
			"every user of this machine can read a command line, so put the account in "
			"CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or in ~/.netrc, and not in the URL");
	set_options(server);
	*out = TAKE(server);
	return NULL;
}

struct error *clickhouse_open(const char *url, struct clickhouse **out)
{
	return open_with(curl_url(), CURLUPART_URL, url, out);
}

struct error *clickhouse_open_again(const struct clickhouse *server, struct clickhouse **out)
{
	TRY(clickhouse_open(server->url, out));
	(*out)->lacks_async_inserts = server->lacks_async_inserts;
	return NULL;
}

struct error *clickhouse_open_peer(const struct clickhouse *server, const char *host,
				   struct clickhouse **out)
{
	AUTO_FREE char *written = xasprintf(strchr(host, ':') ? "[%s]" : "%s", host);
	return open_with(curl_url_dup(server->parts), CURLUPART_HOST, written, out);
}

void clickhouse_close(struct clickhouse *server)
{
	curl_easy_cleanup(server->curl);
	curl_url_cleanup(server->parts);
	curl_free(server->url);
	free(server);
}

const char *clickhouse_url(const struct clickhouse *server)
{
	return server->url;
}

int clickhouse_code(const struct clickhouse *server)
{
	return server->code;
}

static void add_parameter(struct text *url, CURL *curl, const char *name, const char *value)
{
	char *escaped = curl_easy_escape(curl, value, 0);
	text_printf(url, "&%s=%s", name, escaped);
	curl_free(escaped);
}

static struct error *explain_server_error(struct clickhouse *server, long status, const char *text)
{
	AUTO_TEXT struct text message = { 0 };
	if (status == 200)
		text_printf(&message, "%s failed as it answered: ", server->url);
	else
		text_printf(&message, "%s answered with status %ld: ", server->url, status);
	const char *report = server_error_find(text, &server->code);
	if (report)
		server_error_explain(&message, report);
	else // a proxy may send a whole page
		text_append(&message, text, MIN(strcspn(text, "\r\n"), FOREIGN_BYTES));
	bool is_about_account = status == 401 || status == 403 || server->code == 516 ||
				(server->code >= 192 && server->code <= 195);
	return error_new(
		ERROR_FAILED, "%s%s", message.bytes,
		is_about_account
			? "\nThe account comes from CLICKHOUSE_USER and CLICKHOUSE_PASSWORD, or ~/.netrc."
			: "");
}

static struct error *send_once(struct clickhouse *server, const struct clickhouse_request *request)
{
	// Without wait_end_of_query, most failures would come after the status 200.
	AUTO_TEXT struct text url = { 0 }, sql = { 0 };
	text_printf(&url, "%s?wait_end_of_query=1%s", server->url, request->settings ?: "");
	// An account's profile may have an insert acknowledged before its rows are stored.
	if (request->rows && !server->lacks_async_inserts)
		text_printf(&url, "&wait_for_async_insert=1");
	if (request->id)
		add_parameter(&url, server->curl, "query_id", request->id);
	if (request->rows)
		add_parameter(&url, server->curl, "query", request->sql);
	else
		text_printf(&sql, "%s%s", request->sql,
			    request->receiver ? "\nFORMAT TabSeparatedWithNamesAndTypes" : "");

	size_t body_bytes = sql.length;
	for (size_t i = 0; request->rows && i <= request->more_pieces; i++)
		body_bytes += request->rows[i].length;
	struct exchange exchange = { server, request, .answer.receiver = request->receiver };
	CURL *curl = server->curl;
	curl_easy_setopt(curl, CURLOPT_URL, url.bytes);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDS, sql.bytes); // without it, give_rows() is asked
	curl_easy_setopt(curl, CURLOPT_READDATA, &exchange);
	curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body_bytes);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, request->rows ? 1L : 0L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, STALLED_INSERT_S);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &exchange);
	// On a connection that was in use, libcurl sends a request again if no answer comes.
	curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, request->rows ? 1L : 0L);
	server->code = 0;
	CURLcode result = curl_easy_perform(curl);

	long status = 0;
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	bool is_whole = tab_separated_finish(&exchange.answer);
	AUTO_TEXT struct text said = exchange.body, rest = exchange.answer.rest;
	const char *text = said.bytes ?: rest.bytes ?: "";
	if (result == CURLE_ABORTED_BY_CALLBACK)
		return error_new(ERROR_FAILED, "the query was stopped");
	if (status > 200 || server_error_find(text, NULL))
		return explain_server_error(server, status, text);
	if (result && !exchange.has_enough)
		return error_new(ERROR_FAILED, "no answer from %s: %s", server->url,
				 *server->curl_error ? server->curl_error
						     : curl_easy_strerror(result));
	if (!is_whole || (request->rows && said.length))
		return error_new(ERROR_FAILED, "%s does not answer as ClickHouse does",
				 server->url);
	return NULL;
}

struct error *clickhouse_send(struct clickhouse *server, const struct clickhouse_request *request)
{
	for (int tries = 1;; tries++) {
		struct error *err = send_once(server, request);
		// A server that is older than that setting refuses it before it reads a row.
		if (server->code == CLICKHOUSE_UNKNOWN_SETTING && request->rows &&
		    !server->lacks_async_inserts)
			server->lacks_async_inserts = true;
		else if (server->code == CLICKHOUSE_QUERY_ID_IN_USE && tries < TURN_TRIES)
			usleep(TURN_WAIT_US);
		else
			return err;
		error_free(err);
	}
}

struct error *clickhouse_execute(struct clickhouse *server, const char *format, ...)
{
	AUTO_FREE char *sql = FORMAT_VARARGS(format);
	return clickhouse_send(server, &(struct clickhouse_request){ .sql = sql });
}

struct row_taker {
	struct receiver receiver;
	size_t column_count;
	bool has_those_columns;
	void (*take)(void *context, const struct cell *row);
	void *context;
};

static void begin_rows(struct receiver *receiver, const char *const *names, size_t count)
{
	(void)names;
	struct row_taker *taker = (struct row_taker *)receiver;
	taker->has_those_columns = count == taker->column_count;
}

static bool take_row(struct receiver *receiver, const struct cell *row)
{
	struct row_taker *taker = (struct row_taker *)receiver;
	if (taker->has_those_columns)
		taker->take(taker->context, row);
	return taker->has_those_columns;
}

static void end_rows(struct receiver *receiver)
{
	(void)receiver;
}

struct error *clickhouse_select(struct clickhouse *server, const char *sql, const char *id,
				size_t column_count,
				void (*take)(void *context, const struct cell *row), void *context)
{
	struct row_taker taker = {
		{ begin_rows, take_row, end_rows }, column_count, false, take, context
	};
	TRY(clickhouse_send(server, &(struct clickhouse_request){
					    .sql = sql, .receiver = &taker.receiver, .id = id }));
	return taker.has_those_columns
		       ? NULL
		       : error_new(ERROR_FAILED, "%s does not answer as ClickHouse does",
				   server->url);
}

static void count_row(void *count, const struct cell *row)
{
	(void)row;
	++*(size_t *)count;
}

struct error *clickhouse_count_rows(struct clickhouse *server, const char *sql, size_t *count)
{
	return clickhouse_select(server, sql, NULL, 1, count_row, count);
}

void clickhouse_quote(struct text *sql, const char *string)
{
	text_append(sql, "'", 1);
	for (; *string; string++) {
		if (*string == '\'' || *string == '\\')
			text_append(sql, "\\", 1);
		text_append(sql, string, 1);
	}
	text_append(sql, "'", 1);
}
