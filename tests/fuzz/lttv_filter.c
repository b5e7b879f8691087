/* Any of LTTV's expressions that parses must run. */
#include "compat/lttv/lttv_filter.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	static struct ctf_field members[] = { { .name = "n", .kind = CTF_INTEGER, .slot = 0 },
					      { .name = "s", .kind = CTF_TEXT, .slot = 1 } };
	static const struct ctf_field payload = { .kind = CTF_STRUCT,
						  .members = members,
						  .member_count = 2 };
	static const struct ctf_event_class class = { .scopes[CTF_PAYLOAD] = &payload };
	static const struct ctf_value values[] = { { .u = 7 }, { .text = "text", .length = 2 } };
	static const struct ctf_event event = { .class = &class, .values = values };
	static const struct lttv_columns columns = { &event, "kernel", "e", 0,	   1,	 2,
						     3,	     "n",      "b", "IRQ", "RUN" };

	AUTO(arena_free) struct arena *arena = arena_new();
	const struct lttv_filter *filter;
	AUTO(error_free)
	struct error *err =
		lttv_filter_parse(arena, arena_strndup(arena, size ? data : "", size), &filter);
	if (!err)
		lttv_filter_matches(filter, &columns);
	return 0;
}
