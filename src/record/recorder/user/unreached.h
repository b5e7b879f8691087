/*
 * A stray is a program below `record` that has tracepoints, but could not reach the recorder's hub.
 * It cannot say so, but its mappings do: the library maps the channels of every recorder that it
 * finds, and then its home's hub or a marker. Strays are named in the coverage.
 */
#pragma once

#include "record/recorder/folder.h"
#include "record/recorder/user/hub_link.h"

#define OTHER_RELEASE_REASON \
	"it has the library of another release of Tracelight; link it again if it is static, or else restart it"

struct strays;

/** Watch a command that has yet to call exec, and all its descendants. */
struct strays *strays_watch(struct folder *folder, const struct hub_link *hub, pid_t command);
void strays_free(struct strays *strays);

/** In each of the recorder's polls. */
void strays_poll(struct strays *strays);
