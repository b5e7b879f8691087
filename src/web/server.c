#include "web/server.h"

#include "base/os/paths.h"
#include "web/guard.h"
#include "web/page_files.h"
#include "web/routes.h"

#include <errno.h>
#include <malloc.h>
#include <netinet/in.h>

#define API_PREFIX "/api/v1/"
#define TOKEN_MARK "{{token}}"
#define BODY_LIMIT_MIB 4
#define CONNECTION_LIMIT 128
#define IDLE_LIMIT_S 120
#define KEPT_FREE_BYTES (2 << 20)
/* For the request line and headers: a flame graph can name thousands of lanes. */
#define HEAD_LIMIT_BYTES (256 << 10)

struct server {
	struct MHD_Daemon *daemon;
	struct secret token, launch_ticket;
	server_notify_fn *notify;
	char *url, *launch_url;
	struct workspace workspace;
};

/* What is kept between the calls that bring one request in. */
struct upload {
	struct text body;
	bool is_too_large;
};

struct answer {
	unsigned status;
	const char *content_type;
	const char *location; /* may be NULL */
	struct text body;
};

static enum MHD_Result send_answer(struct MHD_Connection *connection, struct answer *answer)
{
	struct MHD_Response *response = MHD_create_response_from_buffer(
		answer->body.length, TAKE(answer->body.bytes), MHD_RESPMEM_MUST_FREE);
	if (!response)
		return MHD_NO;
	guard_add_headers(response);
	MHD_add_response_header(response, "Content-Type", answer->content_type);
	if (answer->location)
		MHD_add_response_header(response, "Location", answer->location);
	enum MHD_Result result = MHD_queue_response(connection, answer->status, response);
	MHD_destroy_response(response);
	return result;
}

static bool is_api(const char *path)
{
	return starts_with(path, API_PREFIX);
}

static void put_error_as_json(const struct error *err, struct answer *answer)
{
	AUTO_SINK struct sink sink = sink_into(&answer->body);
	struct json_writer json = { .sink = &sink };
	json_begin_object(&json, NULL);
	json_put_string(&json, "error", err->message);
	json_end_object(&json);
	sink_flush(&sink);
}

/* The API reports a failure as JSON. Elsewhere a person reads it, so it is plain text. */
static void answer_failure(const struct request *request, const char *path, struct error *err,
			   struct answer *answer)
{
	text_fini(&answer->body);
	err->message = with_path_aliases(err->message);
	if (is_api(path)) {
		put_error_as_json(err, answer);
	} else {
		text_printf(&answer->body, "Tracelight: %s\n", err->message);
		answer->content_type = "text/plain; charset=utf-8";
	}
	answer->status = request->status
				 ?: err->kind == ERROR_USAGE ? MHD_HTTP_BAD_REQUEST
							     : MHD_HTTP_UNPROCESSABLE_CONTENT;
	error_free(err);
}

static struct error *answer_api(struct request *request, const char *method, const char *path,
				struct answer *answer)
{
	AUTO_SINK struct sink sink = sink_into(&answer->body);
	struct json_writer json = { .sink = &sink };
	request->json = &json;
	json_begin_object(&json, NULL);
	struct error *err = routes_dispatch(request, method, path);
	json_end_object(&json);
	sink_flush(&sink);
	request->json = NULL;
	return err;
}

static struct error *answer_page(const struct server *server, struct request *request,
				 const char *method, const char *path, struct answer *answer)
{
	bool is_index = strcmp(path, "/") == 0 || strcmp(path, "/index.html") == 0;
	const struct page_file *file = NULL;
	for (size_t i = 0; i < page_file_count && *path == '/'; i++)
		if (strcmp(page_files[i].name, is_index ? "index.html" : path + 1) == 0)
			file = &page_files[i];
	if (!file)
		return request_refuse(request, MHD_HTTP_NOT_FOUND, "there is no such file");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return request_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED,
				      "a file takes only GET");

	const unsigned char *rest = file->data, *end = rest + file->size, *mark;
	while (is_index && (mark = memmem(rest, end - rest, TOKEN_MARK, strlen(TOKEN_MARK)))) {
		text_append(&answer->body, rest, mark - rest);
		text_printf(&answer->body, "%s", server->token.text);
		rest = mark + strlen(TOKEN_MARK);
	}
	text_append(&answer->body, rest, end - rest);
	answer->content_type = file->content_type;
	return NULL;
}

/* A client without the token is refused at the headers, before any body is taken in. */
static struct error *admit(const struct server *server, struct request *request, const char *path,
			   struct answer *answer)
{
	TRY(guard_check_site(request, is_api(path)));
	if (!secret_matches(&server->launch_ticket, request_text(request, "launch")) ||
	    !guard_is_own_user(request))
		return guard_check_token(request, &server->token);
	answer->status = MHD_HTTP_SEE_OTHER;
	answer->location = server->url;
	return NULL;
}

