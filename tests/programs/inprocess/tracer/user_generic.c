/* The calls of LTTng 0.x. With an argument, emits that many strings instead. */
#include <ltt/ltt-facility-custom-user_generic.h>
#include <ltt/ltt-facility-user_generic.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	if (argc > 1) {
		for (long n = strtol(argv[1], NULL, 10); n > 0; n--)
			trace_user_generic_string("again");
		return 0;
	}
	trace_user_generic_thread_brand("brand");
	trace_user_generic_function_entry((void *)0x10, (void *)0x20);
	trace_user_generic_string_pointer("at", (void *)0x30);
	trace_user_generic_slow_printf("%d apples", 3);
	trace_user_generic_function_exit((void *)0x10, (void *)0x20);
	return trace_user_generic_string("ready");
}
