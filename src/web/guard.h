/*
 * Access control for the server. A request must carry the server's token, a random secret that is
 * printed at start-up, and must not come from another site's page.
 */
#pragma once

#include "web/request.h"

struct secret {
	char text[33];
};

struct error *secret_generate(struct secret *secret);

/** Compares in constant time. `given` may be NULL. */
bool secret_matches(const struct secret *secret, const char *given);

/** Refuses a name that is not loopback's, which is how DNS rebinding looks, and other origins. */
struct error *guard_check_site(struct request *request, bool is_for_api);
struct error *guard_check_token(struct request *request, const struct secret *token);

/** Whether the other end of the connection is a process of our own user. */
bool guard_is_own_user(const struct request *request);

/** Add the Content-Security-Policy, and the other headers that confine the page. */
void guard_add_headers(struct MHD_Response *response);
