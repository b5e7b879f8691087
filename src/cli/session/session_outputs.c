/* Snapshots and rotation. */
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

static struct error *snapshot(struct invocation *invocation)
{
	static const struct {
		const char *name;
		struct error *(*run)(struct invocation *invocation);
	} actions[] = {
		{ "record", record_snapshot },
		{ "add-output", add_output },
		{ "list-output", list_outputs },
		{ "del-output", delete_output },
	};
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (strcmp(actions[i].name, invocation->operands[0]) == 0)
			return actions[i].run(invocation);
	return error_new(ERROR_USAGE, "snapshot has no action '%s'", invocation->operands[0]);
}

static const struct verb_option snapshot_options[] = {
	{ "name", 'n', OPTION_TEXT, "name", "NAME",
	  .help = "Begin the name of a snapshot's folder with this" },
	{ "max-size", 'm', OPTION_SIZE, "max_size", "SIZE",
	  .help = "Take only about this much, of the latest events" },
	{ "json", 0, OPTION_FLAG, "json", .help = "List as JSON" },
	{ "ctrl-url", 'C', OPTION_REFUSED, .help = NO_NETWORK },
	{ "data-url", 'D', OPTION_REFUSED, .help = NO_NETWORK },
	{ .more = session_option },
};

const struct session_verb snapshot_command = {
	.name = "snapshot",
	.operands = "record [DIR] | add-output DIR | list-output | del-output ID",
	.operands_min = 1,
	.operands_max = 2,
	.summary = "Write what a snapshot session's buffers hold, or say where to",
	.run = snapshot,
	.options = snapshot_options,
};

static struct error *rotate(struct invocation *invocation)
{
	json_object *result;
	TRY(ask(invocation, request_on_operand(invocation, "rotate"), &result));
	say(invocation, "Trace chunk archive for session %s is now readable at %s",
	    member_text(result, "session"), member_text(result, "path"));
	return NULL;
}

static const struct verb_option rotate_options[] = { { "no-wait", 'n', .kind = OPTION_MET },
						     { 0 } };

const struct session_verb rotate_command = {
	.name = "rotate",
	.operands = "[SESSION]",
	.operands_max = 1,
	.summary = "Move the trace so far into archives/, and go on in a new chunk",
	.run = rotate,
	.options = rotate_options,
};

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

static const struct verb_option enable_rotation_options[] = {
	{ "timer", 0, OPTION_MICROSECONDS, "period_ns", "TIME",
	  .help = "This often (500ms, 10s, 1h; a bare number is microseconds)" },
	{ "size", 0, OPTION_SIZE, "size", "SIZE",
	  .help = "Whenever a chunk has reached this size" },
	{ .more = session_option },
};

const struct session_verb enable_rotation_command = {
	.name = "enable-rotation",
	.summary = "Rotate by the clock, or by size",
	.run = enable_rotation,
	.options = enable_rotation_options,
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

static const struct verb_option disable_rotation_options[] = {
	{ "timer", 0, OPTION_FLAG, "period", .help = "By the clock" },
	{ "size", 0, OPTION_FLAG, "size", .help = "By size" },
	{ .more = session_option },
};

const struct session_verb disable_rotation_command = {
	.name = "disable-rotation",
	.summary = "Stop doing so",
	.run = disable_rotation,
	.options = disable_rotation_options,
};