static struct error *serve(const struct server *server, struct request *request,
			   const struct upload *upload, const char *method, const char *path,
			   struct answer *answer)
{
	request->body = &upload->body;
	if (upload->is_too_large)
		return request_refuse(request, MHD_HTTP_CONTENT_TOO_LARGE,
				      "a request can be at most %d MiB", BODY_LIMIT_MIB);
	if (is_api(path))
		return answer_api(request, method, path + strlen(API_PREFIX), answer);
	return answer_page(server, request, method, path, answer);
}

/* Called for the headers, then for each part of the body, then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
				  const char *path, const char *method, const char *version,
				  const char *part, size_t *part_size, void **state)
{
	(void)version;
	struct server *server = context;
	struct upload *upload = *state;
	if (*part_size) {
		upload->is_too_large |= upload->body.length + *part_size > BODY_LIMIT_MIB << 20;
		if (!upload->is_too_large)
			text_append(&upload->body, part, *part_size);
		*part_size = 0;
		return MHD_YES;
	}

	AUTO(arena_free) struct arena *arena = arena_new();
	struct request request = { .workspace = &server->workspace,
				   .connection = connection,
				   .arena = arena };
	struct answer answer = { .status = MHD_HTTP_OK, .content_type = "application/json" };
	struct error *err = upload ? serve(server, &request, upload, method, path, &answer)
				   : admit(server, &request, path, &answer);
	if (err) {
		answer_failure(&request, path, err, &answer);
	} else if (!upload && !answer.location) {
		*state = NEW(struct upload);
		return MHD_YES;
	}
	return send_answer(connection, &answer);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
			 enum MHD_RequestTerminationCode why)
{
	(void)context, (void)connection, (void)why;
	AUTO_FREE struct upload *upload = TAKE(*state);
	if (upload)
		text_fini(&upload->body);
}

static struct error *listen_on_loopback(uint16_t *port, int *listener)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(*port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(fd, &address, sizeof(address)) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, &address, &(socklen_t){ sizeof(address) }) != 0)
		return error_os(errno, "listening on 127.0.0.1:%u", *port);
	*port = ntohs(address.sin_port);
	*listener = TAKE_FD(fd);
	return NULL;
}

struct error *server_start(uint16_t port, server_notify_fn *notify, struct server **out)
{
	AUTO(server_stop) struct server *server = NEW(struct server);
	server->notify = notify;
	// Otherwise one large answer raises both limits, and each thread then keeps up to 64 MiB.
	mallopt(M_MMAP_THRESHOLD, KEPT_FREE_BYTES);
	mallopt(M_TRIM_THRESHOLD, KEPT_FREE_BYTES);
	TRY(secret_generate(&server->token));
	TRY(secret_generate(&server->launch_ticket));
	TRY(questions_open(&server->workspace.questions));
	int listener = -1;
	TRY(listen_on_loopback(&port, &listener));
	server->url = xasprintf("http://127.0.0.1:%u/?token=%s", port, server->token.text);
	server->launch_url =
		xasprintf("http://127.0.0.1:%u/?launch=%s", port, server->launch_ticket.text);
	const struct MHD_OptionItem options[] = {
		{ MHD_OPTION_LISTEN_SOCKET, listener, NULL },
		{ MHD_OPTION_CONNECTION_LIMIT, CONNECTION_LIMIT, NULL },
		{ MHD_OPTION_CONNECTION_TIMEOUT, IDLE_LIMIT_S, NULL },
		{ MHD_OPTION_CONNECTION_MEMORY_LIMIT, HEAD_LIMIT_BYTES, NULL },
		{ MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_completed, NULL },
		{ MHD_OPTION_END, 0, NULL },
	};
	server->daemon = MHD_start_daemon(
		MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL,
		on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
	if (!server->daemon)
		return error_os(errno, "starting the server");
	*out = TAKE(server);
	return NULL;
}

void server_stop(struct server *server)
{
	// First, since the daemon waits for requests that wait for a host.
	questions_close(&server->workspace.questions);
	connections_end(&server->workspace.connections);
	if (server->daemon)
		MHD_stop_daemon(server->daemon);
	AUTO_FREE char *kept = workspace_end_run(&server->workspace);
	if (kept)
		server->notify("the last experiment's trace is in %s", kept);
	open_traces_fini(&server->workspace.traces);
	questions_fini(&server->workspace.questions);
	vector_fini(&server->workspace.with_tickets);
	free(server->url);
	free(server->launch_url);
	free(server);
}

const char *server_url(const struct server *server)
{
	return server->url;
}

const char *server_launch_url(const struct server *server)
{
	return server->launch_url;
}

struct open_traces *server_traces(struct server *server)
{
	return &server->workspace.traces;
}
