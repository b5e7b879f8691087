#include "record/recorder/user/user_source.h"

#include "arch/rseq.h"
#include "base/format/units.h"
#include "record/kernel/machine.h"
#include "record/recorder/user/catalog_read.h"
#include "record/recorder/user/function_watch.h"
#include "record/recorder/user/hub_limits.h"
#include "record/recorder/user/unreached.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

/* So many writers can be preempted, stopped or dead mid-event without holding up another. */
#define SPARE_RINGS 64

#define ADDRESS_BYTES 6
#define BACKED_AT_START_LIMIT (1ULL << 30)

/* Where a CPU has wider addresses, the kernel gives one to whoever asks for it. */
static bool has_wide_addresses(void)
{
	const uintptr_t limit = 1ULL << 8 * ADDRESS_BYTES;
	void *page = mmap((void *)(2 * limit), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page != MAP_FAILED)
		munmap(page, 1);
	return (uintptr_t)page >= limit;
}

/* Function events come faster than a disk can take them, so each byte counts. */
static void narrow_addresses(struct arena *arena, struct schema_event *event)
{
	if (!starts_with(event->name, "lttng_ust_cyg_profile:") || has_wide_addresses())
		return;
	struct schema_field *fields =
		arena_copy(arena, event->fields, event->field_count * sizeof(*fields));
	for (size_t i = 0; i < event->field_count; i++)
		if (fields[i].shape == SCHEMA_INTEGER && fields[i].base == 16)
			fields[i].size = MIN(fields[i].size, ADDRESS_BYTES);
	event->fields = fields;
}

static bool describe(void *owner, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	struct user_source *user = owner;
	if (catalog_read(user->channel->link->hub, arena, class_id, type)) {
		if (user->functions)
			narrow_addresses(arena, &type->schema);
		return true;
	}
	folder_warn(
		user->source.folder,
		"an event's declaration is damaged, or has over %d fields or an element that is not 1, 2, 4 or 8 bytes; "
		"its hits are counted as lost",
		CATALOG_FIELD_LIMIT);
	return false;
}

/*
 * Some of Trace Compass's analyses look for events that may never happen, and a beginning opens a
 * span only if its end is declared.
 */
static void declare_classes(struct user_source *user)
{
	struct hub *hub = user->channel->link->hub;
	AUTO_VECTOR class_id_vector ids = { 0 };
	catalog_list(hub, &ids);
	vector_foreach(id, &ids) {
		const struct catalog_entry *entry = catalog_entry(hub, *id);
		if (entry && entry->flags.enabled & 1U << user->channel->slot)
			drain_declare(user->source.drain, *id);
	}
}

