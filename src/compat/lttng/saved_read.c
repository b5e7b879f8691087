/*
 * Reading .lttng files. After a fault it goes on with harmless values, and returns the first fault.
 */
#include "base/format/units.h"
#include "base/format/xml.h"
#include "compat/lttng/saved.h"
#include "compat/lttng/saved_names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct loader {
	struct arena *arena;
	struct error *err;
	json_object *request;
};

static PRINTF_LIKE(3, 4) void fail(struct loader *loader, const struct xml_element *element,
				   const char *format, ...)
{
	if (loader->err)
		return;
	AUTO_FREE char *cause = FORMAT_VARARGS(format);
	loader->err =
		error_new(ERROR_CORRUPT, "line %lu: <%s> %s", element->line, element->name, cause);
}

static const char *required_text(struct loader *loader, struct xml_element *parent,
				 const char *name)
{
	const char *text = xml_text(parent, name);
	if (!text)
		fail(loader, parent, "has no <%s>", name);
	return text ?: "";
}

/* Which of the words, separated by spaces, a child holds; the first if there is no such child. */
static int choice(struct loader *loader, struct xml_element *parent, const char *name,
		  const char *words)
{
	const struct xml_element *child = xml_child(parent, name);
	if (!child)
		return 0;
	char *rest = arena_strdup(loader->arena, words);
	for (int index = 0; rest; index++)
		if (strcasecmp(strsep(&rest, " "), child->text) == 0)
			return index;
	fail(loader, child, "is '%s', which is not supported; it can be: %s", child->text, words);
	return 0;
}

static bool flag(struct loader *loader, struct xml_element *parent, const char *name,
		 bool if_absent)
{
	return xml_child(parent, name) ? choice(loader, parent, name, "false true 0 1") % 2
				       : if_absent;
}

static uint64_t number(struct loader *loader, const struct xml_element *element, uint64_t scale)
{
	uint64_t value = 0;
	if (!element)
		return 0;
	AUTO(error_free) struct error *err = parse_count(element->text, &value);
	if (err || __builtin_mul_overflow(value, scale, &value))
		fail(loader, element, "is '%s', which is not a whole number in range",
		     element->text);
	return value;
}

static void copy_number(struct loader *loader, struct xml_element *parent, struct saved_number what,
			json_object *to)
{
	const struct xml_element *child = xml_child(parent, what.element);
	if (child && strcmp(what.element, "blocking_timeout") == 0 &&
	    strcmp(child->text, "-1") == 0)
		member_set(to, what.key, json_object_new_int(-1));
	else if (child)
		member_set_number(to, what.key, number(loader, child, what.scale));
}

static void refuse_live(struct loader *loader, struct xml_element *parent)
{
	const struct xml_element *timer = xml_child(parent, "live_timer_interval");
	if (number(loader, timer, 1))
		fail(loader, timer,
		     "is not supported: 'tracelight print --follow' reads a session as it runs");
}

static const char *probe_location(struct loader *loader, struct xml_element *event)
{
	struct arena *arena = loader->arena;
	struct xml_element *all = xml_child(event, "attributes"), *place;
	if ((place = xml_child(all, "userspace_probe_function_attributes"))) {
		choice(loader, place, "lookup_method", "DEFAULT ELF");
		return arena_printf(arena, "elf:%s:%s", required_text(loader, place, "binary_path"),
				    required_text(loader, place, "function_name"));
	}
	if ((place = xml_child(all, "userspace_probe_tracepoint_attributes"))) {
		choice(loader, place, "lookup_method", "SDT");
		return arena_printf(arena, "sdt:%s:%s:%s",
				    required_text(loader, place, "binary_path"),
				    required_text(loader, place, "provider_name"),
				    required_text(loader, place, "probe_name"));
	}
	if (!(place = xml_child(all, "probe_attributes") ?: xml_child(all, "function_attributes")))
		return NULL;
	const char *symbol = xml_text(place, "symbol_name");
	uint64_t address = number(loader, xml_child(place, "address"), 1),
		 offset = number(loader, xml_child(place, "offset"), 1);
	if (!symbol)
		return arena_printf(arena, "%#" PRIx64, address);
	return offset ? arena_printf(arena, "%s+%#" PRIx64, symbol, offset) : symbol;
}

