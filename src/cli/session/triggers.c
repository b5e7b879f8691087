/*
 * The verbs for triggers. The command line of lttng's add-trigger is in parts, each with a table:
 * the trigger's own options, a --condition with its options, and each --action with its options.
 */
#include "base/format/units.h"
#include "base/text.h"
#include "cli/session/session.h"

#include <limits.h>
#include <string.h>

#define CONDITION "event-rule-matches"

static const struct option_row owner_option[] = {
	{ "owner-uid", REFUSED("each user adds their own triggers") },
	{ 0 },
};

static const struct option_row trigger_options[] = {
	{ "name", 0, "NAME", "Call it this", TO_KEY("name", AS_TEXT) },
	INCLUDE(owner_option),
	{ 0 },
};

static const struct option_row condition_options[] = {
	HEADING("The condition, and its RULE:"),
	{ "condition", 0, "CONDITION", "There is one: " CONDITION, TO_KEY("condition", AS_TEXT) },
	{ "type", 't', "TYPE", "user, kernel, syscall, kprobe or uprobe", TO_KEY("type", AS_TEXT) },
	{ "name", 'n', "PATTERN", "The events that match", TO_KEY("pattern", AS_TEXT) },
	{ "event-name", 'E', "PATTERN", TO_KEY("pattern", AS_TEXT) },
	{ "exclude-name", 'x', "PATTERN", "But not these", TO_KEY("exclusions", AS_LIST) },
	{ "filter", 'f', "EXPR", "Only when this is true", TO_KEY("filter", AS_TEXT) },
	{ "log-level", 'l', "LEVEL[..]", "Only at this level or, with the dots, one more severe",
	  TO_KEY("level", AS_TEXT) },
	{ "location", 'L', "PLACE", "Where the kprobe or uprobe goes",
	  TO_KEY("location", AS_TEXT) },
	{ "capture", REFUSED("it serves the action notify") },
	{ 0 },
};

static const struct option_row action_options[] = {
	HEADING("Each action:"),
	{ "action", 0, "ACTION",
	  "start-session, stop-session, rotate-session or snapshot-session, then a session",
	  TO_KEY("action", AS_TEXT) },
	{ "rate-policy", 0, "POLICY", "Only on every:N hits, or once-after:N",
	  TO_KEY("policy", AS_TEXT) },
	HEADING("For a snapshot:"),
	{ "before", 0, "TIME", "Begin this long before the event", TO_KEY("before_ns", AS_TIME) },
	{ "after", 0, "TIME", "Wait, and end this long after it", TO_KEY("after_ns", AS_TIME) },
	{ "name", 'n', "NAME", "Begin the name of its folder with this", TO_KEY("name", AS_TEXT) },
	{ "max-size", 'm', "SIZE", "Take only about this much", TO_KEY("max_size", AS_SIZE) },
	{ "path", 0, "DIR", "Write it in this folder", TO_KEY("path", AS_PATH),
	  .completes = COMPLETE_FOLDERS },
	{ "url", 0, "DIR", TO_KEY("path", AS_PATH) },
	{ "ctrl-url", REFUSED(NO_NETWORK) },
	{ "data-url", REFUSED(NO_NETWORK) },
	{ 0 },
};

/* For help, which shows them together. */
static const struct option_row all_parts[] = {
	INCLUDE(trigger_options), INCLUDE(condition_options), INCLUDE(action_options), { 0 }
};

static const struct rule_type {
	const char *name, *short_name, *domain, *kind;
} rule_types[] = {
	{ "user:tracepoint", "user", "ust", "tracepoint" },
	{ "kernel:tracepoint", "kernel", "kernel", "tracepoint" },
	{ "kernel:syscall", "syscall", "kernel", "syscall" },
	{ "kernel:syscall:entry+exit", "syscall:entry+exit", "kernel", "syscall" },
	{ "kernel:kprobe", "kprobe", "kernel", "probe" },
	{ "kernel:uprobe", "uprobe", "kernel", "userspace-probe" },
};