/* What the dead holder had not committed is beyond the head, and is simply written over. */
static void unlock_rings_of_dead_writers(struct user_source *user)
{
	vector_foreach(each, &user->channel->rings) {
		struct ring *ring = each->reader.ring;
		uint64_t holder = __atomic_load_n(&ring->holder, __ATOMIC_RELAXED);
		pid_t pid = (pid_t)holder;
		if (pid > 0 && user->pid_namespace &&
		    holder == RING_HOLDER(user->pid_namespace, pid) && kill(pid, 0) < 0 &&
		    errno == ESRCH)
			__atomic_compare_exchange_n(&ring->holder, &holder, 0, false,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	}
}

static void declare_new_classes(struct user_source *user)
{
	uint32_t count = __atomic_load_n(&user->channel->link->hub->class_count, __ATOMIC_ACQUIRE);
	if (count != user->declared_classes) {
		user->declared_classes = count;
		hub_channel_set_flags(user->channel);
		declare_classes(user);
	}
}

static void save_clock(struct user_source *user)
{
	const struct tick_map *ticks = drain_ticks(user->source.drain);
	struct channel_file *file = user->channel->file;
	if (ticks->count) {
		file->first_tick = file->first_tick.ticks ? file->first_tick : ticks->points[0];
		file->last_tick = ticks->points[ticks->count - 1];
	}
}

static uint64_t maintain(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	struct hub_channel *channel = user->channel;
	const struct hub_slot *slot = &channel->link->hub->slots[channel->slot];
	declare_new_classes(user);
	unlock_rings_of_dead_writers(user);
	__atomic_store_n(&channel->file->is_output_full, source->is_output_full, __ATOMIC_RELAXED);
	if (source->session->mode == MODE_SNAPSHOT)
		user_source_remember_programs(user);

	save_clock(user);
	if (REVISION_GENERATION(slot->revision) != channel->generation)
		folder_warn(source->folder,
			    "a program wrote over %s; an unknown number of events is missing",
			    channel->link->path.text);
	return __atomic_load_n(&slot->lost, __ATOMIC_RELAXED);
}

static struct error *update(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	declare_new_classes(user);
	if (source->is_active)
		save_clock(user);
	TRY(hub_channel_update(user->channel, source->session, source->channel, source->is_active));
	// The rules may have switched on classes that were in the catalog already.
	declare_classes(user);
	return NULL;
}

/* Helpers have channels of their own, and their own way to learn whom they missed. */
static struct error *attach_child(struct source *source, pid_t child)
{
	struct user_source *user = (struct user_source *)source;
	if (strcmp(source->channel->name, DEFAULT_CHANNEL) == 0)
		user->unreached = unreached_watch_open(source->folder, user->channel->link, child);
	if (user->functions)
		function_watch_start(user->functions, child);
	return NULL;
}

static void poll_watches(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	if (user->unreached)
		unreached_watch_poll(user->unreached);
	if (user->functions)
		function_watch_poll(user->functions, !source->is_active);
}

static bool doze(struct source *source)
{
	const struct hub_channel *channel = ((struct user_source *)source)->channel;
	return channel->link->listener &&
	       __atomic_exchange_n(&channel->link->hub->slots[channel->slot].is_dozing, true,
				   __ATOMIC_SEQ_CST);
}

static void close_source(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	if (user->unreached)
		unreached_watch_close(user->unreached);
	if (user->functions)
		function_watch_close(user->functions);
	if (user->channel)
		hub_channel_close(user->channel);
	auto_arena_free(&user->remembered_arena);
	vector_fini(&user->remembered);
	free(user);
}

/* A rule's level is a filter like any other, to whoever reads the trace. */
static const char *whole_filter(struct arena *arena, const struct rule *rule)
{
	if (rule->level_match == LEVEL_ANY)
		return rule->filter;
	const char *level =
		arena_printf(arena, "loglevel %s %d",
			     rule->level_match == LEVEL_ONLY ? "==" : "<=", rule->level);
	return rule->filter ? arena_printf(arena, "%s && (%s)", level, rule->filter) : level;
}

static void cover(struct source *source, struct arena *arena, struct coverage_period *period)
{
	vector_foreach(rule, &source->channel->rules) {
		if (!rule->is_enabled)
			continue;
		struct coverage_rule *covered = coverage_period_add(period, SOURCE_TRACEPOINTS);
		vector_push(&covered->names, rule->pattern);
		vector_append(&covered->exclusions, rule->exclusions.items, rule->exclusions.count);
		covered->filter = whole_filter(arena, rule);
	}
}

static const struct source_operations operations = {
	.update = update,
	.cover = cover,
	.maintain = maintain,
	.dump_state = user_source_dump_state,
	.review = user_source_review,
	.close = close_source,
	.fill = poll_watches,
	.doze = doze,
	.attach_child = attach_child,
};

struct error *user_trace_open(struct folder *folder, uid_t user, struct trace_writer **out)
{
	const struct schema_setting environment[] = {
		{ .key = "domain", .text = "ust" },
		{ .key = "tracer_name", .text = "lttng-ust" },
		{ .key = "tracer_buffering_scheme", .text = "uid" },
		{ .key = "tracer_buffering_id", .number = user },
		{ .key = "architecture_bit_width", .number = 64 },
	};
	AUTO_FREE char *subfolder = xasprintf(USER_TRACE_FOLDER, user);
	return folder_trace(folder, subfolder, environment, ARRAY_SIZE(environment), out);
}

struct error *user_source_around(const struct session_config *session, const struct channel *config,
				 struct folder *folder, struct hub_channel *channel,
				 struct source **out)
{
	struct user_source *user = NEW(struct user_source);
	AUTO(source_close) struct source *source = &user->source;
	*source = (struct source){
		.operations = &operations, .session = session, .channel = config, .folder = folder
	};
	user->channel = channel;
	if ((channel->link->listener || channel->link->private_folder) &&
	    (!config->overwrites || session->mode == MODE_SNAPSHOT))
		source->patience_ns = FLUSH_INTERVAL_NS; // its writers ring the doorbell
	user->pid_namespace = own_pid_namespace();

	struct drain_settings drain = {
		.session = session,
		.channel = config,
		.folder = folder,
		.contexts = context_set_for(DOMAIN_USER, &config->contexts),
		.cpu_count = channel->settings.geometry.cpu_count,
		.class_limit = CATALOG_CLASS_LIMIT,
		.uses_ticks = channel->settings.flags & CHANNEL_USES_TICKS,
		.is_recoverable = !channel->link->private_folder && session->mode == MODE_NORMAL,
		.owner = user,
		.describe = describe,
	};
	if (config->takes_functions)
		context_set_narrow(&drain.contexts);
	user->prefix_size = drain.contexts.prefix_size;
	TRY(user_trace_open(folder, channel->link->owner, &drain.trace));
	source->drain = drain_new(&drain);
	vector_foreach(ring, &channel->rings)
		drain_add_ring(source->drain, ring->reader, ring->cpu);
	if (config->takes_functions)
		TRY(function_watch_open(folder, session->program, &user->functions));
	*out = TAKE(source);
	return NULL;
}

/* Sizes that were not chosen are fitted in silence. */
static void warn_of_sizes(const struct session_config *session, struct ring_shape wanted,
			  const struct channel_settings *settings)
{
	uint64_t size = shape_ring_size(settings->geometry.shape), free_size = shared_memory_free();
	if (size < shape_ring_size(wanted))
		session->notify(
			"'ulimit -v' or 'ulimit -f' leaves room for buffers of only %s for each CPU",
			format_size(size).text);
	if (size * settings->geometry.cpu_count > free_size)
		session->notify(
			SHARED_MEMORY
			" has %s free, too little to hold buffers of %s for each of %u CPUs",
			format_size(free_size).text, format_size(size).text,
			settings->geometry.cpu_count);
}

/*
 * Touching a fresh page costs a program as much as a hundred events, so rings whose size the user
 * chose get their memory now.
 */
static void back_rings(const struct hub_channel *channel)
{
	uint64_t ring_size = shape_ring_size(channel->settings.geometry.shape);
	cpu_set_t allowed;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ||
	    CPU_COUNT(&allowed) * ring_size > BACKED_AT_START_LIMIT)
		return;
	enum bank_kind kind = rseq_area_offset() ? BANK_CPU_RINGS : BANK_LOCKED_RINGS;
	vector_foreach(ring, &channel->rings)
		if (ring->tier == 0 && ring->kind == kind && CPU_ISSET(ring->cpu, &allowed))
			shared_memory_back(ring->reader.data, ring_size);
}

