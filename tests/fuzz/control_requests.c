/* Requests, one to a line, get replies. Those that would record, or touch a file, are left out. */
#include "record/sessions/state.h"

#include <assert.h>
#include <string.h>

static bool stays_in_memory(json_object *request)
{
	static const char *const others[] = { "start",	 "destroy",   "add-trigger", "delete",
					      "recover", "providers", "finished" };
	return WORD_INDEX(others, member_text(request, "verb")) < 0 &&
	       !member(request, "started") && !member(request, "replace");
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	setenv("TRACELIGHT_HOME", "/nonexistent", 1);
	AUTO_FREE struct control *control = control_new();
	AUTO_FREE char *lines = strndup(size ? data : "", size);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		AUTO_JSON json_object *request = NULL;
		AUTO(error_free) struct error *err = message_parse(line, strlen(line), &request);
		if (err || !stays_in_memory(request))
			continue;
		AUTO_JSON json_object *reply = control_execute(control, request);
		assert(!member(reply, "result") != !member(reply, "error"));
	}
	vector_foreach(session, &control->sessions)
		session_free(*session);
	vector_fini(&control->sessions);
	return 0;
}
