/* Writing a session's description as a .lttng file that passes LTTng's schema. */
#include "base/format/xml.h"
#include "compat/lttng/saved.h"
#include "compat/lttng/saved_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static void put_number(struct xml_writer *xml, const char *name, uint64_t number)
{
	AUTO_FREE char *text = xasprintf("%" PRIu64, number);
	xml_put(xml, name, text);
}

static void put_scaled(struct xml_writer *xml, json_object *object, struct saved_number what)
{
	uint64_t value = member_number(object, what.key);
	if (json_object_get_int64(member(object, what.key)) < 0)
		xml_put(xml, what.element, "-1");
	else
		put_number(xml, what.element, value / what.scale + (value % what.scale != 0));
}

/* LTTng's constants are our names in capitals. */
static void put_constant(struct xml_writer *xml, const char *name, const char *ours)
{
	AUTO_FREE char *constant = xstrdup(ours);
	for (char *at = constant; *at; at++)
		*at = *at == '-' ? '_' : toupper((unsigned char)*at);
	xml_put(xml, name, constant);
}

static void put_user_probe(struct xml_writer *xml, char *location)
{
	bool is_static = strncmp(location, "sdt:", 4) == 0;
	char *path = is_static || strncmp(location, "elf:", 4) == 0 ? location + 4 : location;
	const char *name = cut_last_part(path, ':') ?: "";
	const char *provider = is_static ? cut_last_part(path, ':') ?: "" : NULL;
	xml_open(xml, is_static ? "userspace_probe_tracepoint_attributes"
				: "userspace_probe_function_attributes");
	xml_put(xml, "lookup_method", is_static ? "SDT" : "ELF");
	xml_put(xml, "binary_path", path);
	xml_put(xml, is_static ? "probe_name" : "function_name", name);
	xml_put(xml, "provider_name", provider);
	xml_close(xml, 1);
}

static void put_kernel_probe(struct xml_writer *xml, char *location)
{
	xml_open(xml, "probe_attributes");
	if (isdigit((unsigned char)*location)) {
		put_number(xml, "address", strtoull(location, NULL, 0));
	} else {
		xml_put(xml, "symbol_name", strsep(&location, "+"));
		put_number(xml, "offset", location ? strtoull(location, NULL, 0) : 0);
	}
	xml_close(xml, 1);
}

static void put_rule(struct xml_writer *xml, json_object *rule)
{
	xml_open(xml, "event");
	xml_put(xml, "name", member_text(rule, "pattern"));
	xml_put(xml, "enabled", member_text(rule, "enabled"));
	put_constant(xml, "type", member_text(rule, "kind"));
	if (member(rule, "level")) {
		xml_put(xml, "loglevel_type", member_flag(rule, "level_only") ? "SINGLE" : "RANGE");
		xml_put(xml, "loglevel", member_text(rule, "level"));
	}
	xml_put(xml, "filter", member_text(rule, "filter"));
	if (list_count(member(rule, "exclusions"))) {
		xml_open(xml, "exclusions");
		list_foreach(exclusion, member(rule, "exclusions"))
			xml_put(xml, "exclusion", json_object_get_string(exclusion));
		xml_close(xml, 1);
	}
	if (member(rule, "location")) {
		AUTO_FREE char *location = xstrdup(member_text(rule, "location"));
		xml_open(xml, "attributes");
		(member_is(rule, "kind", "userspace-probe") ? put_user_probe
							    : put_kernel_probe)(xml, location);
		xml_close(xml, 1);
	}
	xml_close(xml, 1);
}

static void put_channel(struct xml_writer *xml, json_object *channel)
{
	xml_open(xml, "channel");
	xml_put(xml, "name", member_text(channel, "name"));
	xml_put(xml, "enabled", member_text(channel, "enabled"));
	xml_put(xml, "overwrite_mode", member_flag(channel, "overwrite") ? "OVERWRITE" : "DISCARD");
	for (size_t i = 0; i < ARRAY_SIZE(saved_channel_numbers); i++)
		put_scaled(xml, channel, saved_channel_numbers[i]);
	// LTTng's schema insists on these.
	xml_put(xml, "read_timer_interval", "0");
	xml_put(xml, "output_type", "MMAP");

	xml_open(xml, "events");
	list_foreach(rule, member(channel, "rules"))
		put_rule(xml, rule);
	xml_close(xml, 1);
	xml_open(xml, "contexts");
	list_foreach(context, member(channel, "contexts")) {
		xml_open(xml, "context");
		put_constant(xml, "type", json_object_get_string(context));
		xml_close(xml, 1);
	}
	xml_close(xml, 2);
}

