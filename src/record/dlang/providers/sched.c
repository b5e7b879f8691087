/* The sched provider has probes on the scheduler. */
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/providers/provider.h"

struct error *offer_sched(struct search *search)
{
	static const struct fixed_probe probes[] = {
		{ "sleep", .hook = HOOK_SLEEP },
		{ "preempt", .hook = HOOK_PREEMPT },
		{ "off-cpu",
		  HOOK_OFF_CPU,
		  { &type_lwpsinfo_pointer, &type_psinfo_pointer },
		  "resume" },
		{ "on-cpu", HOOK_ON_CPU, { 0 }, "resume" },
		{ "wakeup", HOOK_WAKEUP, { &type_lwpsinfo_pointer, &type_psinfo_pointer }, NULL },
		{ 0 },
	};
	search_offer_fixed(search, "sched", probes);
	return NULL;
}
