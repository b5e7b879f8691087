/* The verbs list and status. The labels are lttng's, which scripts search for. */
#include "base/format/units.h"
#include "base/text.h"
#include "cli/session/session.h"
#include "record/remote/sessions.h"

#include <string.h>
#include <time.h>

static const char *joined(struct arena *arena, json_object *list)
{
	AUTO_TEXT struct text text = { 0 };
	list_foreach(item, list)
		text_printf(&text, "%s%s", text.length ? ", " : "", json_object_get_string(item));
	return text.length ? arena_strdup(arena, text.bytes) : "none";
}

static const char *switch_text(json_object *thing)
{
	return member_flag(thing, "enabled") ? "[enabled]" : "[disabled]";
}

static const char *level_text(struct arena *arena, json_object *thing)
{
	return arena_printf(arena, "TRACE_%s (%s)",
			    level_name(member_number(thing, "level")) ?: "UNKNOWN",
			    member_text(thing, "level"));
}

const char *rule_text(struct arena *arena, json_object *rule)
{
	AUTO_TEXT struct text text = { 0 };
	text_printf(&text, "%s", member_text(rule, "pattern"));
	if (member(rule, "level"))
		text_printf(&text, " (loglevel %s %s)",
			    member_flag(rule, "level_only") ? "==" : "<=", level_text(arena, rule));
	text_printf(&text, " (type: %s) %s", member_text(rule, "kind"), switch_text(rule));
	if (member(rule, "location"))
		text_printf(&text, " [location: %s]", member_text(rule, "location"));
	if (list_count(member(rule, "exclusions")))
		text_printf(&text, " [exclusions: %s]", joined(arena, member(rule, "exclusions")));
	if (member(rule, "filter"))
		text_printf(&text, " [filter: '%s']", member_text(rule, "filter"));
	return arena_strdup(arena, text.bytes);
}

static void print_attribute(const struct invocation *invocation, json_object *channel,
			    const char *label, const char *key, const char *unit,
			    const char *if_zero)
{
	int64_t value = json_object_get_int64(member(channel, key));
	if (value <= 0)
		say(invocation, "      %-17s %s", label, value ? "infinite" : if_zero);
	else
		say(invocation, "      %-17s %llu%s", label,
		    value / (strcmp(unit, " us") == 0 ? NS_PER_US : 1), unit);
}

static void print_channel(const struct invocation *invocation, json_object *channel)
{
	say(invocation, "- %s: %s", member_text(channel, "name"), switch_text(channel));
	say(invocation, "    Attributes:");
	say(invocation, "      Event-loss mode:  %s",
	    member_flag(channel, "overwrite") ? "overwrite" : "discard");
	print_attribute(invocation, channel, "Sub-buffer size:", "subbuf_size", " bytes", "");
	print_attribute(invocation, channel, "Sub-buffer count:", "subbuf_count", "", "");
	print_attribute(invocation, channel, "Switch timer:", "flush_interval_ns", " us",
			"default");
	print_attribute(invocation, channel, "Blocking timeout:", "blocking_timeout_ns", " us",
			"0 us");
	print_attribute(invocation, channel, "Trace file count:", "file_count", " per stream",
			"unlimited");
	print_attribute(invocation, channel, "Trace file size:", "file_size", " bytes",
			"unlimited");
	say(invocation, "      Contexts:         %s",
	    joined(invocation->arena, member(channel, "contexts")));
	say(invocation, "    Statistics:");
	say(invocation, "      Recorded events:  %s", member_text(channel, "events"));
	say(invocation, "      Discarded events: %s", member_text(channel, "discarded"));
	say(invocation, "    Recording event rules:");
	list_foreach(rule, member(channel, "rules"))
		say(invocation, "      %s", rule_text(invocation->arena, rule));
	if (!list_count(member(channel, "rules")))
		say(invocation, "      None");
}

static void print_domain(const struct invocation *invocation, json_object *session,
			 const char *domain, const char *title)
{
	bool only_title = member_flag(invocation->options, "domains"), has_title = false;
	json_object *parts[] = { member(session, "trackers"), member(session, "channels") };
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		list_foreach(part, parts[i]) {
			if (!member_is(part, "domain", domain))
				continue;
			if (!has_title) {
				say(invocation, "%s", "");
				say(invocation, "=== Domain: %s ===", title);
			}
			has_title = true;
			if (!only_title && i == 0)
				say(invocation, "Tracked %s: %s", member_text(part, "attribute"),
				    joined(invocation->arena, member(part, "ids")));
			else if (!only_title)
				print_channel(invocation, part);
		}
	}
}

