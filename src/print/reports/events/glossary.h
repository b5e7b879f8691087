/*
 * What well-known contexts, events and fields mean. CTF declares types but no meanings, so all that
 * is not here means what its program made it mean. Each function gives NULL for what it does not
 * know.
 */
#pragma once

const char *glossary_context(const char *name);
const char *glossary_event(const char *name);
const char *glossary_field(const char *event, const char *name);
