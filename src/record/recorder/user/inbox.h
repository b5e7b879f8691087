/*
 * An inbox is a channel that goes into no trace. It carries messages from a preloaded helper to its
 * collector, as hits of one tracepoint whose one field is a sequence of bytes. Writers wait for
 * room.
 */
#pragma once

#include "record/recorder/config.h"
#include "record/recorder/user/hub_link.h"

struct inbox;

struct error *inbox_open(const struct session_config *session, struct hub_link *hub,
			 const char *event_name, struct inbox **out);
void inbox_close(struct inbox *inbox);

/** A message is a private copy, aligned for any type, and valid during the call. */
typedef void inbox_reader(void *context, const void *message, size_t size);

/** Read what has come. False if any message, now or earlier, was lost or spoilt. */
bool inbox_read(struct inbox *inbox, inbox_reader *receive, void *context);
