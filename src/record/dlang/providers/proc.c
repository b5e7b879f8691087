/* The proc provider has probes on the start and end of processes and threads, and on signals. */
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/providers/provider.h"

#define THREAD &type_lwpsinfo_pointer, &type_psinfo_pointer

struct error *offer_proc(struct search *search)
{
	static const struct fixed_probe probes[] = {
		{ "create", HOOK_CREATE, { &type_psinfo_pointer }, "cfork" },
		{ "lwp-create", HOOK_LWP_CREATE, { THREAD }, "lwp_create" },
		{ "start", HOOK_START, { 0 }, "lwp_rtt_initial" },
		{ "lwp-start", HOOK_LWP_START, { 0 }, "lwp_rtt_initial" },
		{ "exec", HOOK_EXEC, { &type_string }, "exec_common" },
		{ "exec-success", HOOK_EXEC_SUCCESS, { 0 }, "exec_common" },
		{ "exec-failure", HOOK_EXEC_FAILURE, { &type_int }, "exec_common" },
		{ "lwp-exit", HOOK_LWP_EXIT, { 0 }, "lwp_exit" },
		{ "exit", HOOK_EXIT, { &type_int }, "proc_exit" },
		{ "signal-send", HOOK_SIGNAL_SEND, { THREAD, &type_int }, "sigtoproc" },
		{ "signal-discard", HOOK_SIGNAL_DISCARD, { THREAD, &type_int }, "sigtoproc" },
		{ "signal-handle",
		  HOOK_SIGNAL_HANDLE,
		  { &type_int, &type_siginfo_pointer, &type_void_pointer },
		  "psig" },
		{ 0 },
	};
	search_offer_fixed(search, "proc", probes);
	return NULL;
}
