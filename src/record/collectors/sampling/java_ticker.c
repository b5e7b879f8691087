/*
 * The java-ticker instrument. It has each JVM that the command starts load our agent
 * (inprocess/preload/java/), which takes the samples.
 */
#include "record/collectors/installed.h"
#include "record/collectors/sampling/sample_reader.h"

#include <string.h>

#define AGENT "java.so"

/* Each sample stops its thread at a safepoint, so there are fewer than of native code. */
#define PERIODS_PER_TICK 10

struct ticker {
	struct collector_host *host;
	struct sample_reader *buffer;
};

static struct error *find_agent(char **path)
{
	TRY(installed_path(INSTALLED_HELPERS, AGENT, path));
	if (strpbrk(*path, "=\""))
		return error_new(ERROR_FAILED, "Java cannot load %s: its path has = or \"", *path);
	return NULL;
}

static struct error *check(void)
{
	AUTO_FREE char *agent = NULL;
	return find_agent(&agent);
}

static struct error *open_ticker(struct collector_host *host, void **state)
{
	if (host->pid || host->is_whole_system)
		return error_new(
			ERROR_USAGE,
			"%s cannot attach to a running JVM, since its agent is loaded at the "
			"start: give a command to run",
			host->instrument->id);
	AUTO_FREE char *agent = NULL;
	TRY(find_agent(&agent));
	AUTO_FREE struct ticker *ticker = NEW(struct ticker);
	ticker->host = host;
	TRY(sample_reader_open(host, SAMPLES_OF_JAVA, host->sampling.period_ns * PERIODS_PER_TICK,
			       &ticker->buffer));
	const char *others = getenv("JAVA_TOOL_OPTIONS");
	AUTO_FREE char *options =
		xasprintf("-agentpath:\"%s\"%s%s", agent, others ? " " : "", others ?: "");
	setenv("JAVA_TOOL_OPTIONS", options, true);
	*state = TAKE(ticker);
	return NULL;
}

static struct error *start(void *state, pid_t command)
{
	sample_reader_start(((struct ticker *)state)->buffer, command);
	return NULL;
}

static void poll_ticker(void *state)
{
	sample_reader_poll(((struct ticker *)state)->buffer);
}

static void stop(void *state)
{
	struct ticker *ticker = state;
	if (!sample_reader_stop(ticker->buffer))
		ticker->host->warn(
			ticker->host,
			"java-ticker saw nothing: no JVM started with its JAVA_TOOL_OPTIONS");
}

static void close_ticker(void *state)
{
	AUTO_FREE struct ticker *ticker = state;
	sample_reader_close(ticker->buffer);
}

const struct collector java_ticker_collector = {
	.name = "java-ticker",
	.bias = "the JVM gives a stack only at a safepoint, so the time of a counted loop or an "
		"inlined method can go to its caller",
	.check = check,
	.collection = &(const struct collection_operations){ .open = open_ticker,
							     .start = start,
							     .poll = poll_ticker,
							     .stop = stop,
							     .close = close_ticker },
};
