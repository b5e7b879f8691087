/*
 * Decides which events begin, end and mention which spans. Rules come from the user and from the
 * trace's side files. Without a rule, X_begin pairs with X_end, and X_entry with X_exit.
 */
#include "analysis/model/state.h"
#include "base/text.h"
#include "trace/side_files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const char *const suffixes[][2] = { { "_begin", "_end" }, { "_entry", "_exit" } };

static struct error *read_rules(struct model *model, const char *path, span_rule_vector *rules)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return errno == ENOENT ? NULL : error_os(errno, "%s", path);
	if (!S_ISREG(status.st_mode) || status.st_size > SPAN_RULES_MAX * (SPAN_RULE_MAX_BYTES + 2))
		return error_new(ERROR_CORRUPT, "%s is not a file of at most %d rules", path,
				 SPAN_RULES_MAX);
	AUTO_TEXT struct text text = { 0 };
	TRY(text_read_file(&text, path, status.st_size));

	char *rest = text.bytes ? text.bytes + byte_order_mark_size(text.bytes) : NULL;
	for (int number = 1; rest; number++) {
		bool has_crlf = strncmp(rest + strcspn(rest, "\r\n"), "\r\n", 2) == 0;
		char *spec = strsep(&rest, "\r\n");
		if (has_crlf)
			rest++;
		if (!spec[strspn(spec, " \t")])
			continue;
		if (rules->count == SPAN_RULES_MAX)
			return error_new(ERROR_CORRUPT, "%s has over %d rules", path,
					 SPAN_RULES_MAX);
		struct span_rule rule;
		AUTO(error_free) struct error *err = span_rule_parse(model->arena, spec, &rule);
		if (err)
			model_warn(model, SPAN_FACTS, "%s: line %d: %s", path, number,
				   err->message);
		else
			vector_push(rules, rule);
	}
	return NULL;
}

/* The user's rules come first, and each replaces the stored ones of its name. */
void span_rules_load(struct model *model, struct model_input *input)
{
	const span_rule_vector *given = model->options.rules ?: &(span_rule_vector){ 0 };
	vector_append(&input->rules, given->items, given->count);
	if (!input->trace->recording_path)
		return;

	AUTO_FREE char *path = xasprintf("%s/" SPANS_FILE, input->trace->recording_path);
	AUTO_VECTOR span_rule_vector stored = { 0 };
	AUTO(error_free) struct error *err = read_rules(model, path, &stored);
	if (err)
		model_warn(model, SPAN_FACTS, "%s", err->message);
	vector_foreach(rule, &stored)
		if (!span_rules_have(given, rule->name))
			vector_push(&input->rules, *rule);
}

const span_rule_vector *model_rules(struct model *model, const struct ctf_trace *trace)
{
	return &input_of(model, trace)->rules;
}

static const struct ctf_field *find_key(const struct ctf_event_class *class, const char *name)
{
	const struct ctf_field *field =
		ctf_payload_field(class, name) ?: ctf_context_field(class, name);
	return field && field->kind <= CTF_BLOB ? field : NULL;
}

static bool is_called(struct model_input *input, const char *name, const char *typed)
{
	return strcmp(name, typed) == 0 ||
	       (name_is_called(name, typed) && !input_find_class(input, typed));
}

/* A system call's arguments are descriptors, addresses and sizes, which are each process's own. */
static bool is_local(const struct binding *binding, const struct ctf_field *key)
{
	const char *last_word = key ? strrchr(key->name, '_') : NULL;
	return key && (binding->call || strcmp(last_word ? last_word + 1 : key->name, "fd") == 0);
}

static void bind_rules(struct model *model, struct binding *binding,
		       const struct ctf_event_class *class, bool is_end)
{
	vector_foreach(rule, &binding->input->rules) {
		const struct ctf_field *key = rule->field ? find_key(class, rule->field) : NULL;
		if (!is_called(binding->input, ctf_event_class_name(class),
			       is_end ? rule->end : rule->begin) ||
		    (rule->field && !key))
			continue;
		struct paired_kind *kind = paired_kind_named(model, rule->name);
		kind->public.is_from_rule = true;
		// Rules of one name are alternatives, which may share an event.
		bool is_bound = false;
		vector_foreach(edge, &binding->edges)
			is_bound |= edge->kind == kind && edge->is_end == is_end;
		if (!is_bound)
			vector_push(&binding->edges, (struct span_edge){ kind, key, is_end,
									 is_local(binding, key) });
	}
}

static bool is_overruled(struct model_input *input, const char *name, const char *begin,
			 const char *end)
{
	vector_foreach(rule, &input->rules)
		if (is_called(input, begin, rule->begin) && is_called(input, end, rule->end))
			return true;
	return span_rules_have(&input->rules, name);
}

