/* The verbs that say what a session records: channels, events, contexts and tracked processes. */
#include "cli/session/session.h"
#include "record/recorder/drain/contexts.h"

#include <string.h>

#define IN_CHANNEL "session domain channel"

typedef struct error *each_fn(struct invocation *invocation, const char *name);

static struct error *for_each(struct invocation *invocation, json_object *names, each_fn *each)
{
	TRY(require_domain(invocation));
	if (!list_count(names))
		return error_new(ERROR_FAILED, "nothing is named; see --help");
	struct error *err = NULL;
	list_foreach(name, names)
		err = keep_later_error(err, each(invocation, json_object_get_string(name)));
	return err;
}

static struct error *for_each_operand(struct invocation *invocation, each_fn *each)
{
	json_object *names = member_list(invocation->options, "names");
	list_add_split(names, invocation->operand_count ? invocation->operands[0] : "");
	return for_each(invocation, names, each);
}

static const char *domain_of(const struct invocation *invocation)
{
	return member_is(invocation->options, "domain", "ust") ? "ust" : "Kernel";
}

static struct error *enable_channel(struct invocation *invocation, const char *name)
{
	json_object *request = request_new(invocation, "enable-channel", "session"), *result;
	member_set_text(member_set(request, "channel", channel_settings(invocation->options)),
			"name", name);
	TRY(ask(invocation, request, &result));
	say(invocation, "%s channel %s enabled for session %s", domain_of(invocation), name,
	    member_text(result, "session"));
	return NULL;
}

static struct error *enable_channels(struct invocation *invocation)
{
	return for_each_operand(invocation, enable_channel);
}

static const struct option_row enable_channel_options[] = {
	{ "output", NO_EFFECT("buffers are always mapped") },
	INCLUDE(channel_options),
	{ 0 },
};

static struct error *disable_channel(struct invocation *invocation, const char *name)
{
	json_object *request = request_new(invocation, "disable-channel", "session domain"),
		    *result;
	member_set_text(request, "channel", name);
	TRY(ask(invocation, request, &result));
	say(invocation, "%s channel %s disabled for session %s", domain_of(invocation), name,
	    member_text(result, "session"));
	return NULL;
}

static struct error *disable_channels(struct invocation *invocation)
{
	return for_each_operand(invocation, disable_channel);
}

static struct error *add_rule(struct invocation *invocation, const char *pattern, const char *kind,
			      json_object **result)
{
	static const char *const probes[] = { "probe", "function", "userspace-probe" };
	json_object *options = invocation->options,
		    *request = request_new(invocation, "enable-event", IN_CHANNEL);
	json_object *rule = member_object(request, "rule");
	members_copy(rule, options, "filter exclusions");
	member_set_text(rule, "pattern", pattern);
	member_set_text(rule, "kind", kind);
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		if (!member(options, probes[i]))
			continue;
		if (member(rule, "kind"))
			return error_new(ERROR_FAILED, "--%s conflicts with --%s", probes[i],
					 member_text(rule, "kind"));
		member_set_text(rule, "kind", probes[i]);
		TRY(rule_set_location(invocation, rule, member_text(options, probes[i])));
	}
	if (member(options, "level") && member(options, "only_level"))
		return error_new(ERROR_FAILED, "--loglevel conflicts with --loglevel-only");
	const char *level = member_text(options, "level") ?: member_text(options, "only_level");
	struct error *err =
		level ? rule_set_level(rule, level, member(options, "only_level")) : NULL;
	if (err)
		*invocation->status = EXIT_BAD_LEVEL;
	TRY(err);
	return ask(invocation, request, result);
}

struct error *rule_set_level(json_object *rule, const char *text, bool is_only)
{
	int level;
	AUTO(error_free) struct error *err = level_parse(text, &level);
	if (err)
		return error_new(ERROR_FAILED, "%s", err->message);
	member_set_number(rule, "level", level);
	member_set_flag(rule, "level_only", is_only);
	return NULL;
}

struct error *rule_set_location(struct invocation *invocation, json_object *rule,
				const char *location)
{
	// The daemon has another working directory.
	int method = strncmp(location, "elf:", 4) == 0 || strncmp(location, "sdt:", 4) == 0 ? 4 : 0;
	if (member_is(rule, "kind", "userspace-probe") && strchr(location, '/')) {
		AUTO_FREE char *absolute = NULL;
		TRY(absolute_path(location + method, &absolute));
		location = arena_printf(invocation->arena, "%.*s%s", method, location, absolute);
	}
	member_set_text(rule, "location", location);
	return NULL;
}

static struct error *enable_event(struct invocation *invocation, const char *pattern)
{
	json_object *result = NULL;
	TRY(add_rule(invocation, pattern, member_text(invocation->options, "kind"), &result));
	say(invocation, "%s event %s created in channel %s", domain_of(invocation), pattern,
	    member_text(result, "channel"));
	return NULL;
}

