/* The entry to and return from any function of one process. */
#include "dlang/providers/process.h"
#include "symbols/demangle.h"
#include "symbols/stack_copy.h"

#include <string.h>

#define REGISTER(name) offsetof(struct registers, name)

/*
 * A return probe swaps the return address on the stack. These have none there, return twice, or
 * look at it, so the probe would break the program.
 */
static const char *const without_return[] = {
	"_start",	  "*.cold",  "*.cold.*",   "*setjmp",	      "*vfork",	    "*getcontext",
	"*swapcontext",	  "*clone",  "*clone3",	   "__restore_rt",    "_Unwind_*",  "__cxa_throw",
	"__cxa_rethrow",  "dlopen",  "dlmopen",	   "dlsym",	      "dlvsym",	    "_dl_runtime_*",
	"_dl_start_user", "*mcount", "__fentry__", "__start_context", "*backtrace",
};

static bool can_probe_return(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(without_return); i++)
		if (field_matches(without_return[i], function))
			return false;
	return true;
}

static bool function_matches(const char *pattern, const char *symbol)
{
	if (field_matches(pattern, symbol))
		return true;
	AUTO_FREE char *plain = demangle_name(symbol);
	return plain && field_matches(pattern, plain);
}

static void describe_entry(struct argument_place *places)
{
	static const uint16_t registers[] = { REGISTER(di), REGISTER(si), REGISTER(dx),
					      REGISTER(cx), REGISTER(r8), REGISTER(r9) };
	for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
		places[i] = i < ARRAY_SIZE(registers)
				    ? (struct argument_place){ ARGUMENT_IN_CONTEXT, 8,
							       .base = registers[i] }
				    : (struct argument_place){
					      ARGUMENT_IN_MEMORY, 8, .base = REGISTER(sp),
					      .number = 8 * (1 + i - ARRAY_SIZE(registers))
				      };
}

static void take_function(struct process_search *search, const struct file_symbol *function,
			  bool is_return)
{
	const struct description *description = search->search.description;
	const char *name = is_return ? "return" : "entry";
	if (!field_matches(description->name, name))
		return;
	struct probe probe =
		probe_named(description->provider, search->file->module, function->name, name);
	probe.is_return = is_return;
	if (is_return)
		probe.entry.arguments[1] =
			(struct argument_place){ ARGUMENT_IN_CONTEXT, 8, .base = REGISTER(ax) };
	else
		describe_entry(probe.entry.arguments);
	process_search_take(search, &probe, function->address);
}

void offer_pid(struct process_search *search)
{
	const struct probed_file *file = search->file;
	search->search.description->has_met_stripped_program |=
		search->is_program && file->is_stripped;
	GElf_Ehdr header;
	// Go moves its stacks, and checks the return addresses on them.
	bool has_returns = gelf_getehdr(file->elf, &header) && !file_section(file, ".go.buildinfo");
	// All of a library means what its own table has. The rest is often assembly, with no calls.
	bool wants_inner = search->is_program || *search->search.description->function;
	uint64_t last_taken = 0;
	vector_foreach(symbol, &file->symbols) {
		if (!symbol->is_function || symbol->address == last_taken ||
		    (symbol->is_inner && !wants_inner) ||
		    !function_matches(search->search.description->function, symbol->name))
			continue;
		last_taken = symbol->address;
		take_function(search, symbol, false);
		if (has_returns && symbol->address != header.e_entry &&
		    can_probe_return(symbol->name))
			take_function(search, symbol, true);
	}
}
