#include "web/api/event_json.h"

#include "analysis/model/stacks.h"
#include "analysis/model/threads/thread.h"
#include "base/format/number.h"
#include "ctf/metadata/handle.h"
#include "print/fields_text.h"

/* What is shown of one event. `print` shows all. */
#define FIELD_LIMIT 256
#define TEXT_LIMIT_BYTES (16 << 10)
#define ELLIPSIS "\u2026"

static const char *const doubts[DOUBT_COUNT] = {
	[DOUBT_UNFINISHED] = "unfinished",
	[DOUBT_ACROSS_LOSS] = "across lost events",
	[DOUBT_NO_BEGIN] = "no beginning",
	[DOUBT_NOT_FOLLOWED] = "or other untraced threads",
};

struct ctf_value field_text(struct scratch *scratch, const struct found_event *found,
			    const struct ctf_field *field)
{
	const struct ctf_value *value = ctf_event_value(found->event, field);
	if (field->kind == CTF_TEXT)
		return *value;
	const char *state = found->definition.packet ? state_name(field, value) : NULL;
	if (state)
		return (struct ctf_value){ .text = state, .length = strlen(state) };
	put_plain_value(scratch_begin(scratch), field, found->event->values);
	struct text text = scratch_text(scratch);
	return (struct ctf_value){ .text = text.bytes, .length = text.length };
}

static const struct dtracelet_field *defined_field(const struct found_event *found,
						   const struct ctf_field *field)
{
	const struct dtracelet_packet *packet = found->definition.packet;
	return packet ? dtracelet_find_field(packet, field->name) : NULL;
}

bool is_visible_field(const struct found_event *found, const struct ctf_field *field)
{
	const struct dtracelet_field *defined = defined_field(found, field);
	return is_plain_field(field) && !(defined && defined->is_hidden);
}

uint64_t event_stack_id(const struct found_event *found)
{
	const struct ctf_field *payload = found->event->class->scopes[CTF_PAYLOAD];
	for (uint32_t i = 0; payload && i < payload->member_count; i++) {
		const struct ctf_field *field = &payload->members[i];
		if (is_stack_field(found->definition.packet, field) &&
		    ctf_event_value(found->event, field)->u)
			return ctf_event_value(found->event, field)->u;
	}
	return 0;
}

/* *room is how many more bytes of text the event may have. */
static void put_fields(struct json_writer *json, struct event_list *list,
		       const struct found_event *found, enum ctf_scope scope, size_t *room)
{
	const struct ctf_field *parent = found->event->class->scopes[scope];
	for (uint32_t i = 0; parent && i < MIN(parent->member_count, FIELD_LIMIT); i++) {
		const struct ctf_field *field = &parent->members[i];
		if (scope == CTF_PAYLOAD ? !is_visible_field(found, field) : !is_plain_field(field))
			continue;
		const struct dtracelet_field *defined =
			scope == CTF_PAYLOAD ? defined_field(found, field) : NULL;
		struct ctf_value text = field_text(&list->scratch, found, field);
		// Even with no room left, a number is worth its few bytes.
		size_t length = MIN(text.length, MAX(*room, 64));
		AUTO_FREE char *cut = length < text.length
					      ? xasprintf("%.*s" ELLIPSIS, (int)length, text.text)
					      : NULL;
		*room -= MIN(length, *room);
		json_begin_object(json, NULL);
		json_put_string(json, "name", field->name);
		if (defined && strcmp(defined->title, field->name) != 0)
			json_put_string(json, "title", defined->title);
		json_put_text(json, "text", cut ?: text.text, cut ? strlen(cut) : length);
		json_end_object(json);
	}
}

static void put_id(struct json_writer *json, const char *key, int32_t id)
{
	if (id != NO_ID)
		json_put_int(json, key, id);
}