static struct error *check_all(const struct invocation *invocation)
{
	if (invocation->operand_count)
		return error_new(ERROR_FAILED, "--all takes no name, but there is '%s'",
				 invocation->operands[0]);
	return require_domain(invocation);
}

static struct error *enable_events(struct invocation *invocation)
{
	if (!member_flag(invocation->options, "all"))
		return for_each_operand(invocation, enable_event);
	TRY(check_all(invocation));
	const char *kind = member_text(invocation->options, "kind");
	json_object *result = NULL;
	TRY(add_rule(invocation, "*", kind, &result));
	if (!kind && member_is(invocation->options, "domain", "kernel"))
		TRY(add_rule(invocation, "*", "syscall", &result));
	say(invocation, "All %s %ss are enabled in channel %s", domain_of(invocation),
	    kind ?: "event", member_text(result, "channel"));
	return NULL;
}

static const struct option_row rule_options[] = {
	{ "tracepoint", 0, NULL, "Tracepoints", KEY_IS("kind", "tracepoint") },
	{ "syscall", 0, NULL, "System calls", KEY_IS("kind", "syscall") },
	{ "channel", 'c', "NAME", "In this channel (channel0)", TO_KEY("channel", AS_TEXT) },
	INCLUDE(domain_options),
	{ 0 },
};

static const struct option_row enable_event_options[] = {
	{ "all", 'a', NULL, "Every event", TO_KEY("all", AS_FLAG) },
	{ "exclude", 'x', "PATTERNS", "But not these", TO_KEY("exclusions", AS_LIST) },
	{ "filter", 'f', "EXPR", "Only when this is true, as in 'size > 4096'",
	  TO_KEY("filter", AS_TEXT) },
	{ "loglevel", 0, "LEVEL", "Only those at least this severe", TO_KEY("level", AS_TEXT) },
	{ "loglevel-only", 0, "LEVEL", "Only those at this level", TO_KEY("only_level", AS_TEXT) },
	{ "probe", 0, "PLACE", "A probe in the kernel, at SYMBOL[+OFFSET] or an address",
	  TO_KEY("probe", AS_TEXT) },
	{ "function", 0, "PLACE", "Entry to and return from a kernel function",
	  TO_KEY("function", AS_TEXT) },
	{ "userspace-probe", 0, "PLACE", "A probe at PATH:FUNCTION or sdt:PATH:PROVIDER:NAME",
	  TO_KEY("userspace-probe", AS_TEXT) },
	INCLUDE(rule_options),
	{ 0 },
};

/* With `pattern` NULL, all. */
static struct error *disable_event(struct invocation *invocation, const char *pattern)
{
	json_object *request = request_new(invocation, "disable-event", IN_CHANNEL " kind"),
		    *result;
	const char *kind = member_text(request, "kind") ?: "any";
	member_set_text(request, "pattern", pattern);
	TRY(ask(invocation, request, &result));
	if (pattern)
		say(invocation, "%s %s of type %s disabled in channel %s for session %s",
		    domain_of(invocation), pattern, kind, member_text(result, "channel"),
		    member_text(result, "session"));
	else
		say(invocation, "All %s events of type %s are disabled in channel %s",
		    domain_of(invocation), kind, member_text(result, "channel"));
	return NULL;
}

static struct error *disable_events(struct invocation *invocation)
{
	if (!member_flag(invocation->options, "all"))
		return for_each_operand(invocation, disable_event);
	TRY(check_all(invocation));
	return disable_event(invocation, NULL);
}

static const struct option_row disable_event_options[] = {
	{ "all-events", 'a', NULL, "Every rule", TO_KEY("all", AS_FLAG) },
	{ "all", TO_KEY("all", AS_FLAG) },
	{ "probe", 0, NULL, "Kernel probes", KEY_IS("kind", "probe") },
	{ "function", 0, NULL, "Kernel functions", KEY_IS("kind", "function") },
	INCLUDE(rule_options),
	{ 0 },
};

static struct error *add_context(struct invocation *invocation, const char *name)
{
	json_object *request = request_new(invocation, "add-context", IN_CHANNEL), *result;
	const char *channel = member_text(request, "channel");
	member_set_text(request, "context", name);
	TRY(ask(invocation, request, &result));
	say(invocation, "%s context %s added to %s%s", domain_of(invocation), name,
	    channel ? "channel " : "all channels", channel ?: "");
	return NULL;
}

static struct error *add_contexts(struct invocation *invocation)
{
	json_object *options = invocation->options;
	if (!member_flag(options, "list"))
		return for_each(invocation, member(options, "contexts"), add_context);
	unsigned domains = member_is(options, "domain", "ust") ? 1U << DOMAIN_USER
			   : member(options, "domain")	       ? 1U << DOMAIN_KERNEL
							       : ~0U;
	AUTO_VECTOR string_vector names = { 0 };
	context_names(domains, &names);
	vector_foreach(name, &names)
		say(invocation, "%s", *name);
	return NULL;
}