static void put_tracker(struct xml_writer *xml, json_object *tracker)
{
	const char *attribute = member_text(tracker, "attribute");
	AUTO_FREE char *name = xasprintf("%s_process_attr_tracker", attribute);
	xml_open(xml, name);
	xml_open(xml, "process_attr_values");
	list_foreach(id, member(tracker, "ids")) {
		xml_open(xml, attribute);
		xml_put(xml, "id", json_object_get_string(id));
		xml_close(xml, 1);
	}
	xml_close(xml, 2);
}

static bool any_in_domain(json_object *list, const char *domain)
{
	list_foreach(item, list)
		if (member_is(item, "domain", domain))
			return true;
	return false;
}

static void put_domain(struct xml_writer *xml, json_object *session, const char *domain,
		       const char *buffer_type)
{
	json_object *channels = member(session, "channels"),
		    *trackers = member(session, "trackers");
	if (!any_in_domain(channels, domain) && !any_in_domain(trackers, domain))
		return;
	xml_open(xml, "domain");
	put_constant(xml, "type", domain);
	xml_put(xml, "buffer_type", buffer_type);
	xml_open(xml, "channels");
	list_foreach(channel, channels)
		if (member_is(channel, "domain", domain))
			put_channel(xml, channel);
	xml_close(xml, 1);
	xml_open(xml, "process_attr_trackers");
	list_foreach(tracker, trackers)
		if (member_is(tracker, "domain", domain))
			put_tracker(xml, tracker);
	xml_close(xml, 2);
}

static void put_schedule(struct xml_writer *xml, json_object *rotation, const char *name,
			 struct saved_number what)
{
	if (!member(rotation, what.key))
		return;
	xml_open(xml, name);
	put_scaled(xml, rotation, what);
	xml_close(xml, 1);
}

static void put_attributes(struct xml_writer *xml, json_object *session, bool takes_snapshots)
{
	json_object *rotation = member(session, "rotation");
	xml_open(xml, "attributes");
	xml_put(xml, "snapshot_mode", takes_snapshots ? "true" : NULL);
	if (json_object_object_length(rotation)) {
		xml_open(xml, "rotation_schedules");
		put_schedule(xml, rotation, "periodic",
			     (struct saved_number){ "time_us", "period_ns", NS_PER_US });
		put_schedule(xml, rotation, "size_threshold",
			     (struct saved_number){ "bytes", "size", 1 });
		xml_close(xml, 1);
	}
	xml_close(xml, 1);
}

static void put_output(struct xml_writer *xml, json_object *session)
{
	json_object *snapshots = member(session, "snapshot_output");
	int depth = xml->depth;
	xml_open(xml, "output");
	if (snapshots) {
		xml_open(xml, "snapshot_outputs");
		xml_open(xml, "output");
		xml_put(xml, "name", member_text(snapshots, "name"));
		xml_put(xml, "max_size", member_text(snapshots, "max_size"));
	}
	xml_open(xml, "consumer_output");
	xml_put(xml, "enabled", "true");
	xml_open(xml, "destination");
	xml_put(xml, "path", member_text(session, "path"));
	xml_close(xml, xml->depth - depth);
}

static void put_additions(struct xml_writer *xml, json_object *session)
{
	AUTO_JSON json_object *additions = json_object_new_object();
	member_set_number(additions, "version", SAVED_VERSION);
	members_copy(additions, session, "consumers append");
	member_set_flag(additions, "flight_recorder",
			member_is(session, "mode", "flight-recorder"));
	AUTO_FREE char *instruction =
		xasprintf("<" SAVED_INSTRUCTION " %s?>", message_text(additions));
	xml_put_line(xml, instruction);
}

struct error *saved_session_format(json_object *description, char **xml)
{
	struct xml_writer writer = { 0 };
	xml_put_line(&writer, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>");
	xml_open(&writer, "sessions");
	xml_open(&writer, "session");
	put_additions(&writer, description);
	xml_put(&writer, "name", member_text(description, "name"));
	xml_open(&writer, "domains");
	put_domain(&writer, description, "kernel", "GLOBAL");
	put_domain(&writer, description, "ust", "PER_UID");
	xml_close(&writer, 1);
	xml_put(&writer, "started", member_is(description, "state", "started") ? "true" : "false");
	put_attributes(&writer, description,
		       member_is(description, "mode", "snapshot") ||
			       member_is(description, "mode", "flight-recorder"));
	if (member(description, "path"))
		put_output(&writer, description);
	xml_close(&writer, 2);
	AUTO_FREE char *text = writer.text.bytes;

	// XML cannot hold control characters, or bytes that are not UTF-8.
	AUTO_JSON json_object *requests = json_object_new_array();
	struct error *err = saved_sessions_parse(text, writer.text.length, requests);
	if (err)
		return error_wrap(err, "a name, path or filter of session %s cannot be put in XML",
				  member_text(description, "name"));
	*xml = TAKE(text);
	return NULL;
}
