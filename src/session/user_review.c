/* What to tell the user when a recording of tracepoints ends. */
#include "base/near_names.h"
#include "base/pattern.h"
#include "base/units.h"
#include "session/catalog_read.h"
#include "session/user_source.h"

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
			"no program offered tracepoints; one that has them must be built with 'pkg-config --cflags --libs tracelight'%s",
			user->channel->link->private_folder ? " and keep " HUB_VARIABLE
							      " in its environment"
							    : "");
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

struct error *user_source_review(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	const struct ring_geometry *geometry = &user->channel->settings.geometry;
	if (!source->has_siblings)
		review_patterns(user);
	for (uint32_t i = 0; i < geometry_ring_count(geometry); i++)
		if (hub_channel_ring(user->channel, i)->starved)
			return error_new(ERROR_FAILED,
					 "events were lost because " SHARED_MEMORY
					 " had no room for buffers of %s for each CPU; "
					 "enlarge it, or lower --subbuf-size and --num-subbuf",
					 format_size(geometry_ring_size(geometry)).text);
	return NULL;
}
