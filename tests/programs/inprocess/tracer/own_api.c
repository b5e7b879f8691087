/* Every macro of <tracelight/trace.h>. Valid as C and as C++. */
#include <errno.h>
#include <stdbool.h>
#include <tracelight/trace.h>

enum mood {
	SAD = -1
};

struct bits {
	unsigned few : 3;
	unsigned long many : 40;
};

static __attribute__((constructor)) void before_main(void)
{
	tracelight_event("own:early");
}

static __attribute__((destructor)) void after_main(void)
{
	tracelight_event("own:late");
}

static inline int leave_early(int n)
{
	tracelight_span("own:outer");
	tracelight_span("own:inner");
	if (n)
		return n;
	tracelight_event("own:never");
	return 0;
}

int main(int argc, char **argv)
{
	char array[8] = "array";
	const char *nothing = NULL;
	const struct bits bits = { 5, 1UL << 39 };
	int evaluations = 0;
	tracelight_event("own:types", (small, (signed char)-1), (big, UINT64_MAX), (truth, true),
			 (mood, SAD), (few, bits.few), (many, bits.many), (real, 0.5f),
			 (literal, "text"), (array, array), (nothing, nothing), (empty, ""),
			 (pointer, (int *)0x10), (once, ++evaluations));
	tracelight_event("odd \"name\"\\", (same, 1), (same, 2));
	leave_early(argc);
	tracelight_span_begin("own:request", 7);
	tracelight_span_end("own:request", 7);
	tracelight_counter("own:depth", -3);
	tracelight_string("a string");
	errno = ENOENT;
	tracelight_printf("%d %s", errno, "formatted");
	tracelight_thread_brand("brand");
	return argv[1] ? evaluations : errno != ENOENT;
}
