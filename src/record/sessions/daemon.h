/*
 * The daemon keeps a user's sessions running after the commands that made them have exited. Its one
 * thread polls their recorders, and passes the requests from a Unix socket to control.h.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/**
 * Serve until SIGTERM or SIGINT, and then finish every session.
 *
 * With `in_background`, fork once the socket is ready. This process then returns, as it does if
 * there is a daemon already, and the other one also ends when it has had nothing to do for a
 * second.
 */
struct error *daemon_run(bool in_background);
