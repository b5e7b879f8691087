#include "record/recorder/user/function_watch.h"

#include "record/collectors/misses/miss_finder.h"

struct function_watch {
	struct collector_host host;
	struct folder *folder;
	struct miss_finder *finder;
	bool is_running;
};

static PRINTF_LIKE(4, 5) void miss(struct collector_host *host, pid_t pid, const char *program,
				   const char *format, ...)
{
	AUTO_FREE char *reason = FORMAT_VARARGS(format);
	folder_miss(((struct function_watch *)host)->folder, SOURCE_TRACEPOINTS, pid, program,
		    "--functions cannot see its calls, as %s", reason);
}

struct error *function_watch_open(struct folder *folder, const char *program,
				  struct function_watch **out)
{
	AUTO_FREE struct function_watch *watch = NEW(struct function_watch);
	*watch = (struct function_watch){ .host = { .program = program, .miss = miss },
					  .folder = folder };
	TRY(miss_finder_open(&watch->host, (struct miss_finder_settings){ .helper = "functions" },
			     &watch->finder));
	*out = TAKE(watch);
	return NULL;
}

void function_watch_close(struct function_watch *watch)
{
	miss_finder_close(watch->finder);
	free(watch);
}

void function_watch_start(struct function_watch *watch, pid_t command)
{
	miss_finder_start(watch->finder, command);
	watch->is_running = true;
}

void function_watch_poll(struct function_watch *watch, bool is_last)
{
	if (!watch->is_running)
		return;
	if (is_last)
		miss_finder_stop(watch->finder);
	miss_finder_poll(watch->finder);
	watch->is_running = !is_last;
}
