/* The dtrace provider has the probes BEGIN, END and ERROR. */
#include "record/dlang/providers/provider.h"

struct error *offer_dtrace(struct search *search)
{
	static const struct fixed_probe probes[] = {
		{ "BEGIN", .hook = HOOK_BEGIN },
		{ "END", .hook = HOOK_END },
		{ "ERROR", .hook = HOOK_ERROR },
		{ 0 },
	};
	search_offer_fixed(search, "dtrace", probes);
	return NULL;
}
