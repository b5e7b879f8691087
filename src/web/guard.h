/* Who may talk to the server: whoever has its token, unless another site's page is asking. */
#pragma once

#include "web/request.h"

struct secret {
	char text[33];
};

struct error *secret_draw(struct secret *secret);

/** In a time that does not tell how much of it is right. `given` may be NULL. */
bool secret_matches(const struct secret *secret, const char *given);

/** Refuses a name that is not loopback's, which is how DNS rebinding looks, and other origins. */
struct error *guard_check_site(struct request *request, bool is_for_api);
struct error *guard_check_token(struct request *request, const struct secret *token);

/** Whether the other end of the connection is a process of our own user. */
bool guard_is_own_user(const struct request *request);

/** The content policy and its kin. */
void guard_add_headers(struct MHD_Response *response);
