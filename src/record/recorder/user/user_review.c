/* What to tell the user when a recording of tracepoints ends. */
#include "base/format/units.h"
#include "base/near_names.h"
#include "base/os/clock.h"
#include "base/pattern.h"
#include "record/recorder/user/catalog_read.h"
#include "record/recorder/user/user_source.h"

#define NOTABLE_WAIT_NS NS_PER_MS

static void review_rule(struct folder *folder, const struct rule *rule, const string_vector *names)
{
	const char *pattern = rule->pattern;
	vector_foreach(name, names)
		if (pattern_matches(pattern, *name, strlen(*name)))
			return;
	if (rule->if_unmatched)
		folder_warn(folder, "%s", rule->if_unmatched);
	if (rule->is_implied)
		return;
	AUTO_FREE char *near = near_names(pattern, names);
	folder_warn(folder, "no tracepoint matched '%s'; %s%s", pattern,
		    near ? "near names: " : "'*' takes all that there are", near ?: "");
}

static void review_patterns(struct user_source *user)
{
	struct hub *hub = user->channel->link->hub;
	bool is_implied = true;
	vector_foreach(rule, &user->source.channel->rules)
		is_implied &= rule->is_implied;
	if (!hub->load_count && !(is_implied && user->source.channel->rules.count)) {
		folder_warn(
			user->source.folder,
			"no program offered tracepoints; one that has them must be built with "
			"'pkg-config --cflags --libs tracelight', and if it is static, with this release");
		return;
	}

	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR class_id_vector ids = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	catalog_list(hub, &ids);
	vector_foreach(id, &ids) {
		struct class_summary class;
		if (catalog_summarize(hub, *id, &class))
			vector_push(&names, arena_strdup(arena, class.name));
	}
	vector_foreach(rule, &user->source.channel->rules)
		if (rule->is_enabled)
			review_rule(user->source.folder, rule, &names);
}

/* The loss is counted in any case. This says what could be done about it. */
static void explain_loss(struct user_source *user)
{
	const struct hub_channel *channel = user->channel;
	const struct hub *hub = channel->link->hub;
	bool has_lost = false, has_lost_in_small_rings = hub->slots[channel->slot].lost;
	vector_foreach(ring, &channel->rings) {
		has_lost |= ring->reader.ring->lost;
		has_lost_in_small_rings |= ring->tier && ring->reader.ring->lost;
	}
	if (has_lost_in_small_rings && channel->file->downsized_pid)
		folder_warn(
			user->source.folder,
			"events were lost, and counted, where 'ulimit -v', or 'ulimit -l' with mlockall, "
			"left too little room for buffers, as in %.15s (pid %d)",
			channel->file->downsized_name, channel->file->downsized_pid);
	if (has_lost && channel->settings.flags & CHANNEL_BLOCKS_BY_DEFAULT && hub->stalled_ns)
		folder_warn(user->source.folder,
			    "events were lost, and counted, after the recorder had been stopped; "
			    "with --blocking, programs wait for it");
}

/* Nothing in the events shows a wait, and a user who did not ask for it would not suspect one. */
static void warn_of_waits(struct user_source *user)
{
	const struct channel *config = user->source.channel;
	uint64_t waited_ns = user->channel->link->hub->waited_ns;
	if (waited_ns >= NOTABLE_WAIT_NS && (config->blocks_by_default || config->takes_functions))
		folder_warn(user->source.folder,
			    "threads waited %s in all for room in the buffers, and the times of "
			    "what they were doing include that; to wait less, raise --num-subbuf",
			    format_duration(waited_ns).text);
}

struct error *user_source_review(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	if (!source->has_siblings)
		review_patterns(user);
	explain_loss(user);
	warn_of_waits(user);
	user_source_name_unreached(user);

	bool is_starved = false;
	vector_foreach(ring, &user->channel->rings)
		is_starved |= ring->reader.ring->starved;
	if (is_starved && is_sized_by_user(source->channel))
		return error_new(
			ERROR_FAILED,
			"events were lost because " SHARED_MEMORY
			" had no room for buffers of %s for each CPU; "
			"enlarge it, or lower --subbuf-size and --num-subbuf",
			format_size(shape_ring_size(user->channel->settings.geometry.shape)).text);
	if (is_starved)
		folder_warn(source->folder,
			    "events were lost, and counted, while " SHARED_MEMORY " was full");
	return NULL;
}
