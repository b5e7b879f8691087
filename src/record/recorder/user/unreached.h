/*
 * Finding the programs below `record` that have tracepoints but could not reach its hub, so that
 * the coverage can name them. Such a program cannot say so, but its mappings do: the library maps
 * the channels of every recorder that it finds, and then its home's hub or a marker.
 */
#pragma once

#include "record/recorder/folder.h"
#include "record/recorder/user/hub_link.h"

#define OTHER_RELEASE_REASON \
	"it has the library of another release of Tracelight; link it again if it is static, or else restart it"

struct unreached_watch;

/** Watch a command that has yet to call exec, and all its descendants. */
struct unreached_watch *unreached_watch_open(struct folder *folder, const struct hub_link *hub,
					     pid_t command);
void unreached_watch_close(struct unreached_watch *watch);

/** Call this in each of the recorder's polls. */
void unreached_watch_poll(struct unreached_watch *watch);
