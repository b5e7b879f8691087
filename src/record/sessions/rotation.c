/* Closing a session's chunk and beginning another: on request, by the clock, or by size. */
#include "base/os/clock.h"
#include "record/sessions/state.h"

#define PERIOD_MIN_NS (10 * NS_PER_MS)
#define PERIOD_MAX_NS (3650ULL * 24 * 3600 * NS_PER_SEC)

static struct error *check_mode(const struct session *session)
{
	if (session->config->mode != MODE_NORMAL)
		return error_new(ERROR_FAILED,
				 "session %s is not in normal mode, so it has no chunk to rotate",
				 session->config->name);
	return session->destination
		       ? error_new(ERROR_FAILED, "a streamed session cannot be rotated")
		       : NULL;
}

struct error *session_rotate(struct session *session, char **path)
{
	struct rotation *rotation = &session->rotation;
	TRY(check_mode(session));
	if (!session->recorder)
		return error_new(ERROR_FAILED, "session %s needs to be started once",
				 session->config->name);
	if (!rotation->has_run)
		return error_new(ERROR_FAILED, "session %s has been rotated since it stopped",
				 session->config->name);
	TRY(recorder_rotate(session->recorder, path));
	rotation->has_run = session->is_started;
	rotation->bytes_archived = recorder_totals(session->recorder, NULL).bytes;
	return NULL;
}

struct error *rotation_tick(struct session *session, uint64_t *due_ns)
{
	struct rotation *rotation = &session->rotation;
	uint64_t now_ns = monotonic_ns();
	bool is_time = rotation->period_ns && now_ns >= rotation->due_ns;
	if (is_time) // a rotation that came late does not move the later ones
		rotation->due_ns = now_ns + rotation->period_ns -
				   (now_ns - rotation->due_ns) % rotation->period_ns;
	if (rotation->period_ns)
		*due_ns = MIN(*due_ns, rotation->due_ns);
	bool is_full = rotation->size && recorder_totals(session->recorder, NULL).bytes >=
						 rotation->bytes_archived + rotation->size;
	AUTO_FREE char *path = NULL;
	return is_time || is_full ? session_rotate(session, &path) : NULL;
}

struct error *verb_rotate(struct call *call)
{
	AUTO_FREE char *path = NULL;
	TRY(session_rotate(call->session, &path));
	member_set_text(call->result, "path", path);
	return NULL;
}

struct error *rotation_load(struct call *call, json_object *schedules)
{
	struct rotation *rotation = &call->session->rotation;
	TRY(shape_check(schedules, "period_ns:n size:n"));
	uint64_t period_ns = member_number(schedules, "period_ns"),
		 size = member_number(schedules, "size");
	if (member(schedules, "period_ns") &&
	    (period_ns < PERIOD_MIN_NS || period_ns > PERIOD_MAX_NS))
		return error_new(ERROR_USAGE,
				 "the time between rotations must be from 10 ms to ten years");
	if (member(schedules, "size") && (!size || size > INT64_MAX))
		return error_new(ERROR_USAGE, "the size to rotate at must be from 1 byte to 8 EiB");
	if (period_ns || size)
		TRY(check_mode(call->session));
	if ((period_ns && rotation->period_ns) || (size && rotation->size))
		return REFUSE(call, "exists", "session %s already rotates by %s",
			      call->session->config->name,
			      period_ns && rotation->period_ns ? "time" : "size");
	if (period_ns) {
		rotation->period_ns = period_ns;
		rotation->due_ns = monotonic_ns() + period_ns;
	}
	rotation->size = size ?: rotation->size;
	return NULL;
}

struct error *verb_enable_rotation(struct call *call)
{
	return rotation_load(call, member(call->request, "rotation"));
}

struct error *verb_disable_rotation(struct call *call)
{
	struct rotation *rotation = &call->session->rotation;
	bool by_time = member_flag(call->request, "period"),
	     by_size = member_flag(call->request, "size");
	if ((by_time && !rotation->period_ns) || (by_size && !rotation->size))
		return error_new(ERROR_FAILED, "session %s does not rotate by %s",
				 call->session->config->name,
				 by_time && !rotation->period_ns ? "time" : "size");
	if (by_time)
		rotation->period_ns = 0;
	if (by_size)
		rotation->size = 0;
	return NULL;
}