/* Pair events only if the trace declares both: many, like sched_process_exit, have no partner. */
static void bind_by_name(struct model *model, struct binding *binding,
			 const struct ctf_event_class *class, const char *const pair[2],
			 bool is_end)
{
	const char *name = ctf_event_class_name(class);
	size_t length = strlen(name), suffix_length = strlen(pair[is_end]);
	if (length <= suffix_length || strcmp(name + length - suffix_length, pair[is_end]) != 0)
		return;
	AUTO_FREE char *stem = xasprintf("%.*s", (int)(length - suffix_length), name);
	AUTO_FREE char *begin = xasprintf("%s%s", stem, pair[0]);
	AUTO_FREE char *end = xasprintf("%s%s", stem, pair[1]);
	const struct ctf_event_class *other =
		input_find_class(binding->input, is_end ? begin : end);
	if (!other)
		vector_push(&model->lone_edges, (struct lone_edge){ class, pair, is_end });
	if (!other || is_overruled(binding->input, stem, begin, end))
		return;
	const struct ctf_field *key =
		find_key(other, "span_id") ? find_key(class, "span_id") : NULL;
	vector_push(&binding->edges,
		    (struct span_edge){ paired_kind_named(model, stem), key, is_end, false });
}

void model_pair_new_classes(struct model *model)
{
	AUTO_VECTOR typeof(model->lone_edges) waiting = model->lone_edges;
	model->lone_edges = (typeof(waiting)){ 0 };
	vector_foreach(lone, &waiting)
		bind_by_name(model, model->bindings.items[lone->class->index], lone->class,
			     lone->suffixes, lone->is_end);
}

static void bind_mention(struct binding *binding, const struct ctf_field *key)
{
	vector_foreach(edge, &binding->edges)
		if (!edge->kind && edge->key == key)
			return;
	if (key)
		vector_push(&binding->edges,
			    (struct span_edge){ .key = key, .is_local = is_local(binding, key) });
}

static void bind_mentions(struct binding *binding, const struct ctf_event_class *class)
{
	const struct ctf_field *payload = class->scopes[CTF_PAYLOAD];
	// The scheduler's and drivers' events are about other threads than the one that is running.
	bool is_about_own_thread = binding->is_own_code || binding->edges.count;
	vector_foreach(rule, &binding->input->rules)
		if (rule->field && is_about_own_thread)
			bind_mention(binding, find_key(class, rule->field));
	for (uint32_t i = 0;
	     binding->domain == IN_USER_SPACE && payload && i < payload->member_count; i++) {
		const char *name = payload->members[i].name ?: "", *last_word = strrchr(name, '_');
		if (strcmp(last_word ? last_word + 1 : name, "id") == 0)
			bind_mention(binding, find_key(class, name));
	}
}

void spans_bind(struct model *model, struct binding *binding, const struct ctf_event_class *class)
{
	bool is_paired_already = binding->call || binding->handle == on_function_entry ||
				 binding->handle == on_function_exit ||
				 binding->handle == on_exact_function_exit;
	for (int is_end = 1; is_end >= 0; is_end--) {
		bind_rules(model, binding, class, is_end);
		for (size_t i = 0; i < ARRAY_SIZE(suffixes) && !is_paired_already; i++)
			bind_by_name(model, binding, class, suffixes[i], is_end);
	}
	if (model_emits(model, FACT_MENTION) && !binding->defines_stacks && !binding->is_dump)
		bind_mentions(binding, class);
}

/* Every name that the traces declare, each with one of its classes. */
static void list_classes(struct model *model, const struct ctf_reader *reader, struct map *classes,
			 string_vector *names)
{
	const struct ctf_trace *trace;
	for (size_t i = 0; (trace = ctf_reader_trace(reader, i)); i++) {
		struct model_input *input = input_of(model, trace);
		input_find_class(input, "");
		map_foreach(entry, &input->classes_by_name) {
			if (!map_get(classes, entry->key, entry->key_size))
				vector_push(names, ctf_event_class_name(entry->value));
			map_put(classes, entry->key, entry->key_size, entry->value);
		}
	}
}

static struct error *check_event(const struct map *classes, const string_vector *names,
				 const char *typed, const char *field)
{
	const char *name;
	TRY(name_resolve(typed, "event", names, &name));
	if (field && !find_key(map_get(classes, name, strlen(name)), field))
		return error_new(ERROR_FAILED, "%s has no number or text called '%s'", name, field);
	return NULL;
}

static struct error *check_rule(const struct map *classes, const string_vector *names,
				const struct span_rule *rule)
{
	struct error *err = check_event(classes, names, rule->begin, rule->field)
				    ?: check_event(classes, names, rule->end, rule->field);
	return err ? error_wrap(err, "span '%s'", rule->name) : NULL;
}

struct error *model_check_rules(struct model *model, const struct ctf_reader *reader)
{
	AUTO_FINI(map) classes = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	if (!model->pairs_spans)
		return NULL;
	list_classes(model, reader, &classes, &names);

	size_t given = model->options.rules ? model->options.rules->count : 0;
	for (size_t i = 0; i < given; i++)
		TRY(check_rule(&classes, &names, &model->options.rules->items[i]));
	id_map_foreach(slot, &model->inputs) {
		const span_rule_vector *rules = &((struct model_input *)slot->value)->rules;
		for (size_t i = given; i < rules->count; i++) {
			AUTO(error_free)
			struct error *err = check_rule(&classes, &names, &rules->items[i]);
			if (err)
				model_warn(model, SPAN_FACTS, "%s", err->message);
		}
	}
	return NULL;
}

const struct ctf_field *function_field_of(const struct ctf_event_class *class)
{
	const char *name = ctf_event_class_name(class);
	if (strstr(name, "lttng_ust_cyg_profile") == name)
		return ctf_payload_field(class, "addr");
	return strstr(name, "user_generic:function_") == name ? ctf_payload_field(class, "this_fn")
							      : NULL;
}
