/*
 * The verb that lists what there is to trace, which is providers, their targets and their events,
 * and the verb that recovers what a dead daemon left in its rings.
 */
#include "record/kernel/events/listing.h"
#include "record/kernel/machine.h"
#include "record/recorder/recovery.h"
#include "record/recorder/user/targets.h"
#include "record/sessions/state.h"

static const char *field_type(struct arena *arena, const struct schema_field *field)
{
	if (field->shape == SCHEMA_STRING || field->is_text)
		return "string";
	if (field->shape == SCHEMA_FLOAT)
		return field->size == sizeof(float) ? "float" : "double";
	const char *integer = arena_printf(arena, "%s%sint%d", field->label_count ? "enum " : "",
					   field->is_signed ? "" : "u", field->size * 8);
	if (field->shape == SCHEMA_ARRAY)
		return arena_printf(arena, "%s[%u]", integer, field->count);
	return field->shape == SCHEMA_SEQUENCE ? arena_printf(arena, "%s[]", integer) : integer;
}

static void describe_event(struct call *call, json_object *target, const struct schema_event *event,
			   const char *kind, bool is_enabled)
{
	json_object *to = list_add_object(member_list(target, "events"));
	member_set_text(to, "name", event->name);
	member_set_text(to, "kind", kind);
	member_set_flag(to, "enabled", is_enabled);
	if (event->has_level)
		member_set_number(to, "level", event->level);
	json_object *fields = member_list(to, "fields");
	for (size_t i = 0; i < event->field_count; i++) {
		bool is_length =
			i + 1 < event->field_count && event->fields[i + 1].shape == SCHEMA_SEQUENCE;
		if (is_length)
			continue;
		json_object *field = list_add_object(fields);
		member_set_text(field, "name", event->fields[i].name);
		member_set_text(field, "type", field_type(call->arena, &event->fields[i]));
	}
}

static struct error *list_programs(struct call *call, json_object *targets, bool with_events)
{
	AUTO_VECTOR target_vector programs = { 0 };
	TRY(targets_list(call->arena, &programs));
	vector_foreach(program, &programs) {
		json_object *target = list_add_object(targets);
		member_set_number(target, "pid", program->pid);
		member_set_number(target, "uid", program->uid);
		member_set_text(target, "program", program->program);
		for (size_t i = 0; with_events && i < program->event_count; i++)
			describe_event(call, target, &program->events[i].schema, "tracepoint",
				       program->events[i].is_enabled);
	}
	return NULL;
}

static bool is_recording(const struct session *session, enum rule_kind kind, const char *name)
{
	vector_foreach(channel, &session->config->channels) {
		if (!session->is_started || (*channel)->domain != DOMAIN_KERNEL ||
		    !(*channel)->is_enabled)
			continue;
		vector_foreach(rule, &(*channel)->rules)
			if (rule->is_enabled && rule->kind == kind && rule_matches(rule, name, 0))
				return true;
	}
	return false;
}

static void describe_kernel_events(struct call *call, json_object *target,
				   const schema_event_vector *events, enum rule_kind kind)
{
	vector_foreach(event, events) {
		bool is_enabled = false;
		vector_foreach(session, &call->control->sessions)
			is_enabled |= is_recording(*session, kind, event->name);
		describe_event(call, target, event, kind == RULE_SYSCALL ? "syscall" : "tracepoint",
			       is_enabled);
	}
}

static struct error *list_kernel(struct call *call, json_object *targets, bool with_events)
{
	AUTO_VECTOR schema_event_vector tracepoints = { 0 };
	AUTO_VECTOR schema_event_vector syscalls = { 0 };
	if (!may_trace_kernel())
		return privilege_error();
	json_object *target = list_add_object(targets);
	if (!with_events)
		return NULL;
	TRY(kernel_list_tracepoints(call->arena, &tracepoints));
	TRY(kernel_list_syscalls(call->arena, &syscalls));
	describe_kernel_events(call, target, &tracepoints, RULE_TRACEPOINT);
	describe_kernel_events(call, target, &syscalls, RULE_SYSCALL);
	return NULL;
}

struct error *verb_providers(struct call *call)
{
	const char *only = member_text(call->request, "events_of");
	if (only && WORD_INDEX(domain_names, only) < 0)
		return error_new(ERROR_USAGE, "no provider is named '%s'; there are: ust kernel",
				 only);
	for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
		if (only && WORD_INDEX(domain_names, only) != domain)
			continue;
		json_object *provider = list_add_object(member_list(call->result, "providers"));
		member_set_text(provider, "name", domain_names[domain]);
		AUTO(error_free)
		struct error *err = (domain == DOMAIN_USER ? list_programs : list_kernel)(
			call, member_list(provider, "targets"), only != NULL);
		if (err && only)
			return TAKE(err);
		member_set_text(provider, "unavailable", err ? err->message : NULL);
	}
	return NULL;
}

struct error *verb_recover(struct call *call)
{
	AUTO_VECTOR recovered_vector recovered = { 0 };
	TRY(path_check(member_text(call->request, "path")));
	TRY(recover_channels(call->arena, member_text(call->request, "session"),
			     member_text(call->request, "path"), &recovered));
	json_object *channels = member_list(call->result, "channels");
	vector_foreach(channel, &recovered) {
		json_object *to = list_add_object(channels);
		member_set_text(to, "session", channel->session);
		member_set_text(to, "channel", channel->channel);
		member_set_text(to, "path", channel->path);
		member_set_number(to, "events", channel->events);
		member_set_number(to, "discarded", channel->lost);
	}
	return NULL;
}
