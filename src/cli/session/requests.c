/* Sends requests to the daemon, and turns its refusals into errors and exit statuses. */
#include "cli/session/session.h"

/*
 * lttng documents 1 for a failure and 4 for a warning, but several of its verbs exit with the
 * number of the error instead, and scripts have come to test for those.
 */
static const struct {
	const char *verb, *code;
	int status;
} lttng_statuses[] = {
	{ "start", "no-channel", 72 },
	{ "start", "already-started", 80 },
	{ "start", "no-session", EXIT_NO_SESSION },
	{ "stop", "already-stopped", 81 },
	{ "stop", "no-session", EXIT_NO_SESSION },
	{ "clear", "no-session", EXIT_NO_SESSION },
	{ "destroy", "no-session", EXIT_NO_SESSION },
	{ "enable-channel", "exists", EXIT_WARNING },
	{ "disable-channel", "no-channel", EXIT_WARNING },
	{ "disable-channel", "no-session", EXIT_WARNING },
	{ "add-context", "exists", EXIT_WARNING },
	{ "add-context", "fixed", EXIT_WARNING },
	{ "add-context", "no-session", EXIT_WARNING },
	{ "add-context", "invalid", 3 },
	{ "enable-event", "exists", 55 },
	{ "enable-event", "channel-needed", 83 },
	{ "enable-event", "bad-filter", 106 },
	{ "disable-event", "no-channel", 59 },
	{ "disable-event", "no-rule", 76 },
};

json_object *request_new(struct invocation *invocation, const char *verb, const char *keys)
{
	json_object *request = list_add_object(invocation->messages);
	member_set_number(request, "protocol", CONTROL_PROTOCOL);
	member_set_text(request, "verb", verb);
	members_copy(request, invocation->options, keys);
	return request;
}

json_object *request_on_operand(struct invocation *invocation, const char *verb)
{
	json_object *request = request_new(invocation, verb, "session");
	member_set_text(request, "session",
			invocation->operand_count ? invocation->operands[0] : NULL);
	return request;
}

struct error *ask(struct invocation *invocation, json_object *request, json_object **result)
{
	json_object *reply;
	TRY(invocation->link ? ask_host(invocation, request, &reply)
			     : control_client_ask(&invocation->client, request, &reply));
	json_object_array_add(invocation->messages, reply);
	list_foreach(warning, member(reply, "warnings"))
		notice("%s", json_object_get_string(warning));
	*result = member(reply, "result");
	if (*result)
		return NULL;

	json_object *refusal = invocation->refusal = member(reply, "error");
	*invocation->status = EXIT_FAILURE;
	for (size_t i = 0; i < ARRAY_SIZE(lttng_statuses); i++)
		if (member_is(request, "verb", lttng_statuses[i].verb) &&
		    member_is(refusal, "code", lttng_statuses[i].code))
			*invocation->status = lttng_statuses[i].status;
	return error_new(ERROR_FAILED, "%s",
			 member_text(refusal, "message") ?: "the daemon gave no reason");
}

struct error *keep_later_error(struct error *earlier, struct error *later)
{
	if (earlier && later)
		notice("%s", earlier->message);
	return error_first(later, earlier);
}