static void put_event(struct json_writer *json, struct event_list *list,
		      const struct found_event *found)
{
	struct event_owner owner = searcher_owner(list->searcher, found);
	const struct dtracelet_packet *packet = found->definition.packet;
	uint64_t stack_id = event_stack_id(found);
	size_t room = TEXT_LIMIT_BYTES;
	json_begin_object(json, NULL);
	json_put_int(json, "at", found->position.at_ns);
	json_put_string(json, "name", ctf_event_class_name(found->event->class));
	json_put_string_if_any(json, "title", packet ? packet->title : NULL);
	put_id(json, "cpu", owner.cpu);
	put_id(json, "pid", owner.pid);
	put_id(json, "tid", owner.tid);
	if (owner.name.length)
		json_put_text(json, "thread", owner.name.text,
			      MIN(owner.name.length, TEXT_LIMIT_BYTES));
	json_begin_array(json, "fields");
	put_fields(json, list, found, CTF_PAYLOAD, &room);
	json_end_array(json);
	json_begin_array(json, "context");
	put_fields(json, list, found, CTF_PACKET_CONTEXT, &room);
	put_fields(json, list, found, CTF_COMMON_CONTEXT, &room);
	put_fields(json, list, found, CTF_SPECIFIC_CONTEXT, &room);
	json_end_array(json);
	char digits[40];
	if (stack_id)
		json_put_text(json, "stack", digits, put_unsigned(digits, stack_id) - digits);
	json_end_object(json);
}

void event_list_fini(struct event_list *list)
{
	scratch_fini(&list->scratch);
	text_fini(&list->text);
	sink_fini(&list->sink);
	vector_fini(&list->events);
}

void event_list_add(struct event_list *list, const struct found_event *found)
{
	size_t start = list->text.length;
	if (!list->sink.bytes)
		list->sink = sink_into(&list->text);
	put_event(&(struct json_writer){ .sink = &list->sink }, list, found);
	sink_flush(&list->sink);
	vector_push(&list->events,
		    (struct listed_event){ found->position, start, list->text.length });
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed_event *a = left, *b = right;
	return compare_positions(a->position, b->position);
}

void json_put_event_list(struct json_writer *json, const char *key, struct event_list *list,
			 bool is_reversed)
{
	size_t count = list->events.count;
	vector_sort(&list->events, compare_listed);
	json_begin_array(json, key);
	for (size_t i = 0; i < count; i++) {
		const struct listed_event *event =
			&list->events.items[is_reversed ? count - 1 - i : i];
		json_put_raw(json, NULL, list->text.bytes + event->start,
			     event->end - event->start);
	}
	json_end_array(json);
	list->events.count = list->text.length = 0;
}

void json_put_label(struct json_writer *json, const char *key, const struct timeline *timeline,
		    uint32_t number)
{
	const struct dict *dict = &timeline->dict;
	const struct label *label = dict_label(dict, number);
	AUTO_VECTOR frame_number_vector frames = { 0 };
	timeline_stack_frames(timeline, label->stack_id, &frames);
	uint32_t name = frames.count ? dict_frame(dict, frames.items[0])->function : label->name;
	json_begin_object(json, key);
	json_put_string(json, "name", dict_text(dict, name));
	json_put_string_if_any(json, "detail", dict_text(dict, label->detail));
	json_put_string_if_any(json, "doubt", doubts[label->doubt % DOUBT_COUNT]);
	if (frames.count) {
		json_begin_array(json, "frames");
		for (size_t i = frames.count; i-- > 0;)
			json_put_string(
				json, NULL,
				dict_text(dict, dict_frame(dict, frames.items[i])->function));
		json_end_array(json);
	}
	json_end_object(json);
}

void json_put_file_and_line(struct json_writer *json, const struct dict *dict,
			    const struct stored_frame *frame)
{
	json_put_string_if_any(json, "file", dict_text(dict, frame->file));
	if (frame->line)
		json_put_int(json, "line", frame->line);
}

void json_put_timeline_stack(struct json_writer *json, const char *key,
			     const struct timeline *timeline, uint64_t id)
{
	const struct dict *dict = &timeline->dict;
	AUTO_VECTOR frame_number_vector frames = { 0 };
	timeline_stack_frames(timeline, id, &frames);
	const char *function = "";
	json_begin_object(json, key);
	json_begin_array(json, "frames");
	vector_foreach(number, &frames) {
		const struct stored_frame *frame = dict_frame(dict, *number);
		function = dict_text(dict, frame->function);
		json_begin_object(json, NULL);
		json_put_string(json, "function", function);
		json_put_string_if_any(json, "binary", dict_text(dict, frame->binary));
		json_put_file_and_line(json, dict, frame);
		if (frame->is_inlined)
			json_put_bool(json, "inlined", true);
		json_end_object(json);
	}
	json_end_array(json);
	json_put_bool(json, "cut", strcmp(function, FRAME_TRUNCATED) == 0);
	json_end_object(json);
}
