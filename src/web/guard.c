#include "web/guard.h"

#include "base/format/number.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/random.h>

static const char *const headers[][2] = {
	{ "Content-Security-Policy",
	  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
	  "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
	  "require-trusted-types-for 'script'" },
	{ "Cross-Origin-Opener-Policy", "same-origin" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Referrer-Policy", "no-referrer" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Cache-Control", "no-store" },
};

void guard_add_headers(struct MHD_Response *response)
{
	for (size_t i = 0; i < ARRAY_SIZE(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);
}

struct error *secret_generate(struct secret *secret)
{
	uint8_t bytes[sizeof(secret->text) / 2];
	if (getentropy(bytes, sizeof(bytes)) != 0)
		return error_os(errno, "drawing a token");
	*secret = (struct secret){ 0 };
	for (size_t i = 0; i < sizeof(bytes); i++)
		put_hex_byte(secret->text + 2 * i, bytes[i]);
	return NULL;
}

bool secret_matches(const struct secret *secret, const char *given)
{
	if (!given || strlen(given) != sizeof(secret->text) - 1)
		return false;
	volatile int difference = 0;
	for (size_t i = 0; given[i]; i++)
		difference |= given[i] ^ secret->text[i];
	return !difference;
}

static const char *header(const struct request *request, const char *name)
{
	return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

/* NULL if the text is, or if it begins otherwise in any letter case. */
static const char *after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return text && strncasecmp(text, prefix, length) == 0 ? text + length : NULL;
}

static bool is_loopback(const char *host)
{
	const char *port = after_prefix(host, "127.0.0.1")
				   ?: after_prefix(host, "localhost") ?: after_prefix(host, "[::1]");
	return port && (!*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]));
}

struct error *guard_check_site(struct request *request, bool is_for_api)
{
	const char *host = header(request, "Host"), *origin = header(request, "Origin");
	const char *site = is_for_api ? header(request, "Sec-Fetch-Site") : NULL;
	if (!is_loopback(host))
		return request_refuse(request, MHD_HTTP_FORBIDDEN,
				      "this server answers only to 127.0.0.1, localhost and [::1]");
	if ((origin && strcasecmp(after_prefix(origin, "http://") ?: "", host) != 0) ||
	    (site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0))
		return request_refuse(request, MHD_HTTP_FORBIDDEN,
				      "requests from other sites are refused");
	return NULL;
}

struct error *guard_check_token(struct request *request, const struct secret *token)
{
	if (secret_matches(token, after_prefix(header(request, "Authorization"), "Bearer ")) ||
	    secret_matches(token, request_text(request, "token")))
		return NULL;
	return request_refuse(
		request, MHD_HTTP_UNAUTHORIZED,
		"the token is missing or wrong: use the address that tracelight printed");
}

/* TCP carries no credentials, but the kernel lists the owner of the socket at the other end. */
bool guard_is_own_user(const struct request *request)
{
	struct sockaddr_in ours = { 0 }, theirs = { 0 };
	int fd = request_socket(request);
	if (getsockname(fd, &ours, &(socklen_t){ sizeof(ours) }) != 0 ||
	    getpeername(fd, &theirs, &(socklen_t){ sizeof(theirs) }) != 0)
		return false;
	const char *established =
		arena_printf(request->arena, ": %08X:%04X %08X:%04X 01 ", theirs.sin_addr.s_addr,
			     ntohs(theirs.sin_port), ours.sin_addr.s_addr, ntohs(ours.sin_port));
	AUTO(fclose) FILE *table = fopen("/proc/net/tcp", "re");
	for (char line[256], owner[16]; table && fgets(line, sizeof(line), table);) {
		const char *rest = strstr(line, established);
		if (rest && sscanf(rest + strlen(established), "%*s %*s %*s %15s", owner) == 1)
			return strtoul(owner, NULL, 10) == geteuid();
	}
	return false;
}