static const struct option_row add_context_options[] = {
	{ "type", 't', "NAME", "This one; can be repeated", TO_KEY("contexts", AS_LIST) },
	{ "list", 0, NULL, "List those there are", TO_KEY("list", AS_FLAG) },
	{ "channel", 'c', "NAME", "Only in this channel", TO_KEY("channel", AS_TEXT) },
	INCLUDE(domain_options),
	{ 0 },
};

static const struct attribute {
	const char *name, *title;
} attributes[] = {
	{ "pid", "process ID" }, { "vpid", "virtual process ID" },
	{ "uid", "user ID" },	 { "vuid", "virtual user ID" },
	{ "gid", "group ID" },	 { "vgid", "virtual group ID" },
};

static struct error *change_tracker(struct invocation *invocation,
				    const struct attribute *attribute, bool adds)
{
	json_object *request =
			    request_new(invocation, adds ? "track" : "untrack", "session domain"),
		    *result;
	json_object *ids = member(invocation->options, attribute->name);
	bool is_all = member_flag(invocation->options, "all");
	if (is_all == (list_count(ids) > 0))
		return error_new(ERROR_FAILED, "--%s takes either a list or --all",
				 attribute->name);
	member_set_text(request, "attribute", attribute->name);
	if (!is_all)
		member_set(request, "ids", json_object_get(ids));
	TRY(ask(invocation, request, &result));
	if (is_all)
		say(invocation, "The %s tracking policy is set to `%s all`", attribute->title,
		    adds ? "include" : "exclude");
	list_foreach(id, ids)
		say(invocation, "%s %s %s the %s tracker inclusion set", adds ? "Added" : "Removed",
		    json_object_get_string(id), adds ? "to" : "from", attribute->title);
	return NULL;
}

static struct error *change_trackers(struct invocation *invocation, bool adds)
{
	TRY(require_domain(invocation));
	bool has_any = false;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		if (!member(invocation->options, attributes[i].name))
			continue;
		has_any = true;
		TRY(change_tracker(invocation, &attributes[i], adds));
	}
	return has_any ? NULL
		       : error_new(ERROR_FAILED,
				   "say by what: --pid, --vpid, --uid, --vuid, --gid or --vgid");
}

static struct error *track(struct invocation *invocation)
{
	return change_trackers(invocation, true);
}

static struct error *untrack(struct invocation *invocation)
{
	return change_trackers(invocation, false);
}

static const struct option_row tracker_options[] = {
	{ "pid", 'p', "LIST", "Processes", TO_KEY("pid", AS_LIST), .need = VALUE_IF_GIVEN },
	{ "uid", 0, "LIST", "Users, by number or name (kernel only)", TO_KEY("uid", AS_LIST),
	  .need = VALUE_IF_GIVEN },
	{ "gid", 0, "LIST", "Groups (kernel only)", TO_KEY("gid", AS_LIST),
	  .need = VALUE_IF_GIVEN },
	{ "vpid", 0, "LIST", "Processes, as their own namespace numbers them",
	  TO_KEY("vpid", AS_LIST), .need = VALUE_IF_GIVEN },
	{ "vuid", 0, "LIST", "Users, likewise", TO_KEY("vuid", AS_LIST), .need = VALUE_IF_GIVEN },
	{ "vgid", 0, "LIST", "Groups, likewise", TO_KEY("vgid", AS_LIST), .need = VALUE_IF_GIVEN },
	{ "all", 'a', NULL, "All, in place of the list", TO_KEY("all", AS_FLAG) },
	INCLUDE(domain_options),
	{ 0 },
};

const struct command *const channel_verbs[] = {
	VERB("enable-channel", "CHANNEL[,CHANNEL...]", 1, 1, enable_channels,
	     enable_channel_options,
	     "Add a channel, which is a set of buffers, or enable one again"),
	VERB("disable-channel", "CHANNEL[,CHANNEL...]", 1, 1, disable_channels, domain_options,
	     "Stop a channel taking events"),
	VERB("enable-event", "[PATTERN[,PATTERN...]]", 0, 1, enable_events, enable_event_options,
	     "Record the events that match, where * matches anything"),
	VERB("disable-event", "[PATTERN[,PATTERN...]]", 0, 1, disable_events, disable_event_options,
	     "Switch off the rules that were enabled with these patterns"),
	VERB("add-context", NULL, 0, 0, add_contexts, add_context_options,
	     "Add a field, such as vpid or procname, to every event"),
	VERB("track", NULL, 0, 0, track, tracker_options,
	     "Record only certain processes, users or groups"),
	VERB("untrack", NULL, 0, 0, untrack, tracker_options, "Take them off that list"),
	NULL,
};
