/* The verbs that take snapshots, and that rotate a trace into chunks. */
#include "cli/session/session.h"

#include <string.h>

static struct error *output_request(struct invocation *invocation, const char *verb,
				    json_object **request)
{
	*request = request_new(invocation, verb, "session");
	json_object *output = member_object(*request, "output");
	members_copy(output, invocation->options, "name max_size");
	AUTO_FREE char *path = NULL;
	if (invocation->operand_count > 1)
		TRY(absolute_path(invocation->operands[1], &path));
	member_set_text(output, "path", path);
	return NULL;
}

static struct error *record_snapshot(struct invocation *invocation)
{
	json_object *request, *result;
	TRY(output_request(invocation, "snapshot", &request));
	TRY(ask(invocation, request, &result));
	say(invocation, "Snapshot recorded successfully for session %s",
	    member_text(result, "session"));
	const char *path = member_text(result, "path") ?: "",
		   *destination = member_text(member(result, "description"), "destination");
	if (destination && !member(member(request, "output"), "path"))
		path = arena_printf(invocation->arena, "%s/%s", destination, basename(path));
	say(invocation, "Snapshot written at: %s", path);
	return NULL;
}

static void print_output(const struct invocation *invocation, json_object *output)
{
	const char *limit = member_number(output, "max_size")
				    ? arena_printf(invocation->arena, " (max size: %s bytes)",
						   member_text(output, "max_size"))
				    : "";
	if (output)
		say(invocation, "    [%s] %s: %s%s", member_text(output, "id"),
		    member_text(output, "name"), member_text(output, "path"), limit);
	else
		say(invocation, "    None");
}

static struct error *add_output(struct invocation *invocation)
{
	json_object *request, *result;
	TRY(output_request(invocation, "add-output", &request));
	TRY(ask(invocation, request, &result));
	say(invocation, "Snapshot output successfully added for session %s",
	    member_text(result, "session"));
	print_output(invocation, member(member(result, "description"), "snapshot_output"));
	return NULL;
}

static struct error *list_outputs(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_new(invocation, "describe", "session"), &result));
	json_object *output = member(member(result, "description"), "snapshot_output");
	if (member_flag(invocation->options, "json")) {
		AUTO_JSON json_object *listing = json_object_new_object();
		members_copy(listing, member(result, "description"), "snapshot_output");
		print_json(listing);
		return NULL;
	}
	say(invocation, "Snapshot output list for session %s", member_text(result, "session"));
	print_output(invocation, output);
	return NULL;
}

static struct error *delete_output(struct invocation *invocation)
{
	json_object *request = request_new(invocation, "delete-output", "session"), *result;
	const char *which = invocation->operand_count > 1
				    ? invocation->operands[1]
				    : member_text(invocation->options, "name");
	if (!which)
		return error_new(ERROR_FAILED, "del-output needs the id or name of an output");
	member_set_text(request, "output", which);
	TRY(ask(invocation, request, &result));
	say(invocation, "Snapshot output %s successfully deleted for session %s", which,
	    member_text(result, "session"));
	return NULL;
}

static const struct choice actions[] = {
	{ "record", "Write a snapshot now", .data = record_snapshot },
	{ "add-output", "Set where snapshots go", .data = add_output },
	{ "list-output", "Show where they go", .data = list_outputs },
	{ "del-output", "Remove that setting, by its id or name", .data = delete_output },
	{ 0 },
};

static struct error *snapshot(struct invocation *invocation)
{
	const struct choice *action = choice_find(actions, invocation->operands[0]);
	if (!action)
		return error_new(ERROR_USAGE, "snapshot has no action '%s'",
				 invocation->operands[0]);
	return ((verb_fn *)action->data)(invocation);
}

static const struct option_row snapshot_options[] = {
	{ "name", 'n', "NAME", "Begin the name of a snapshot's folder with this",
	  TO_KEY("name", AS_TEXT) },
	{ "max-size", 'm', "SIZE", "Take only about this much, of the latest events",
	  TO_KEY("max_size", AS_SIZE) },
	{ "json", 0, NULL, "List as JSON", TO_KEY("json", AS_FLAG) },
	{ "ctrl-url", 'C', REFUSED(NO_NETWORK) },
	{ "data-url", 'D', REFUSED(NO_NETWORK) },
	INCLUDE(session_option),
	{ 0 },
};

static struct error *rotate(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "rotate"), &result));
	say(invocation, "Trace chunk archive for session %s is now readable at %s",
	    member_text(result, "session"), member_text(result, "path"));
	return NULL;
}

static struct error *enable_rotation(struct invocation *invocation)
{
	json_object *request = request_new(invocation, "enable-rotation", "session"), *result;
	json_object *rotation = member_object(request, "rotation");
	members_copy(rotation, invocation->options, "period_ns size");
	if (!json_object_object_length(rotation))
		return error_new(ERROR_FAILED, "say when: --timer or --size");
	TRY(ask(invocation, request, &result));
	const char *session = member_text(result, "session");
	if (member(rotation, "period_ns"))
		say(invocation, "Enabled periodic rotations every %llu us on session %s",
		    member_number(rotation, "period_ns") / NS_PER_US, session);
	if (member(rotation, "size"))
		say(invocation, "Enabled size-based rotations every %s bytes written on session %s",
		    member_text(rotation, "size"), session);
	return NULL;
}

static const struct option_row enable_rotation_options[] = {
	{ "timer", 0, "TIME", "This often (500ms, 10s, 1h; a bare number is microseconds)",
	  TO_KEY("period_ns", AS_MICROSECONDS) },
	{ "size", 0, "SIZE", "Whenever a chunk has reached this size", TO_KEY("size", AS_SIZE) },
	INCLUDE(session_option),
	{ 0 },
};

static struct error *disable_rotation(struct invocation *invocation)
{
	json_object *request = request_new(invocation, "disable-rotation", "session period size"),
		    *result;
	if (!member(request, "period") && !member(request, "size"))
		return error_new(ERROR_FAILED, "say which: --timer or --size");
	TRY(ask(invocation, request, &result));
	if (member(request, "period"))
		say(invocation, "Disabled periodic rotation on session %s",
		    member_text(result, "session"));
	if (member(request, "size"))
		say(invocation, "Disabled size-based rotation on session %s",
		    member_text(result, "session"));
	return NULL;
}

static const struct option_row disable_rotation_options[] = {
	{ "timer", 0, NULL, "By the clock", TO_KEY("period", AS_FLAG) },
	{ "size", 0, NULL, "By size", TO_KEY("size", AS_FLAG) },
	INCLUDE(session_option),
	{ 0 },
};

const struct command *const output_verbs[] = {
	VERB("snapshot", "record [DIR] | add-output DIR | list-output | del-output ID", 1, 2,
	     snapshot, snapshot_options,
	     "Write what a snapshot session's buffers hold, or say where to",
	     .completes = COMPLETE_FOLDERS, .keywords = actions),
	VERB("rotate", "[SESSION]", 0, 1, rotate, no_wait_option,
	     "Move the trace so far into archives/, and go on in a new chunk"),
	VERB("enable-rotation", NULL, 0, 0, enable_rotation, enable_rotation_options,
	     "Rotate by the clock, or by size"),
	VERB("disable-rotation", NULL, 0, 0, disable_rotation, disable_rotation_options,
	     "Stop doing so"),
	NULL,
};
