/* Events, labels and stacks in the API's JSON, for the routes that share them. */
#pragma once

#include "analysis/timeline/event_search.h"
#include "base/format/json_writer.h"

/**
 * A field as the text that users see and search: a string as it is, a state by its name, and
 * anything else as `print` has it. The text lasts until the next call.
 */
struct ctf_value field_text(struct scratch *scratch, const struct found_event *found,
			    const struct ctf_field *field);

/** Whether a member of the payload is shown at all. */
bool is_visible_field(const struct found_event *found, const struct ctf_field *field);

/** The id of the event's stack, or 0 if it has none. */
uint64_t event_stack_id(const struct found_event *found);

struct listed_event {
	struct event_position position;
	size_t start, end; /* in the list's `text` */
};

/**
 * Events as JSON, kept until all have been found and can be sorted. Start with
 * `AUTO_FINI(event_list) list = { .searcher = searcher };`
 */
struct event_list {
	struct event_searcher *searcher;
	struct scratch scratch; /* for field_text() */
	struct text text;
	struct sink sink; /* into `text` */
	VECTOR(struct listed_event) events;
};

void event_list_fini(struct event_list *list);
void event_list_add(struct event_list *list, const struct found_event *found);

/** In time order or its reverse. Leaves the list empty. */
void json_put_event_list(struct json_writer *json, const char *key, struct event_list *list,
			 bool is_reversed);

/* Under the timeline's lock. */
void json_put_label(struct json_writer *json, const char *key, const struct timeline *timeline,
		    uint32_t number);
void json_put_timeline_stack(struct json_writer *json, const char *key,
			     const struct timeline *timeline, uint64_t id);
void json_put_file_and_line(struct json_writer *json, const struct dict *dict,
			    const struct stored_frame *frame);
