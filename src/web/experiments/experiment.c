#include "web/experiments/experiment.h"

#include "base/format/shell.h"
#include "base/os/paths.h"

#include <ctype.h>
#include <string.h>

#define TITLE_LIMIT 64

/* A form sends an empty text for what was not form_text in. */
static const char *form_text(json_object *target, const char *key)
{
	const char *text = member_text(target, key);
	return text && *text ? text : NULL;
}

static struct error *add_split(struct arena *arena, json_object *target, const char *key,
			       string_vector *words)
{
	struct error *err = shell_split(arena, form_text(target, key) ?: "", words);
	return err ? error_wrap(err, "%s", key) : NULL;
}

static struct error *executable_words(struct arena *arena, json_object *target,
				      string_vector *words)
{
	if (!form_text(target, "path"))
		return error_new(ERROR_USAGE, "choose an executable");
	strings_add(words, "--", form_text(target, "path"));
	return add_split(arena, target, "arguments", words);
}

static struct error *java_words(struct arena *arena, json_object *target, string_vector *words)
{
	const char *jvm = form_text(target, "jvm"), *main_class = form_text(target, "main_class");
	if (!form_text(target, "jar"))
		return error_new(ERROR_USAGE, "choose a JAR");
	if (jvm &&
	    (form_text(target, "host") ? strchr(jvm, '/') && strcmp(basename(jvm), "java") != 0
				       : S_ISDIR(path_status("%s", jvm).st_mode)))
		jvm = arena_printf(arena, "%s/bin/java", jvm);
	strings_add(words, "--", jvm ?: "java");
	TRY(add_split(arena, target, "options", words));
	strings_add(words, main_class ? "-cp" : "-jar", form_text(target, "jar"));
	if (main_class)
		vector_push(words, main_class);
	return add_split(arena, target, "arguments", words);
}

static struct error *process_words(struct arena *arena, json_object *target, string_vector *words)
{
	uint64_t pid = member_number(target, "pid");
	if (!pid || pid > INT32_MAX)
		return error_new(ERROR_USAGE, "choose a process");
	vector_push(words, arena_printf(arena, "--pid=%d", (int)pid));
	return NULL;
}

static const struct target_kind {
	const char *name, *shape;
	struct error *(*add_words)(struct arena *arena, json_object *target, string_vector *words);
} target_kinds[] = {
	{ "executable", "kind:t host:t path:t! arguments:t directory:t", executable_words },
	{ "java", "kind:t host:t jar:t! jvm:t options:t main_class:t arguments:t directory:t",
	  java_words },
	{ "process", "kind:t host:t pid:n!", process_words },
};

struct error *experiment_words(struct arena *arena, json_object *experiment, string_vector *words)
{
	json_object *target = member(experiment, "target");
	list_foreach(instrument, member(experiment, "instruments"))
		vector_push(words, arena_printf(arena, "--instrument=%s",
						json_object_get_string(instrument)));
	if (form_text(target, "host"))
		vector_push(words, arena_printf(arena, "--host=%s", form_text(target, "host")));
	if (form_text(target, "host") && form_text(target, "directory"))
		vector_push(words,
			    arena_printf(arena, "--directory=%s", form_text(target, "directory")));
	for (size_t i = 0; i < ARRAY_SIZE(target_kinds); i++) {
		if (member_is(target, "kind", target_kinds[i].name)) {
			TRY(shape_check(target, target_kinds[i].shape));
			return target_kinds[i].add_words(arena, target, words);
		}
	}
	return error_new(ERROR_USAGE, "the target's kind must be executable, java or process");
}

struct error *experiment_check(json_object *experiment)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR string_vector words = { 0 };
	TRY(shape_check(experiment, "name:t instruments:T target:o!"));
	return experiment_words(arena, experiment, &words);
}

bool experiment_is_remote(json_object *experiment)
{
	return form_text(member(experiment, "target"), "host");
}

const struct saved_kind saved_experiments = { "experiments", "an experiment", experiment_check };

const char *experiment_title(struct arena *arena, json_object *experiment)
{
	json_object *target = member(experiment, "target");
	const char *file = form_text(target, "path") ?: form_text(target, "jar");
	const char *name =
		form_text(experiment, "name")
			?: file ? basename(file)
				: arena_printf(arena, "process %s", member_text(target, "pid"));
	name += strspn(name, ".");
	char *title = arena_printf(arena, "%.*s", TITLE_LIMIT, *name ? name : "trace");
	for (char *at = title; *at; at++)
		if (*at == '/' || iscntrl((unsigned char)*at))
			*at = '_';
	return title;
}
