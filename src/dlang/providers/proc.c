#include "dlang/builtins/builtin.h"
#include "dlang/providers/provider.h"

struct error *offer_proc(struct search *search)
{
	static const struct fixed_probe probes[] = {
		{ "create", HOOK_CREATE, { &type_psinfo_pointer } },
		{ "lwp-create", HOOK_LWP_CREATE, { &type_lwpsinfo_pointer, &type_psinfo_pointer } },
		{ "start", .hook = HOOK_START },
		{ "lwp-start", .hook = HOOK_LWP_START },
		{ "exec", HOOK_EXEC, { &type_string } },
		{ "exec-success", .hook = HOOK_EXEC_SUCCESS },
		{ "exec-failure", HOOK_EXEC_FAILURE, { &type_int } },
		{ "lwp-exit", .hook = HOOK_LWP_EXIT },
		{ "exit", HOOK_EXIT, { &type_int } },
		{ "signal-send",
		  HOOK_SIGNAL_SEND,
		  { &type_lwpsinfo_pointer, &type_psinfo_pointer, &type_int } },
		{ "signal-discard",
		  HOOK_SIGNAL_DISCARD,
		  { &type_lwpsinfo_pointer, &type_psinfo_pointer, &type_int } },
		{ "signal-handle",
		  HOOK_SIGNAL_HANDLE,
		  { &type_int, &type_siginfo_pointer, &type_void_pointer } },
		{ 0 },
	};
	search_offer_fixed(search, "proc", probes);
	return NULL;
}