static const char *state_text(struct arena *arena, json_object *session)
{
	return arena_printf(arena, "[%s%s]",
			    member_is(session, "state", "started")    ? "active"
			    : member_is(session, "state", "finished") ? "finished"
								      : "inactive",
			    member_is(session, "mode", "snapshot") ||
					    member_is(session, "mode", "flight-recorder")
				    ? " snapshot"
				    : "");
}

static void print_outline(const struct invocation *invocation, json_object *session)
{
	if (member(session, "destination"))
		say(invocation, "    Streamed to: %s", member_text(session, "destination"));
	else if (member(session, "path"))
		say(invocation, "    Trace output: %s", member_text(session, "path"));
	AUTO_FREE char *undelivered =
		invocation->link ? session_delivery_problem(invocation->link, session) : NULL;
	if (undelivered)
		say(invocation, "    Warning: %s", undelivered);
	if (member(session, "failure"))
		say(invocation, "    Error: %s", member_text(session, "failure"));
}

static void print_session(const struct invocation *invocation, json_object *session)
{
	json_object *rotation = member(session, "rotation");
	say(invocation, "Recording session %s: %s", member_text(session, "name"),
	    state_text(invocation->arena, session));
	print_outline(invocation, session);
	say(invocation, "    State: %s; mode: %s%s; consumers: %s", member_text(session, "state"),
	    member_text(session, "mode"), member_flag(session, "append") ? ", appending" : "",
	    member_text(session, "consumers"));
	if (member(rotation, "period_ns"))
		say(invocation, "    Rotation timer period: %llu us",
		    member_number(rotation, "period_ns") / NS_PER_US);
	if (member(rotation, "size"))
		say(invocation, "    Rotation size threshold: %s bytes",
		    member_text(rotation, "size"));
	list_foreach(warning, member(session, "warnings"))
		say(invocation, "    Warning: %s", json_object_get_string(warning));
	print_domain(invocation, session, "kernel", "Linux kernel");
	print_domain(invocation, session, "ust", "User space");
}

/* Drop from a list those whose member differs from what an option asks for. */
static void narrow(json_object *list, const char *key, const char *wanted)
{
	for (size_t i = list_count(list); wanted && i--;)
		if (!member_is(list_item(list, i), key, wanted))
			json_object_array_del_idx(list, i, 1);
}

static struct error *show_session(struct invocation *invocation)
{
	json_object *options = invocation->options, *result;
	TRY(ask(invocation, request_on_operand(invocation, "describe"), &result));
	json_object *session = member(result, "description"),
		    *channels = member(session, "channels");
	narrow(member(session, "trackers"), "domain", member_text(options, "domain"));
	narrow(channels, "domain", member_text(options, "domain"));
	narrow(channels, "name", member_text(options, "channel"));
	if (member(options, "channel") && !list_count(channels))
		return error_new(ERROR_FAILED, "channel %s not found in session %s",
				 member_text(options, "channel"), member_text(session, "name"));
	if (member_flag(options, "json"))
		print_json(session);
	else
		print_session(invocation, session);
	return NULL;
}

static void print_events(const struct invocation *invocation, json_object *target)
{
	struct arena *arena = invocation->arena;
	if (member(target, "pid"))
		say(invocation, "PID: %s - Name: %s", member_text(target, "pid"),
		    member_text(target, "program"));
	list_foreach(event, member(target, "events")) {
		const char *level = member(event, "level") ? arena_printf(arena, " (loglevel: %s)",
									  level_text(arena, event))
							   : "";
		say(invocation, "      %s%s (type: %s) %s", member_text(event, "name"), level,
		    member_text(event, "kind"), switch_text(event));
		list_foreach(field, member_flag(invocation->options, "fields")
					    ? member(event, "fields")
					    : NULL)
			say(invocation, "        field: %s (%s)", member_text(field, "name"),
			    member_text(field, "type"));
	}
}

static struct error *show_events(struct invocation *invocation)
{
	json_object *options = invocation->options,
		    *request = request_new(invocation, "providers", ""), *result;
	bool is_kernel = member_is(options, "domain", "kernel");
	member_set_text(request, "events_of", member_text(options, "domain"));
	TRY(ask(invocation, request, &result));
	json_object *targets = member(list_item(member(result, "providers"), 0), "targets");
	list_foreach(target, is_kernel ? targets : NULL)
		narrow(member(target, "events"), "kind",
		       member_flag(options, "syscalls") ? "syscall"
		       : member_flag(options, "json")	? NULL
							: "tracepoint");
	if (member_flag(options, "json")) {
		print_json(result);
		return NULL;
	}
	say(invocation, "%s events:", is_kernel ? "Kernel" : "UST");
	say(invocation, "-------------");
	list_foreach(target, targets)
		print_events(invocation, target);
	if (!list_count(targets))
		say(invocation, "None");
	return NULL;
}

