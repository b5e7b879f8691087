#include "record/recorder/recovery.h"

#include "base/cursor.h"
#include "base/os/clock.h"
#include "base/os/paths.h"
#include "record/recorder/user/user_source.h"
#include "trace/own_files.h"
#include "trace/side_files.h"

#define LABEL_LIMIT (64 << 10)

/* What a channel's recorder wrote down about it. */
struct label {
	const char *session;
	const char *path; /* empty for a session with no output */
	const char *channel;
	struct cursor contexts;
};

/* Names become those of files, and a program could have written anything here. */
static bool read_label(struct arena *arena, const struct hub_channel *channel, struct label *label)
{
	uint32_t size = MIN(channel->file->label_size, LABEL_LIMIT);
	const void *bytes = region_at(hub_channel_view(channel), channel->file->label, size);
	if (!bytes)
		return false;
	label->contexts = cursor_over(arena_copy(arena, bytes, size), size);
	label->session = cursor_string(&label->contexts);
	label->path = cursor_string(&label->contexts);
	label->channel = cursor_string(&label->contexts);
	return !label->contexts.overrun && !strchr(label->channel, '/');
}

static void restore_clock(struct drain *drain, const struct channel_file *file)
{
	struct tick_map *ticks = drain_ticks(drain);
	if (!ticks->count)
		return;
	ticks->count = 0;
	tick_map_add(ticks, file->first_tick);
	if (file->last_tick.ticks > file->first_tick.ticks)
		tick_map_add(ticks, file->last_tick);
	tick_map_calibrate(ticks);
}

static void read_what_is_left(struct source *source, struct hub_channel *channel,
			      const struct label *label)
{
	restore_clock(source->drain, channel->file);
	if (!source->channel->overwrites || channel->file->is_drained) {
		uid_t owner = channel->link->owner;
		AUTO_FREE char *old_trace = xasprintf("%s/" USER_TRACE_FOLDER, label->path, owner);
		drain_resume(source->drain, old_trace, owner == geteuid());
		drain_pass(source->drain, true);
	} else if (!drain_copy(source->drain, &(struct drain_window){ 0 })) {
		folder_note(
			source->folder,
			"these are the latest events: earlier ones were not kept, and are not counted");
	}
	drain_flush(source->drain, monotonic_ns(), channel->link->hub->slots[channel->slot].lost);
}

/* A recovery that was killed leaves a folder whose events are all still in the rings. */
static bool is_from_killed_recovery(const char *folder, const struct channel_file *file)
{
	return link_status(AT_FDCWD, folder).st_ino == file->recovery &&
	       side_file_exists(folder, LIVE_FILE);
}

static struct error *begin_subfolder(struct folder *folder, const char *path,
				     struct channel_file *file)
{
	for (unsigned number = 1;; number++) {
		AUTO_FREE char *subfolder = xasprintf("%s/recovered-%u", path, number);
		if (is_from_killed_recovery(subfolder, file))
			TRY(trace_delete(subfolder));
		if (access(subfolder, F_OK) == 0)
			continue;
		TRY(folder_begin(folder, subfolder, false));
		file->recovery = link_status(AT_FDCWD, subfolder).st_ino;
		return NULL;
	}
}

/* The channel is freed only once its events are safe. */
static struct error *recover(struct arena *arena, struct hub_channel *channel, struct label *label,
			     const char *path, struct recovered_channel *recovered)
{
	AUTO(session_config_free)
	struct session_config *session = session_config_new(label->session);
	struct channel *config = session_add_channel(session, DOMAIN_USER, label->channel);
	config->overwrites = channel->settings.flags & CHANNEL_OVERWRITES;
	for (const char *context;
	     cursor_remaining(&label->contexts) && (context = cursor_string(&label->contexts));)
		vector_push(&config->contexts, context);
	// In this mode nothing in the rings is marked as saved, so a recovery can be repeated.
	session->mode = MODE_SNAPSHOT;

	struct folder *folder = folder_new(label->session);
	struct source *source = NULL;
	struct error *err = user_source_around(session, config, folder, channel, &source);
	err = err ?: begin_subfolder(folder, path, channel->file);
	if (!err) {
		*recovered = (struct recovered_channel){ label->session, label->channel,
							 arena_strdup(arena, folder_path(folder)),
							 0, 0 };
		err = source->operations->update(source);
	}
	if (!err) {
		read_what_is_left(source, channel, label);
		recovered->events = drain_totals(source->drain).events;
		recovered->lost = drain_totals(source->drain).lost;
		err = folder_flush(folder);
	}
	if (!err)
		channel->file->recovery = RECOVERY_DONE;
	if (err && source) {
		error_free(folder_discard(folder, false));
		hub_channel_abandon(TAKE(((struct user_source *)source)->channel));
	}
	if (source)
		source_close(source);
	folder_free(folder);
	return err;
}

struct search {
	struct arena *arena;
	const char *session_name, *path;
	recovered_vector *recovered; /* NULL to gather `names` alone */
	string_vector *names;
};

static struct error *visit_slot(const struct search *search, struct hub_link *link, int slot)
{
	struct hub_channel *channel;
	struct label label;
	TRY(hub_channel_adopt(link, slot, &channel));
	if (!channel)
		return NULL;
	if (!read_label(search->arena, channel, &label) || !*label.path ||
	    channel->file->recovery == RECOVERY_DONE) {
		hub_channel_close(channel);
		return NULL;
	}
	// Root must not write where another user's file says to.
	const char *path = search->path ?: link->owner == geteuid() ? label.path : NULL;
	if (!search->recovered || !path ||
	    (search->session_name && strcmp(search->session_name, label.session) != 0)) {
		if (search->names && path)
			strings_add_once(search->names, label.session);
		hub_channel_abandon(channel);
		return NULL;
	}
	struct recovered_channel recovered = { 0 };
	TRY(recover(search->arena, channel, &label, path, &recovered));
	vector_push(search->recovered, recovered);
	return NULL;
}

static struct error *visit_slots(const struct search *search)
{
	AUTO_FINI(hub_set) hubs = { 0 };
	TRY(hub_set_fill_once(&hubs));
	struct error *err = NULL;
	vector_foreach(link, &hubs.links)
		for (int slot = 0; slot < HUB_CHANNELS; slot++)
			err = error_first(err, visit_slot(search, *link, slot));
	return err;
}

struct error *recover_channels(struct arena *arena, const char *session_name, const char *path,
			       recovered_vector *recovered)
{
	return visit_slots(&(struct search){ .arena = arena,
					     .session_name = session_name,
					     .path = path,
					     .recovered = recovered });
}

struct error *abandoned_sessions(struct arena *arena, string_vector *names)
{
	return visit_slots(&(struct search){ .arena = arena, .names = names });
}
