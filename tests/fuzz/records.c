/* What a program can write in shared memory: a class's description, then a sub-buffer of records.
 */
#include "base/cursor.h"
#include "record/recorder/drain/drain.h"
#include "record/recorder/user/catalog_read.h"

#define SUBBUF_SHIFT 12

static bool describe(void *description, struct arena *arena, uint32_t class_id,
		     struct event_type *type)
{
	const struct cursor *bytes = description;
	return class_id % 2 == 0 && catalog_parse(arena, bytes->at, cursor_remaining(bytes), type);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	uint8_t description_size = cursor_read(&input, uint8_t);
	const void *bytes = cursor_take(&input, description_size);
	if (!bytes)
		return 0;
	struct cursor description = cursor_over(bytes, description_size);

	// A real announcement first, or nothing after it would be looked at.
	AUTO_FREE uint8_t *subbuf = xcalloc(1, (1 << SUBBUF_SHIFT) + SUBBUF_RESERVE);
	struct announcement announcement = { .size = sizeof(announcement),
					     .class_id = RECORD_ANNOUNCEMENT };
	size_t records_size =
		MIN(cursor_remaining(&input), (1 << SUBBUF_SHIFT) - sizeof(announcement));
	memcpy(mempcpy(subbuf, &announcement, sizeof(announcement)), input.at, records_size);
	struct ring ring = { .head = RECORD_STEP(sizeof(announcement) + records_size) };

	AUTO(session_config_free) struct session_config *session = session_config_new("fuzz");
	struct channel *channel = session_add_channel(session, DOMAIN_USER, DEFAULT_CHANNEL);
	vector_push(&channel->contexts, description_size % 2 ? "ip" : "procname");
	struct drain_settings settings = {
		.session = session,
		.channel = channel,
		.folder = folder_new("fuzz"),
		.contexts = context_set_for(DOMAIN_USER, &channel->contexts),
		.cpu_count = 2,
		.class_limit = 256,
		.owner = &description,
		.describe = describe,
	};
	error_free(folder_trace(settings.folder, "ust", NULL, 0, &settings.trace));
	struct drain *drain = drain_new(&settings);
	drain_add_ring(drain,
		       (struct ring_reader){ .ring = &ring,
					     .data = subbuf,
					     .subbuf_shift = SUBBUF_SHIFT,
					     .count_shift = 1 },
		       0);
	drain_declare(drain, RECORD_FIRST_CLASS);
	drain_pass(drain, true);
	drain_flush(drain, 0, 0);
	drain_free(drain);
	folder_free(settings.folder);
	return 0;
}
