#include "web/api/event_out.h"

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

void field_texts_fini(struct field_texts *texts)
{
	text_fini(&texts->text);
	sink_fini(&texts->sink);
}

struct ctf_value field_text(struct field_texts *texts, const struct found_event *found,
			    const struct ctf_field *field)
{
	const struct ctf_value *value = ctf_event_value(found->event, field);
	if (field->kind == CTF_TEXT)
		return *value;
	const char *state = found->definition.packet ? state_name(field, value) : NULL;
	if (state)
		return (struct ctf_value){ .text = state, .length = strlen(state) };
	if (!texts->sink.bytes)
		texts->sink = sink_into(&texts->text);
	texts->text.length = 0;
	put_plain_value(&texts->sink, field, found->event->values);
	sink_flush(&texts->sink);
	return (struct ctf_value){ .text = texts->text.bytes, .length = texts->text.length };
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
static void out_fields(struct event_list *list, const struct found_event *found,
		       enum ctf_scope scope, size_t *room)
{
	struct json_out *out = &list->out;
	const struct ctf_field *parent = found->event->class->scopes[scope];
	for (uint32_t i = 0; parent && i < MIN(parent->member_count, FIELD_LIMIT); i++) {
		const struct ctf_field *field = &parent->members[i];
		if (scope == CTF_PAYLOAD ? !is_visible_field(found, field) : !is_plain_field(field))
			continue;
		const struct dtracelet_field *defined =
			scope == CTF_PAYLOAD ? defined_field(found, field) : NULL;
		struct ctf_value text = field_text(&list->texts, found, field);
		// Even with no room left, a number is worth its few bytes.
		size_t length = MIN(text.length, MAX(*room, 64));
		AUTO_FREE char *cut = length < text.length
					      ? xasprintf("%.*s" ELLIPSIS, (int)length, text.text)
					      : NULL;
		*room -= MIN(length, *room);
		out_begin_object(out, NULL);
		out_text(out, "name", field->name);
		if (defined && strcmp(defined->title, field->name) != 0)
			out_text(out, "title", defined->title);
		out_bytes(out, "text", cut ?: text.text, cut ? strlen(cut) : length);
		out_end_object(out);
	}
}

static void out_id(struct json_out *out, const char *key, int32_t id)
{
	if (id != NO_ID)
		out_integer(out, key, id);
}

static void out_event(struct event_list *list, const struct found_event *found)
{
	struct json_out *out = &list->out;
	struct event_owner owner = finder_owner(list->finder, found);
	const struct dtracelet_packet *packet = found->definition.packet;
	uint64_t stack_id = event_stack_id(found);
	size_t room = TEXT_LIMIT_BYTES;
	out_begin_object(out, NULL);
	out_integer(out, "at", found->position.at_ns);
	out_text(out, "name", ctf_event_class_name(found->event->class));
	out_text_if_any(out, "title", packet ? packet->title : NULL);
	out_id(out, "cpu", owner.cpu);
	out_id(out, "pid", owner.pid);
	out_id(out, "tid", owner.tid);
	if (owner.name.length)
		out_bytes(out, "thread", owner.name.text, MIN(owner.name.length, TEXT_LIMIT_BYTES));
	out_begin_list(out, "fields");
	out_fields(list, found, CTF_PAYLOAD, &room);
	out_end_list(out);
	out_begin_list(out, "context");
	out_fields(list, found, CTF_PACKET_CONTEXT, &room);
	out_fields(list, found, CTF_COMMON_CONTEXT, &room);
	out_fields(list, found, CTF_SPECIFIC_CONTEXT, &room);
	out_end_list(out);
	char digits[40];
	if (stack_id)
		out_bytes(out, "stack", digits, put_unsigned(digits, stack_id) - digits);
	out_end_object(out);
}

void event_list_fini(struct event_list *list)
{
	field_texts_fini(&list->texts);
	text_fini(&list->json);
	sink_fini(&list->out.sink);
	vector_fini(&list->events);
}

void event_list_add(struct event_list *list, const struct found_event *found)
{
	size_t start = list->json.length;
	if (!list->out.sink.bytes)
		list->out.sink = sink_into(&list->json);
	list->out.needs_comma = false;
	out_event(list, found);
	sink_flush(&list->out.sink);
	vector_push(&list->events,
		    (struct listed_event){ found->position, start, list->json.length });
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed_event *a = left, *b = right;
	return compare_positions(a->position, b->position);
}

void out_event_list(struct json_out *out, const char *key, struct event_list *list,
		    bool is_reversed)
{
	size_t count = list->events.count;
	vector_sort(&list->events, compare_listed);
	out_begin_list(out, key);
	for (size_t i = 0; i < count; i++) {
		const struct listed_event *event =
			&list->events.items[is_reversed ? count - 1 - i : i];
		out_raw(out, NULL, list->json.bytes + event->start, event->end - event->start);
	}
	out_end_list(out);
	list->events.count = list->json.length = 0;
}

void out_label(struct json_out *out, const char *key, const struct timeline *timeline,
	       uint32_t number)
{
	const struct names *names = &timeline->names;
	const struct label *label = names_label(names, number);
	AUTO_VECTOR frame_number_vector frames = { 0 };
	timeline_stack_frames(timeline, label->stack_id, &frames);
	uint32_t name = frames.count ? names_frame(names, frames.items[0])->function : label->name;
	out_begin_object(out, key);
	out_text(out, "name", names_text(names, name));
	out_text_if_any(out, "detail", names_text(names, label->detail));
	out_text_if_any(out, "doubt", doubts[label->doubt % DOUBT_COUNT]);
	if (frames.count) {
		out_begin_list(out, "frames");
		for (size_t i = frames.count; i-- > 0;)
			out_text(out, NULL,
				 names_text(names, names_frame(names, frames.items[i])->function));
		out_end_list(out);
	}
	out_end_object(out);
}

void out_source_place(struct json_out *out, const struct names *names,
		      const struct named_frame *frame)
{
	out_text_if_any(out, "file", names_text(names, frame->file));
	if (frame->line)
		out_integer(out, "line", frame->line);
}

void out_stack(struct json_out *out, const char *key, const struct timeline *timeline, uint64_t id)
{
	const struct names *names = &timeline->names;
	AUTO_VECTOR frame_number_vector frames = { 0 };
	timeline_stack_frames(timeline, id, &frames);
	const char *function = "";
	out_begin_object(out, key);
	out_begin_list(out, "frames");
	vector_foreach(number, &frames) {
		const struct named_frame *frame = names_frame(names, *number);
		function = names_text(names, frame->function);
		out_begin_object(out, NULL);
		out_text(out, "function", function);
		out_text_if_any(out, "binary", names_text(names, frame->binary));
		out_source_place(out, names, frame);
		if (frame->is_inlined)
			out_flag(out, "inlined", true);
		out_end_object(out);
	}
	out_end_list(out);
	out_flag(out, "cut", strcmp(function, FRAME_TRUNCATED) == 0);
	out_end_object(out);
}
