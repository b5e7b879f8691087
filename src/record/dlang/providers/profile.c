/* profile-N fires on every CPU, and tick-N once. Either is made when it is named. */
#include "record/dlang/providers/provider.h"

#include <string.h>

#define SHORTEST_INTERVAL_NS (200 * NS_PER_US)

/* The ones that a pattern finds. */
static const char *const usual[] = {
	"profile-97",	"profile-199",	"profile-499", "profile-997", "profile-1999",
	"profile-4001", "profile-4999", "tick-1",      "tick-10",     "tick-100",
	"tick-500",	"tick-1000",	"tick-5000",
};

static struct error *offer_timer(struct search *search, const char *name)
{
	bool is_tick = starts_with(name, "tick-");
	uint64_t interval_ns;
	if ((!is_tick && !starts_with(name, "profile-")) ||
	    !parse_rate(strchr(name, '-') + 1, &interval_ns) ||
	    !search_wants(search, "profile", "", "", name))
		return NULL;
	if (interval_ns < SHORTEST_INTERVAL_NS)
		return error_at(search->description->position, E_PROBE,
				"%s is faster than the limit of 5000 Hz", name);
	struct probe probe = probe_named("profile", "", "", name);
	probe.hook = is_tick ? HOOK_TICK : HOOK_PROFILE;
	probe.number = interval_ns;
	search_take(search, &probe);
	return NULL;
}

struct error *offer_profile(struct search *search)
{
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		TRY(offer_timer(search, usual[i]));
	return offer_timer(search, search->description->name);
}
