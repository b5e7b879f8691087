/* The pid provider has an entry probe and a return probe for each function of one process. */
#include "arch/registers.h"
#include "record/dlang/returns/file_code.h"
#include "symbols/demangle.h"

/* The `ret` of these goes on in another context, and a cold part is no function. */
static bool can_probe_return(const char *function)
{
	return !field_matches("*swapcontext", function) &&
	       !field_matches("*setcontext", function) && !is_cold_part(function);
}

static bool function_matches(const char *pattern, const char *symbol)
{
	if (field_matches(pattern, symbol))
		return true;
	AUTO_FREE char *plain = demangle_name(symbol);
	return plain && field_matches(pattern, plain);
}

static void describe_entry(struct argument_place *places, bool is_go)
{
	static const uint16_t in_c[] = { ARCH_C_ARGUMENTS }, in_go[] = { ARCH_GO_ARGUMENTS };
	const uint16_t *registers = is_go ? in_go : in_c;
	size_t count = is_go ? ARRAY_SIZE(in_go) : ARRAY_SIZE(in_c);
	for (size_t i = 0; i < ARGUMENT_LIMIT; i++)
		places[i] = i < count ? (struct argument_place){ ARGUMENT_IN_CONTEXT, 8,
								 .base = registers[i] }
				      : (struct argument_place){ ARGUMENT_IN_MEMORY, 8,
								 .base = REGISTER(sp),
								 .number = ARCH_CALL_PUSH_SIZE +
									   8 * (i - count) };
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
	bool is_go = is_go_function(search->file, function->name);
	probe.kind = is_return ? PROBE_RETURN : PROBE_ENTRY;
	probe.entry_address =
		is_go ? go_function_entry(search->file, function->address) : function->address;
	if (is_return)
		probe.entry.arguments[1] =
			(struct argument_place){ ARGUMENT_IN_CONTEXT, 8, .base = ARCH_RESULT };
	else
		describe_entry(probe.entry.arguments, is_go);
	process_search_take(search, &probe, function->address);
}

void offer_pid(struct process_search *search)
{
	const struct probed_file *file = search->file;
	search->search.description->has_met_stripped_program |=
		search->is_program && file->is_stripped;
	// A pattern for a whole library takes only what its own symbol table has. The rest is often
	// assembly, which is never called.
	bool wants_inner = search->is_program || *search->search.description->function;
	uint64_t last_taken = 0;
	vector_foreach(symbol, &file->symbols) {
		if (!symbol->is_function || symbol->address == last_taken ||
		    (symbol->is_inner && !wants_inner) ||
		    !function_matches(search->search.description->function, symbol->name))
			continue;
		last_taken = symbol->address;
		take_function(search, symbol, false);
		if (can_probe_return(symbol->name))
			take_function(search, symbol, true);
	}
}
