/* Which processes a session traces, by process, user and group id. */
#include "base/format/units.h"
#include "record/sessions/state.h"

#include <grp.h>
#include <pwd.h>

#define TRACKED_LIMIT 4096

static const char *const attribute_names[TRACKED_ID_COUNT] = {
	[TRACKED_PID] = "pid",	 [TRACKED_VPID] = "vpid", [TRACKED_UID] = "uid",
	[TRACKED_VUID] = "vuid", [TRACKED_GID] = "gid",	  [TRACKED_VGID] = "vgid",
};

static struct error *attribute_parse(json_object *object, enum domain_kind domain,
				     enum tracked_id *attribute)
{
	const char *name = member_text(object, "attribute");
	int index = WORD_INDEX(attribute_names, name);
	if (index < 0)
		return error_new(ERROR_USAGE, "processes cannot be tracked by '%s'", name);
	if (domain == DOMAIN_USER && index == TRACKED_PID)
		index = TRACKED_VPID; // as in LTTng, which had no other name for it at first
	if (domain == DOMAIN_USER && attribute_names[index][0] != 'v')
		return error_new(ERROR_USAGE, "user space cannot be tracked by %s, only by v%s",
				 name, name);
	*attribute = index;
	return NULL;
}

static struct error *find_tracker(struct call *call, json_object *object,
				  enum tracked_id *attribute, struct tracker **out)
{
	enum domain_kind domain = DOMAIN_USER;
	*attribute = TRACKED_VPID;
	struct error *err =
		domain_parse(object, &domain) ?: attribute_parse(object, domain, attribute);
	*out = &call->session->config->trackers[domain][*attribute];
	return err;
}

static struct error *id_parse(enum tracked_id attribute, json_object *value, uint32_t *id)
{
	const char *text = json_object_get_string(value);
	uint64_t number;
	AUTO(error_free) struct error *not_a_number = parse_count(text, &number);
	if (!not_a_number) {
		*id = number;
		return number < UINT32_MAX
			       ? NULL
			       : error_new(ERROR_USAGE, "%s is too large for an id", text);
	}
	if (attribute == TRACKED_UID || attribute == TRACKED_VUID) {
		const struct passwd *user = getpwnam(text);
		*id = user ? user->pw_uid : 0;
		return user ? NULL : error_new(ERROR_FAILED, "no user is named '%s'", text);
	}
	if (attribute == TRACKED_GID || attribute == TRACKED_VGID) {
		const struct group *group = getgrnam(text);
		*id = group ? group->gr_gid : 0;
		return group ? NULL : error_new(ERROR_FAILED, "no group is named '%s'", text);
	}
	return TAKE(not_a_number);
}

static uint32_t *find_id(const struct tracker *tracker, uint32_t id)
{
	vector_foreach(known, &tracker->ids)
		if (*known == id)
			return known;
	return NULL;
}

static struct error *track(struct call *call, json_object *object)
{
	enum tracked_id attribute;
	struct tracker *tracker;
	TRY(find_tracker(call, object, &attribute, &tracker));
	tracker->is_limited = member(object, "ids") != NULL;
	if (!tracker->is_limited)
		tracker->ids.count = 0;
	list_foreach(value, member(object, "ids")) {
		uint32_t id;
		TRY(id_parse(attribute, value, &id));
		if (find_id(tracker, id))
			control_warn("%s %u is already tracked", attribute_names[attribute], id);
		else if (tracker->ids.count < TRACKED_LIMIT)
			vector_push(&tracker->ids, id);
		else
			return error_new(ERROR_FAILED, "at most %d ids of a kind can be tracked",
					 TRACKED_LIMIT);
	}
	return NULL;
}

struct error *verb_track(struct call *call)
{
	return track(call, call->request);
}

struct error *tracker_load(struct call *call, json_object *description)
{
	TRY(shape_check(description, "domain:t! attribute:t! ids:L!"));
	return track(call, description);
}

struct error *verb_untrack(struct call *call)
{
	enum tracked_id attribute;
	struct tracker *tracker;
	TRY(find_tracker(call, call->request, &attribute, &tracker));
	if (!member(call->request, "ids")) {
		tracker->is_limited = true;
		tracker->ids.count = 0;
	} else if (!tracker->is_limited) {
		return error_new(
			ERROR_FAILED,
			"every %s is tracked, and one cannot be left out: track those that you want",
			attribute_names[attribute]);
	}
	list_foreach(value, member(call->request, "ids")) {
		uint32_t id;
		TRY(id_parse(attribute, value, &id));
		uint32_t *known = find_id(tracker, id);
		if (known)
			*known = tracker->ids.items[--tracker->ids.count];
		else
			control_warn("%s %u is not tracked", attribute_names[attribute], id);
	}
	return NULL;
}

void trackers_describe(const struct session_config *config, json_object *list)
{
	for (int domain = 0; domain < DOMAIN_COUNT; domain++) {
		for (int attribute = 0; attribute < TRACKED_ID_COUNT; attribute++) {
			const struct tracker *tracker = &config->trackers[domain][attribute];
			if (!tracker->is_limited)
				continue;
			json_object *to = list_add_object(list);
			member_set_text(to, "domain", domain_names[domain]);
			member_set_text(to, "attribute", attribute_names[attribute]);
			json_object *ids = member_list(to, "ids");
			vector_foreach(id, &tracker->ids)
				json_object_array_add(ids, json_object_new_int64(*id));
		}
	}
}
