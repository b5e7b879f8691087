/* libmicrohttpd's functions. Linked in, its GnuTLS would add 2 ms to the start of every command. */
#pragma once

#include "base/late_library.h"

#include <microhttpd.h>

// clang-format off
#define HTTPD_FUNCTIONS(F) \
	F(MHD_start_daemon) F(MHD_stop_daemon) F(MHD_create_response_from_buffer) \
	F(MHD_add_response_header) F(MHD_queue_response) F(MHD_destroy_response) \
	F(MHD_lookup_connection_value) F(MHD_get_connection_info)
// clang-format on

/** Filled in by server_start(). */
extern struct httpd {
	HTTPD_FUNCTIONS(LATE_MEMBER)
} httpd;