static void read_event(struct loader *loader, struct xml_element *event, json_object *channel)
{
	static const char *const kinds[] = { "tracepoint", "tracepoint",     "syscall",
					     "probe",	   "probe",	     "function",
					     "function",   "userspace-probe" };
	int type = choice(loader, event, "type",
			  "TRACEPOINT ALL SYSCALL PROBE KPROBE FUNCTION KRETPROBE USERSPACE_PROBE");
	json_object *rule = list_add_object(member_list(channel, "rules"));
	member_set_text(rule, "kind", kinds[type]);
	member_set_text(rule, "pattern", xml_text(event, "name") ?: "*");
	member_set_flag(rule, "enabled", flag(loader, event, "enabled", true));
	member_set_text(rule, "filter", xml_text(event, "filter"));
	member_set_text(rule, "location", probe_location(loader, event));
	xml_foreach(exclusion, xml_child(event, "exclusions"), "exclusion")
		list_add_text(member_list(rule, "exclusions"), exclusion->text);

	int level_match = choice(loader, event, "loglevel_type", "ALL RANGE SINGLE");
	const struct xml_element *level = xml_child(event, "loglevel");
	if (level_match && required_text(loader, event, "loglevel")) {
		member_set_number(rule, "level", number(loader, level, 1));
		member_set_flag(rule, "level_only", level_match == 2);
	}
	if (type == 1 && member_is(channel, "domain", "kernel")) {
		json_object *calls = list_add_object(member(channel, "rules"));
		members_copy(calls, rule, "pattern enabled filter");
		member_set_text(calls, "kind", "syscall");
	}
}

static const char *context_name(struct loader *loader, struct xml_element *context)
{
	const struct xml_element *other = xml_child(context, "perf") ?: xml_child(context, "app");
	if (other)
		fail(loader, other, "contexts are not supported");
	char *name = arena_strdup(loader->arena, required_text(loader, context, "type"));
	for (char *at = name; *at; at++)
		*at = *at == '_' && strncmp(name, "callstack", at - name) == 0
			      ? '-'
			      : tolower((unsigned char)*at);
	return name;
}

static void read_channel(struct loader *loader, struct xml_element *element, const char *domain)
{
	json_object *channel = list_add_object(member_list(loader->request, "channels"));
	member_set_text(channel, "domain", domain);
	member_set_text(channel, "name", required_text(loader, element, "name"));
	member_set_flag(channel, "enabled", flag(loader, element, "enabled", true));
	if (xml_child(element, "overwrite_mode"))
		member_set_flag(channel, "overwrite",
				choice(loader, element, "overwrite_mode", "DISCARD OVERWRITE"));
	for (size_t i = 0; i < ARRAY_SIZE(saved_channel_numbers); i++)
		copy_number(loader, element, saved_channel_numbers[i], channel);
	refuse_live(loader, element);
	// Every file has these. They tune how LTTng's consumer reads, not what it records.
	choice(loader, element, "output_type", "MMAP SPLICE");
	number(loader, xml_child(element, "read_timer_interval"), 1);
	number(loader, xml_child(element, "monitor_timer_interval"), 1);

	xml_foreach(event, xml_child(element, "events"), "event")
		read_event(loader, event, channel);
	xml_foreach(context, xml_child(element, "contexts"), "context")
		list_add_text(member_list(channel, "contexts"), context_name(loader, context));
}

static json_object *add_tracker(struct loader *loader, const char *domain, const char *attribute)
{
	json_object *tracker = list_add_object(member_list(loader->request, "trackers"));
	member_set_text(tracker, "domain", domain);
	member_set_text(tracker, "attribute", attribute);
	return member_list(tracker, "ids");
}

static void read_trackers(struct loader *loader, struct xml_element *element, const char *domain)
{
	for (size_t i = 0; i < ARRAY_SIZE(saved_tracker_attributes); i++) {
		const char *attribute = saved_tracker_attributes[i];
		struct xml_element *tracker = xml_child(
			xml_child(element, "process_attr_trackers"),
			arena_printf(loader->arena, "%s_process_attr_tracker", attribute));
		json_object *ids = tracker ? add_tracker(loader, domain, attribute) : NULL;
		xml_foreach(value, xml_child(tracker, "process_attr_values"), attribute)
			list_add_text(ids, xml_text(value, "name")
						   ?: required_text(loader, value, "id"));
	}
	// Before LTTng 2.12, this was the only tracker.
	struct xml_element *old = xml_child(xml_child(element, "trackers"), "pid_tracker");
	json_object *pids = old ? add_tracker(loader, domain, "pid") : NULL;
	xml_foreach(target, xml_child(old, "targets"), "pid_target")
		list_add_text(pids, required_text(loader, target, "pid"));
}

static void read_domain(struct loader *loader, struct xml_element *element)
{
	const char *type = required_text(loader, element, "type");
	int index = choice(loader, element, "type", "UST KERNEL JUL LOG4J PYTHON");
	const char *domain = index == 1 ? "kernel" : "ust";
	struct xml_element *channels = xml_child(element, "channels");
	// LTTng saves the logging domains even when nothing uses them.
	if (index > 1 && xml_child(channels, "channel"))
		fail(loader, element, "is %s, which is not supported", type);
	choice(loader, element, "buffer_type", "PER_UID GLOBAL");
	xml_foreach(channel, channels, "channel")
		read_channel(loader, channel, domain);
	read_trackers(loader, element, domain);
}

