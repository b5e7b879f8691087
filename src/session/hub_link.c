#include "session/hub_link.h"

#include "ring/tick_map.h"

#include <errno.h>
#include <string.h>

static struct error *choose_clock(enum hub_clock *clock)
{
	const char *asked = getenv("TRACELIGHT_CLOCK");
	if (asked && *asked && strcasecmp(asked, "monotonic") != 0)
		return error_new(ERROR_USAGE,
				 "TRACELIGHT_CLOCK is '%s', and can only be 'monotonic'", asked);
	*clock = !(asked && *asked) && tsc_is_usable() ? HUB_CLOCK_TSC : HUB_CLOCK_MONOTONIC;
	return NULL;
}

static struct error *export_hub(const struct session_config *session, const char *name)
{
	static const char *const ignored[] = { "LTTNG_UST_CLOCK_PLUGIN",
					       "LTTNG_UST_GETCPU_PLUGIN" };
	for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
		if (getenv(ignored[i]))
			session->notify("%s is not supported, and has no effect", ignored[i]);

	const char *outer = getenv(HUB_VARIABLE) ?: "";
	int depth = 1 + (*outer != '\0');
	for (const char *at = outer; (at = strchr(at, ':')); at++)
		depth++;
	if (depth > HUBS_PER_PROCESS)
		return error_new(ERROR_FAILED, "recordings can be nested at most %d deep",
				 HUBS_PER_PROCESS);
	AUTO_FREE char *names = xasprintf("%s%s%s", name, *outer ? ":" : "", outer);
	return setenv(HUB_VARIABLE, names, true) < 0 ? error_os(errno, "setting " HUB_VARIABLE)
						     : NULL;
}

struct error *hub_set_fill(struct hub_set *hubs, const struct session_config *session)
{
	if (hubs->links.count)
		return NULL;
	if (session->scope != SCOPE_CHILDREN)
		return error_new(ERROR_USAGE, "only the tracepoints of a command can be recorded");
	enum hub_clock clock = HUB_CLOCK_MONOTONIC;
	struct hub_files *files;
	TRY(choose_clock(&clock));
	TRY(hub_files_create(clock, &files));
	vector_push(&hubs->links, NEW(struct hub_link));
	*hubs->links.items[0] = (struct hub_link){ files, geteuid() };
	return export_hub(session, files->name);
}

void hub_set_fini(struct hub_set *hubs)
{
	vector_foreach(link, &hubs->links) {
		hub_files_close((*link)->files);
		free(*link);
	}
	vector_fini(&hubs->links);
}

bool hub_set_has_news(struct hub_set *hubs)
{
	(void)hubs;
	return false;
}

void hub_set_arm_doorbell(struct hub_set *hubs)
{
	if (hubs->links.count)
		__atomic_store_n(&hubs->links.items[0]->files->hub->doorbell, 1, __ATOMIC_SEQ_CST);
}

void hub_set_wait(struct hub_set *hubs, uint64_t wait_ns)
{
	futex_wait(hubs->links.count ? &hubs->links.items[0]->files->hub->doorbell
				     : &(uint32_t){ 1 },
		   1, wait_ns);
}
