/* The route for sessions, which passes the control protocol on as it is. */
#include "record/sessions/control.h"
#include "record/sessions/client.h"
#include "web/routes.h"

struct error *post_control(struct request *request)
{
	if (request_text(request, "host"))
		return post_control_on_host(request);
	// With no daemon, a request is carried out in this process, and that takes one at a time.
	static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
	AUTO_JSON json_object *message = NULL;
	AUTO_JSON json_object *reply = NULL;
	TRY(request_body(request, NULL, &message));
	member_set_number(message, "protocol", CONTROL_PROTOCOL);
	HOLD(&one_at_a_time);
	// Not kept, since a daemon with no sessions lives as long as it has a client.
	AUTO_FINI(control_client) client = { 0 };
	TRY(control_client_ask(&client, message, &reply));
	json_put_tree_members(request->json, reply);
	return NULL;
}