/* NULL if there is no output. */
static const char *output_path(struct loader *loader, struct xml_element *parent)
{
	struct xml_element *output = xml_child(parent, "consumer_output"),
			   *destination = xml_child(output, "destination");
	const struct xml_element *network = xml_child(destination, "net_output");
	if (network)
		fail(loader, network, "is not supported: traces go to a folder");
	const char *path = xml_text(destination, "path");
	return flag(loader, output, "enabled", true) && path && *path ? path : NULL;
}

static void read_outputs(struct loader *loader, struct xml_element *session, bool takes_snapshots)
{
	struct xml_element *outputs = xml_child(session, "output");
	const char *path = output_path(loader, outputs);
	member_set_text(loader->request, "path", path);
	struct xml_element *snapshot = xml_child(xml_child(outputs, "snapshot_outputs"), "output");
	member_set_text(loader->request, "mode",
			takes_snapshots || snapshot ? "snapshot"
			: path			    ? "normal"
						    : "no-output");
	if (!snapshot)
		return;
	json_object *output = member_object(loader->request, "snapshot_output");
	member_set_text(output, "name", xml_text(snapshot, "name"));
	member_set_text(output, "path", output_path(loader, snapshot));
	// LTTng writes "no limit" as 0 or as all ones.
	uint64_t max_size = number(loader, xml_child(snapshot, "max_size"), 1);
	member_set_number(output, "max_size", max_size == UINT64_MAX ? 0 : max_size);
}

static void read_additions(struct loader *loader, struct xml_element *instruction)
{
	AUTO_JSON json_object *additions = NULL;
	AUTO(error_free)
	struct error *err = message_parse(instruction->text, strlen(instruction->text), &additions);
	if (!err && member_number(additions, "version") != SAVED_VERSION)
		err = error_new(ERROR_CORRUPT, "this Tracelight reads only version %d",
				SAVED_VERSION);
	err = err ?: shape_check(additions, "version:n consumers:n append:b flight_recorder:b");
	if (err)
		fail(loader, instruction, "cannot be read: %s", err->message);
	members_copy(loader->request, additions, "consumers append");
	if (member_flag(additions, "flight_recorder") &&
	    member_is(loader->request, "mode", "snapshot"))
		member_set_text(loader->request, "mode", "flight-recorder");
}

static void read_session(struct loader *loader, struct xml_element *session)
{
	member_set_text(loader->request, "name", required_text(loader, session, "name"));
	member_set_flag(loader->request, "started", flag(loader, session, "started", false));
	xml_foreach(domain, xml_child(session, "domains"), "domain")
		read_domain(loader, domain);

	struct xml_element *attributes = xml_child(session, "attributes"),
			   *schedules = xml_child(attributes, "rotation_schedules");
	json_object *rotation = member_object(loader->request, "rotation");
	refuse_live(loader, attributes);
	copy_number(loader, xml_child(schedules, "periodic"),
		    (struct saved_number){ "time_us", "period_ns", NS_PER_US }, rotation);
	copy_number(loader, xml_child(schedules, "size_threshold"),
		    (struct saved_number){ "bytes", "size", 1 }, rotation);
	read_outputs(loader, session, flag(loader, attributes, "snapshot_mode", false));
	struct xml_element *instruction = xml_child(session, SAVED_INSTRUCTION);
	if (instruction)
		read_additions(loader, instruction);
}

struct error *saved_sessions_parse(const char *bytes, size_t size, json_object *requests)
{
	AUTO(arena_free) struct arena *arena = arena_new();
	struct loader loader = { .arena = arena };
	struct xml_element *root;
	TRY(xml_parse(arena, bytes, size, &root));
	if (strcasecmp(root->name, "sessions") != 0 || !xml_child(root, "session"))
		fail(&loader, root, "is not <sessions> with a <session> in it");
	xml_foreach(session, root, "session") {
		loader.request = list_add_object(requests);
		read_session(&loader, session);
	}
	return loader.err ?: xml_refuse_unread(root);
}

struct error *saved_sessions_read(const char *path, json_object *requests)
{
	AUTO(fclose) FILE *file = fopen(path, "re");
	if (!file)
		return error_os(errno, "opening %s", path);
	AUTO_FREE char *bytes = xmalloc(XML_SIZE_LIMIT + 1);
	size_t size = fread(bytes, 1, XML_SIZE_LIMIT + 1, file);
	if (ferror(file))
		return error_os(errno, "reading %s", path);
	struct error *err = saved_sessions_parse(bytes, size, requests);
	return err ? error_wrap(err, "%s", path) : NULL;
}
