/* The browser's page and its API, served on loopback by threads of their own. */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct server;

typedef void server_notify_fn(const char *format, ...) PRINTF_LIKE(1, 2);

/** With port 0, any that is free. */
struct error *server_start(uint16_t port, server_notify_fn *notify, struct server **out);

/** Ends an experiment that is running, and tells where its trace stays. */
void server_stop(struct server *server);
DEFINE_AUTO(server_stop, struct server *)

/** It has the token, so it is for the user's eyes alone. */
const char *server_url(const struct server *server);

/** Redirects to server_url() for our own user only, so it is safe on a command line. */
const char *server_launch_url(const struct server *server);

/** The traces that it has open. */
struct open_traces *server_traces(struct server *server);