static void print_sessions(const struct invocation *invocation, json_object *sessions)
{
	list_foreach(session, sessions) {
		say(invocation, "  %zu) %s %s", session_index + 1, member_text(session, "name"),
		    state_text(invocation->arena, session));
		print_outline(invocation, session);
		if (!member(session, "id"))
			continue;
		char date[32];
		strftime(date, sizeof(date), "%F %T",
			 localtime(&(time_t){ member_number(session, "id") / NS_PER_SEC }));
		say(invocation, "    Finished %s with %s events, %s discarded; id %s", date,
		    format_count(member_number(session, "events")).text,
		    format_count(member_number(session, "discarded")).text,
		    member_text(session, "id"));
	}
}

static struct error *show_finished(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_new(invocation, "finished", ""), &result));
	json_object *sessions = member(result, "sessions");
	narrow(sessions, "name", invocation->operand_count ? invocation->operands[0] : NULL);
	if (member_flag(invocation->options, "json")) {
		print_json(result);
		return NULL;
	}
	say(invocation, "%s",
	    list_count(sessions) ? "Finished recording sessions:"
				 : "No finished recording session");
	print_sessions(invocation, sessions);
	return NULL;
}

static struct error *show_overview(struct invocation *invocation)
{
	json_object *result, *providers;
	TRY(ask(invocation, request_new(invocation, "sessions", ""), &result));
	TRY(ask(invocation, request_new(invocation, "providers", ""), &providers));
	members_copy(result, providers, "providers");
	list_foreach(name, member(result, "abandoned"))
		notice(ABANDONED_ADVICE, json_object_get_string(name));
	if (member_flag(invocation->options, "json")) {
		print_json(result);
		return NULL;
	}
	json_object *sessions = member(result, "sessions");
	say(invocation, "%s",
	    list_count(sessions) ? "Available recording sessions:"
				 : "Currently no available recording session");
	print_sessions(invocation, sessions);
	say(invocation, "%s", "");
	say(invocation, "Providers (list -u and list -k show their events):");
	list_foreach(provider, member(result, "providers")) {
		size_t count = list_count(member(provider, "targets"));
		say(invocation, "  %s: %s", member_text(provider, "name"),
		    member_text(provider, "unavailable")
			    ?: arena_printf(invocation->arena, "%zu target%s", count,
					    count == 1 ? "" : "s"));
	}
	return NULL;
}

static struct error *list(struct invocation *invocation)
{
	json_object *options = invocation->options;
	if (member_flag(options, "finished"))
		return show_finished(invocation);
	if (invocation->operand_count)
		return show_session(invocation);
	if (member(options, "channel") || member(options, "domains"))
		return error_new(ERROR_FAILED, "--channel and --domain need a session");
	if (member_flag(options, "syscalls") && !member_is(options, "domain", "kernel"))
		return error_new(ERROR_FAILED, "--syscall goes with -k");
	if (member_flag(options, "fields"))
		TRY(require_domain(invocation));
	return member(options, "domain") ? show_events(invocation) : show_overview(invocation);
}

static const struct option_row list_options[] = {
	{ "userspace", 'u', NULL, "The running programs that have tracepoints, with their events",
	  KEY_IS("domain", "ust") },
	{ "kernel", 'k', NULL, "The kernel's tracepoints", KEY_IS("domain", "kernel") },
	{ "syscall", 'S', NULL, "With -k, its system calls", TO_KEY("syscalls", AS_FLAG) },
	{ "fields", 'f', NULL, "With the fields of each", TO_KEY("fields", AS_FLAG) },
	{ "channel", 'c', "NAME", "Only this channel of the session", TO_KEY("channel", AS_TEXT) },
	{ "domain", 'd', NULL, "Only the domains of the session", TO_KEY("domains", AS_FLAG) },
	{ "finished", 0, NULL, "The sessions that have been destroyed, but not deleted",
	  TO_KEY("finished", AS_FLAG) },
	{ "jul", 'j', REFUSED(NO_AGENTS) },
	{ "log4j", 'l', REFUSED(NO_AGENTS) },
	{ "python", 'p', REFUSED(NO_AGENTS) },
	INCLUDE(json_option),
	{ 0 },
};

const struct command *const list_verbs[] = {
	VERB("list", "[SESSION]", 0, 1, list, list_options,
	     "List the sessions, one session's settings, or the events there are"),
	VERB("status", NULL, 0, 0, show_session, json_option, "Show the current session"),
	NULL,
};
