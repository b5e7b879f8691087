/* Any .lttng file is refused, or becomes requests; the sessions that those create can be saved. */
#include "compat/lttng/saved.h"
#include "record/sessions/state.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	setenv("TRACELIGHT_HOME", "/nonexistent", 1);
	AUTO_JSON json_object *requests = json_object_new_array();
	AUTO(error_free) struct error *refusal = saved_sessions_parse(data, size, requests);
	list_foreach(request, refusal ? NULL : requests) {
		// Never started and never finished, so it touches no file.
		AUTO_FREE struct control *control = control_new();
		member_set_number(request, "protocol", CONTROL_PROTOCOL);
		member_set_text(request, "verb", "create");
		member_set_flag(request, "started", false);
		AUTO_JSON json_object *reply = control_execute(control, request);
		json_object *description = member(member(reply, "result"), "description");
		AUTO_FREE char *xml = NULL;
		if (description)
			error_free(saved_session_format(description, &xml));
		vector_foreach(session, &control->sessions)
			session_free(*session);
		vector_fini(&control->sessions);
	}
	return 0;
}
