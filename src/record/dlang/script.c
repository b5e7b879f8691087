#include "record/dlang/script.h"

#include "base/os/files.h"
#include "record/dlang/check.h"
#include "record/dlang/generate.h"
#include "record/dlang/predefined.h"
#include "record/dlang/providers/provider.h"
#include "record/dlang/syntax/parser.h"
#include "record/kernel/proc.h"

#include <ctype.h>
#include <signal.h>
#include <string.h>

#define PROBE_LIMIT 100000

void script_free(struct script *script)
{
	vector_foreach(clause, &script->clauses) {
		vector_fini(&(*clause)->descriptions);
		vector_fini(&(*clause)->actions);
	}
	for (enum hook hook = 0; hook < HOOK_COUNT; hook++)
		code_fini(&script->code[hook]);
	for (enum scope scope = 0; scope < SCOPE_COUNT; scope++)
		map_fini(&script->variables[scope]);
	process_files_close(script);
	map_fini(&script->types);
	map_fini(&script->tags);
	map_fini(&script->inlines);
	map_fini(&script->probes_by_place);
	map_fini(&script->searches);
	vector_fini(&script->arguments);
	vector_fini(&script->aggregations);
	vector_fini(&script->clauses);
	vector_fini(&script->probes);
	vector_fini(&script->pools);
	arena_free(script->arena);
	free(script);
}

static struct error *apply_options(struct script *script, const string_vector *options)
{
	vector_foreach(option, options)
		TRY(options_set(&script->options, *option));
	return NULL;
}

static struct error *add_source(struct script *script, struct script_source source)
{
	if (strnlen(source.text, SCRIPT_SIZE_LIMIT + 1) > SCRIPT_SIZE_LIMIT)
		return error_new(ERROR_CORRUPT, "%s: a script has at most %d MiB", source.name,
				 SCRIPT_SIZE_LIMIT >> 20);
	source.text += byte_order_mark_size(source.text);
	source.name = arena_strdup(script->arena, source.name);
	char *text = arena_strdup(script->arena, source.text);
	// A lone carriage return ends a line too, or a comment would hide all that follows.
	for (char *at = text; (at = strchr(at, '\r')); at++)
		if (at[1] != '\n')
			*at = '\n';
	source.text = text;
	return parse_source(script, arena_copy(script->arena, &source, sizeof(source)));
}

struct error *script_compile(const struct script_request *request, struct script **out)
{
	AUTO(script_free) struct script *script = NEW(struct script);
	script->arena = arena_new();
	script->options = options_default();
	script->target = request->target;
	vector_foreach(argument, &request->arguments)
		vector_push(&script->arguments, arena_strdup(script->arena, *argument));
	TRY(declare_predefined(script));
	for (size_t i = 0; i < request->source_count; i++) {
		TRY(apply_options(script, &request->options));
		TRY(add_source(script, request->sources[i]));
		script->source_count++;
	}
	TRY(apply_options(script, &request->options));
	TRY(match_kernel_probes(script));
	TRY(check_script(script));
	TRY(generate_script(script));
	*out = TAKE(script);
	return NULL;
}

bool script_takes_stacks(const struct script *script)
{
	return script->names_user_code;
}

bool script_probes_processes(const struct script *script)
{
	return script->hooks & HOOK_BIT(HOOK_USER);
}

static void list_processes(pid_t tree, pid_vector *processes)
{
	if (tree) {
		proc_list_family(tree, processes);
		return;
	}
	AUTO(closedir) DIR *folder = opendir("/proc");
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (isdigit((unsigned char)*entry->d_name))
			vector_push(processes, strtol(entry->d_name, NULL, 10));
}

static struct error *unmatched(const struct description *description)
{
	const char *hint = "";
	if (description->pid && kill(description->pid, 0) < 0)
		hint = "; there is no such process, or it is not ours to see";
	else if (description->has_met_stripped_program && *description->module)
		hint = "; the program is stripped, so it needs its debug symbols installed";
	else if (description->is_of_processes)
		hint = "; -Z waits for code that is loaded later";
	return error_at(description->position, E_PROBE,
			"probe description %s:%s:%s:%s does not match any probes%s",
			description->provider, description->module, description->function,
			description->name, hint);
}

void script_list_unmatched(const struct script *script, string_vector *descriptions)
{
	vector_foreach(clause, &script->clauses)
		vector_foreach(description, &(*clause)->descriptions)
			if (!description->has_matched)
				vector_push(descriptions, description->text);
}

struct error *script_find_probes(struct script *script, pid_t tree)
{
	bool has_searched_all = false;
	vector_foreach(clause, &script->clauses) {
		vector_foreach(description, &(*clause)->descriptions) {
			AUTO_VECTOR pid_vector processes = { 0 };
			if (description->pid) {
				vector_push(&processes, description->pid);
			} else if (description->is_of_processes && !has_searched_all) {
				list_processes(tree, &processes);
				has_searched_all = true;
			}
			vector_foreach(pid, &processes)
				match_process_probes(script, *pid);
			if (!description->has_matched && !script->options.zdefs)
				return unmatched(description);
			if (script->probes.count > PROBE_LIMIT)
				return error_at(description->position, E_LIMIT,
						"a script has at most %d probes", PROBE_LIMIT);
		}
	}
	return NULL;
}
