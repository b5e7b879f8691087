/*
 * The payload of the event that began a call or a span, as the store keeps it. Finding the event
 * again would mean decoding its packet from the start, which is too slow for a query on `fields`.
 */
#pragma once

#include "analysis/model/kept_event.h"
#include "base/text.h"

/** Append the payload, after the number by which the caller knows its class. */
void payload_pack(struct text *out, uint32_t class_number, const struct kept_event *event);

/** Read that number, and move past it. A word must be readable after any payload. */
uint32_t payload_class_number(const char **at);

/** Read the rest. */
void payload_unpack(const char *at, const struct ctf_event_class *class, struct kept_event *out);
