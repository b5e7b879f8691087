#include "record/dlang/providers/provider.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

bool field_matches(const char *pattern, const char *text)
{
	return !*pattern || fnmatch(pattern, text, 0) == 0;
}

bool search_wants(const struct search *search, const char *provider, const char *module,
		  const char *function, const char *name)
{
	const struct description *wanted = search->description;
	return field_matches(wanted->provider, provider) && field_matches(wanted->module, module) &&
	       field_matches(wanted->function, function) && field_matches(wanted->name, name);
}

#define SET_NAME(field, text) memcpy(field, text, strnlen(text, sizeof(field) - 1))

struct probe probe_named(const char *provider, const char *module, const char *function,
			 const char *name)
{
	struct probe probe = { 0 };
	SET_NAME(probe.entry.names.provider, provider);
	SET_NAME(probe.entry.names.module, module);
	SET_NAME(probe.entry.names.function, function);
	SET_NAME(probe.entry.names.name, name);
	return probe;
}

struct probe_name probe_full_name(const struct probe *probe)
{
	const struct probe_names *names = &probe->entry.names;
	struct probe_name full;
	snprintf(full.text, sizeof(full.text), "%s:%s:%s:%s", names->provider, names->module,
		 names->function, names->name);
	return full;
}

void search_take(struct search *search, const struct probe *model)
{
	struct script *script = search->script;
	struct clause *clause = search->clause;
	// Not the function's name, since one function can have several.
	AUTO_FREE char *place =
		xasprintf("%d %ju %p %d %s", model->hook, (uintmax_t)model->number,
			  (const void *)model->file, model->pid, model->entry.names.name);
	struct probe *probe = map_get(&script->probes_by_place, place, strlen(place));
	if (!probe) {
		probe = arena_copy(script->arena, model, sizeof(*model));
		vector_push(&script->probes, probe);
		probe->entry.index = script->probes.count;
		probe->entry.id = probe->entry.id ?: FIRST_MADE_ID + probe->entry.index;
		map_put(&script->probes_by_place, place, strlen(place), probe);
	}
	search->description->has_matched = true;
	clause->probe_count += !probe_has_clause(probe, clause);
	probe->entry.clauses[clause->index / 64] |= 1ULL << clause->index % 64;
	clause->hooks |= HOOK_BIT(probe->hook);
}

void search_offer_fixed(struct search *search, const char *provider,
			const struct fixed_probe *table)
{
	for (const struct fixed_probe *fixed = table; fixed->name; fixed++) {
		const char *function = search->description->function;
		bool is_alias = strcmp(function, fixed->solaris_function ?: "") == 0;
		if (!search_wants(search, provider, "", is_alias ? function : "", fixed->name))
			continue;
		struct probe probe = probe_named(provider, "", "", fixed->name);
		probe.hook = fixed->hook;
		probe.entry.id = fixed->hook + 1;
		memcpy(probe.argument_types, fixed->argument_types, sizeof(fixed->argument_types));
		search_take(search, &probe);
	}
}

static struct error *refuse_absent_provider(const struct description *description)
{
	const char *absent = "cpc fbt fpuinfo fsinfo io ip lockstat mib sysinfo tcp udp vminfo";
	if (is_one_of(description->provider, absent))
		return error_at(
			description->position, E_UNSUPPORTED,
			"the %s provider is not supported; 'sdt' has the kernel's tracepoints",
			description->provider);
	return NULL;
}

/* As in pid123, where the provider's own name may end in a digit too, or in hotspot*. */
static void find_process(const struct script *script, struct description *description)
{
	const char *provider = description->provider, *end = provider + strlen(provider),
		   *digits = end;
	while (digits > provider && isdigit((unsigned char)digits[-1]))
		digits--;
	char target[16];
	int length = snprintf(target, sizeof(target), "%d", script->target);
	bool is_target =
		script->target && end - digits >= length && strcmp(end - length, target) == 0;
	description->pid =
		is_target ? script->target : (pid_t)MIN(strtoul(digits, NULL, 10), INT32_MAX);
	description->is_of_processes = description->pid || (end > provider && end[-1] == '*');
}

static struct error *match_description(struct search *search)
{
	static provider_fn *const providers[] = { offer_dtrace, offer_proc, offer_sched,
						  offer_syscall, offer_profile };
	struct description *description = search->description;
	for (size_t i = 0; i < ARRAY_SIZE(providers); i++)
		TRY(providers[i](search));
	// Tracefs takes a while to read, and `BEGIN` or `tick-1s` has no need of it.
	bool is_everything = !description->text[strspn(description->text, ":*")];
	if (*description->provider || !description->has_matched || is_everything)
		TRY(offer_sdt(search));
	if (description->has_matched)
		return NULL;

	find_process(search->script, description);
	if (description->is_of_processes && starts_with(description->provider, "collector") &&
	    strcmp(description->name, "ustack") == 0) {
		description->is_of_processes = false;
		description->has_matched = search->script->has_collector = true;
	}
	if (description->is_of_processes)
		search->clause->hooks |= HOOK_BIT(HOOK_USER);
	return search->script->options.zdefs ? NULL : refuse_absent_provider(description);
}

struct error *match_kernel_probes(struct script *script)
{
	vector_foreach(clause, &script->clauses) {
		vector_foreach(description, &(*clause)->descriptions)
			TRY(match_description(&(struct search){ script, *clause, description }));
		script->hooks |= (*clause)->hooks;
	}
	return NULL;
}
