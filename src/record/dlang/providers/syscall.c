/* The syscall provider has an entry probe and a return probe for each system call. */
#include "record/dlang/providers/provider.h"
#include "record/kernel/events/syscall_table.h"

#include <string.h>

#define SYSCALL_ARGUMENTS 6

static void offer_call(struct search *search, uint32_t slot, const char *function, bool is_return)
{
	const char *name = is_return ? "return" : "entry", *wanted = search->description->function;
	bool is_alias = strcmp(syscall_kernel_name(wanted), function) == 0;
	if (!search_wants(search, "syscall", "", is_alias ? wanted : function, name))
		return;
	struct probe probe = probe_named("syscall", "", function, name);
	probe.hook = is_return ? HOOK_SYSCALL_RETURN : HOOK_SYSCALL_ENTRY;
	probe.number = slot;
	probe.entry.id = FIRST_SYSCALL_ID + 2 * slot + is_return;
	for (int i = 0; i < (is_return ? 2 : SYSCALL_ARGUMENTS); i++)
		probe.argument_types[i] = &type_long;
	search_take(search, &probe);
}

struct error *offer_syscall(struct search *search)
{
	if (!field_matches(search->description->provider, "syscall"))
		return NULL;
	for (uint32_t slot = 0; slot < SYSCALL_SLOTS; slot++) {
		// So that `syscall:::` misses nothing, even calls newer than our table.
		const char *function = syscall_name(slot)
					       ?: slot == SYSCALL_UNKNOWN ? "unknown"
					  : slot == SYSCALL_COMPAT	  ? "compat"
									  : NULL;
		for (int is_return = 0; function && is_return < 2; is_return++)
			offer_call(search, slot, function, is_return);
	}
	return NULL;
}