static struct error *take_condition(struct invocation *invocation, json_object *values,
				    json_object *request)
{
	if (!member_is(values, "condition", CONDITION))
		return error_new(ERROR_FAILED,
				 "the condition '%s' is not supported; there is " CONDITION,
				 member_text(values, "condition"));
	if (member(request, "rule"))
		return error_new(ERROR_FAILED, "a trigger has one --condition");
	const struct rule_type *type = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(rule_types); i++)
		if (member_is(values, "type", rule_types[i].name) ||
		    member_is(values, "type", rule_types[i].short_name))
			type = &rule_types[i];
	if (!type)
		return error_new(
			ERROR_FAILED,
			"--type=%s is not supported; there are: user kernel syscall kprobe uprobe",
			member_text(values, "type") ?: "");

	json_object *rule = member_object(request, "rule");
	const char *location = member_text(values, "location"),
		   *level = member_text(values, "level");
	member_set_text(request, "domain", type->domain);
	member_set_text(rule, "kind", type->kind);
	member_set_text(rule, "pattern", location ? "probe" : "*");
	members_copy(rule, values, "pattern exclusions filter");
	if (location)
		TRY(rule_set_location(invocation, rule, location));
	if (!level || strcmp(level, "..") == 0)
		return NULL;
	const char *dots = strstr(level, "..");
	if (dots && !dots[2])
		return rule_set_level(rule, arena_strndup(invocation->arena, level, dots - level),
				      false);
	return rule_set_level(rule, level, true);
}

static struct error *take_action(json_object *values, const char *session, json_object *request)
{
	json_object *action = list_add_object(member_list(request, "actions"));
	members_copy(action, values, "action before_ns after_ns");
	member_set_text(action, "session", session);
	bool has_output =
		member(values, "name") || member(values, "path") || member(values, "max_size");
	if (has_output)
		members_copy(member_object(action, "output"), values, "name path max_size");
	if (!member_is(values, "action", "notify") && !session)
		return error_new(ERROR_FAILED, "--action=%s needs a session",
				 member_text(values, "action"));
	if (!member_is(values, "action", "snapshot-session") &&
	    (has_output || member(values, "before_ns") || member(values, "after_ns")))
		return error_new(ERROR_FAILED, "--action=%s takes no option but --rate-policy",
				 member_text(values, "action"));

	const char *policy = member_text(values, "policy");
	if (!policy)
		return NULL;
	const char *key = strncmp(policy, "every:", 6) == 0	    ? "every"
			  : strncmp(policy, "once-after:", 11) == 0 ? "once_after"
								    : NULL;
	uint64_t count;
	if (!key)
		return error_new(ERROR_FAILED, "--rate-policy is every:N or once-after:N, not '%s'",
				 policy);
	TRY(parse_count(strchr(policy, ':') + 1, &count));
	member_set_number(action, key, count);
	return NULL;
}

static bool is_option(const char *word, const char *option)
{
	return strcspn(word, "=") == strlen(option) && starts_with(word, option);
}

static struct error *take_part(struct invocation *invocation, const char **words, size_t count,
			       json_object *request)
{
	bool is_action = is_option(words[0], "--action"),
	     is_condition = is_option(words[0], "--condition");
	struct command_line *line = invocation->line;
	line->argc = (int)count + 1;
	line->argv = ARENA_ARRAY(line->arena, char *, count + 2);
	line->argv[0] = "add-trigger";
	memcpy(line->argv + 1, words, count * sizeof(*words));
	AUTO_JSON json_object *values = json_object_new_object();
	TRY(options_parse_table(line,
				is_action      ? action_options
				: is_condition ? condition_options
					       : trigger_options,
				values));
	if (line->operand_count > is_action)
		return error_new(ERROR_FAILED, "add-trigger does not expect '%s'",
				 line->operands[is_action]);
	if (is_action)
		return take_action(values, line->operands[0], request);
	if (is_condition)
		return take_condition(invocation, values, request);
	members_copy(request, values, "name");
	return NULL;
}