static struct error *choose_settings(const struct session_config *session,
				     const struct channel *config, struct channel_settings *out)
{
	const char *clock = getenv("TRACELIGHT_CLOCK") ?: "";
	if (*clock && strcasecmp(clock, "monotonic") != 0)
		return error_new(ERROR_USAGE,
				 "TRACELIGHT_CLOCK is '%s', and can only be 'monotonic'", clock);
	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(config, &shifts));
	struct ring_shape shape = { shifts.subbuf, shifts.count };
	*out = (struct channel_settings){ .geometry.shape = shape,
					  .blocking_timeout_ns = config->blocking_timeout_ns };
	out->flags = context_set_for(DOMAIN_USER, &config->contexts).channel_flags |
		     (!*clock && ticks_are_usable() ? CHANNEL_USES_TICKS : 0) |
		     (config->overwrites ? CHANNEL_OVERWRITES : 0) |
		     (config->blocks_by_default && config->blocking_timeout_ns
			      ? CHANNEL_BLOCKS_BY_DEFAULT
			      : 0);
	TRY(settings_fit(out, SPARE_RINGS, is_sized_by_user(config)));
	if (is_sized_by_user(config))
		warn_of_sizes(session, shape, out);
	return NULL;
}

static void add_to_label(struct text *label, const char *string)
{
	text_append(label, string, strlen(string) + 1);
}

struct error *user_source_open(const struct session_config *session, const struct channel *config,
			       struct folder *folder, struct hub_link *hub, struct source **out)
{
	struct channel_settings settings;
	TRY(choose_settings(session, config, &settings));
	AUTO_TEXT struct text label = { 0 };
	AUTO_FREE char *path =
		session->path ? realpath(folder_path(folder) ?: session->path, NULL) : NULL;
	add_to_label(&label, session->name);
	add_to_label(&label, session->mode == MODE_NO_OUTPUT ? "" : path ?: session->path ?: ".");
	add_to_label(&label, config->name);
	vector_foreach(context, &config->contexts)
		add_to_label(&label, *context);

	struct hub_channel *channel;
	TRY(hub_channel_open(hub, &settings, &label, &channel));
	channel->file->is_drained = session->mode == MODE_NORMAL;
	if (is_sized_by_user(config) && !(settings.flags & CHANNEL_FREES_DRAINED) &&
	    hub->owner == geteuid())
		back_rings(channel);
	return user_source_around(session, config, folder, channel, out);
}
