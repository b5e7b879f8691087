/* Names in the coverage the programs that the helper of `record --functions` did not reach. */
#pragma once

#include "record/recorder/folder.h"

#include <sys/types.h>

struct function_watch;

/** Before the command is forked. `program` is the command's. */
struct error *function_watch_open(struct folder *folder, const char *program,
				  struct function_watch **out);
void function_watch_close(struct function_watch *watch);

/** The command has yet to call exec. */
void function_watch_start(struct function_watch *watch, pid_t command);
void function_watch_poll(struct function_watch *watch, bool is_last);