static struct error *add_trigger(struct invocation *invocation)
{
	json_object *request = request_new(invocation, "add-trigger", ""), *result;
	const char **words = invocation->operands;
	for (size_t start = 0, end = 1; end <= invocation->operand_count; end++) {
		if (end < invocation->operand_count && !is_option(words[end], "--action") &&
		    !is_option(words[end], "--condition"))
			continue;
		TRY(take_part(invocation, words + start, end - start, request));
		start = end;
	}
	if (!member(request, "rule") || !member(request, "actions"))
		return error_new(ERROR_FAILED, "a trigger needs a --condition and an --action");
	TRY(ask(invocation, request, &result));
	say(invocation, "Added trigger `%s`.", member_text(result, "name"));
	return NULL;
}

static void print_action(const struct invocation *invocation, json_object *action)
{
	AUTO_TEXT struct text line = { 0 };
	const char *name = member_text(action, "action");
	text_printf(&line, "%.*s session `%s`", (int)strcspn(name, "-"), name,
		    member_text(action, "session"));
	if (member(action, "before_ns"))
		text_printf(&line, ", from %s before",
			    format_duration(member_number(action, "before_ns")).text);
	if (member(action, "after_ns"))
		text_printf(&line, ", until %s after",
			    format_duration(member_number(action, "after_ns")).text);
	if (member(member(action, "output"), "path"))
		text_printf(&line, ", path: %s", member_text(member(action, "output"), "path"));
	if (member(action, "every"))
		text_printf(&line, ", rate policy: every %s occurrences",
			    member_text(action, "every"));
	if (member(action, "once_after"))
		text_printf(&line, ", rate policy: once after %s occurrences",
			    member_text(action, "once_after"));
	say(invocation, "    %s", line.bytes);
	say(invocation, "      runs: %s, skipped: %s", member_text(action, "runs"),
	    member_text(action, "skipped"));
	if (member(action, "failure"))
		say(invocation, "      errors: %s, the last: %s", member_text(action, "failures"),
		    member_text(action, "failure"));
	else
		say(invocation, "      errors: none");
}

static struct error *list_triggers(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_new(invocation, "triggers", ""), &result));
	if (member_flag(invocation->options, "json")) {
		print_json(result);
		return NULL;
	}
	list_foreach(trigger, member(result, "triggers")) {
		say(invocation, "- name: %s", member_text(trigger, "name"));
		say(invocation, "  condition: event rule matches");
		say(invocation, "    rule: %s %s", member_text(trigger, "domain"),
		    rule_text(invocation->arena, member(trigger, "rule")));
		say(invocation, "    hits: %s, discarded: %s", member_text(trigger, "hits"),
		    member_text(trigger, "discarded"));
		say(invocation, "  actions:");
		list_foreach(action, member(trigger, "actions"))
			print_action(invocation, action);
		say(invocation, "  errors: %s", member_text(trigger, "failure") ?: "none");
	}
	return NULL;
}

static struct error *remove_trigger(struct invocation *invocation)
{
	json_object *request = request_new(invocation, "remove-trigger", ""), *result;
	member_set_text(request, "name", invocation->operands[0]);
	TRY(ask(invocation, request, &result));
	say(invocation, "Removed trigger `%s`.", invocation->operands[0]);
	return NULL;
}

const struct command *const trigger_verbs[] = {
	VERB("add-trigger", "--condition=" CONDITION " RULE --action=ACTION...", 0, INT_MAX,
	     add_trigger, all_parts, "Act on a session when an event happens",
	     .parses_its_options = true,
	     .examples = "tracelight session add-trigger --condition=" CONDITION " --type=user \\\n"
			 "    --name=http:reply --filter='latency > 50' \\\n"
			 "    --action=snapshot-session web --before=200ms --after=100ms"),
	VERB("list-triggers", NULL, 0, 0, list_triggers, json_option,
	     "List the triggers, and what they have done"),
	VERB("remove-trigger", "TRIGGER", 1, 1, remove_trigger, owner_option, "Remove a trigger"),
	NULL,
};
