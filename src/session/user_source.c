/* The tracepoints of the programs that a recording starts. */
#include "base/near_names.h"
#include "base/pattern.h"
#include "base/units.h"
#include "ring/tick_map.h"
#include "session/catalog_read.h"
#include "session/hub_link.h"
#include "session/source.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* So many portable writers can be preempted, stopped or dead mid-event without holding up another.
 */
#define SPARE_LANES 64

#define BACKED_AT_START_LIMIT (1ULL << 30)

struct user_source {
	struct source source;
	struct hub_files *files;
	struct ring_geometry geometry;
	uint32_t declared_classes;
	uint32_t pid_namespace;
	bool was_active;
};

static struct ring *ring_at(const struct user_source *user, uint32_t index)
{
	return (struct ring *)user->files->rings + index;
}

static bool describe(void *owner, struct arena *arena, uint32_t class_id, struct event_type *type)
{
	struct user_source *user = owner;
	if (catalog_read(user->files->hub, arena, class_id, type))
		return true;
	folder_warn(
		user->source.folder,
		"an event's declaration is damaged, or has over %d fields or an element that is not 1, 2, 4 or 8 bytes; "
		"its hits are counted as lost",
		CATALOG_FIELD_LIMIT);
	return false;
}

/* Some of Trace Compass's analyses look for events that may never happen. */
static void declare_classes(struct user_source *user)
{
	struct hub *hub = user->files->hub;
	uint32_t count = __atomic_load_n(&hub->class_count, __ATOMIC_ACQUIRE);
	if (count == user->declared_classes)
		return;
	user->declared_classes = count;
	AUTO_VECTOR class_id_vector ids = { 0 };
	catalog_list(hub, &ids);
	vector_foreach(id, &ids) {
		const struct catalog_entry *entry = catalog_entry(hub, *id);
		if (entry && entry->channels)
			drain_declare(user->source.drain, *id);
	}
}

/* What the dead holder had not committed is beyond the head, and is simply written over. */
static void free_lanes_of_the_dead(struct user_source *user)
{
	for (uint32_t i = user->geometry.cpu_count; i < geometry_ring_count(&user->geometry); i++) {
		uint64_t holder = __atomic_load_n(&ring_at(user, i)->holder, __ATOMIC_RELAXED);
		pid_t pid = (pid_t)holder;
		if (pid > 0 && user->pid_namespace &&
		    holder == LANE_HOLDER(user->pid_namespace, pid) && kill(pid, 0) < 0 &&
		    errno == ESRCH)
			__atomic_compare_exchange_n(&ring_at(user, i)->holder, &holder, 0, false,
						    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
	}
}

static uint64_t tend(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	declare_classes(user);
	free_lanes_of_the_dead(user);
	return __atomic_load_n(&user->files->hub->channels[0].lost, __ATOMIC_RELAXED);
}

static struct error *update(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	bool stops = user->was_active && !source->is_active;
	user->was_active = source->is_active;
	if (!stops)
		return NULL;
	struct hub *hub = user->files->hub;
	declare_classes(user);
	__atomic_store_n(&hub->channels[0].is_open, false, __ATOMIC_SEQ_CST);
	AUTO_VECTOR class_id_vector ids = { 0 };
	catalog_list(hub, &ids);
	vector_foreach(id, &ids) {
		struct catalog_entry *entry = catalog_entry(hub, *id);
		if (entry)
			__atomic_store_n(&entry->channels, 0, __ATOMIC_RELAXED);
	}
	return NULL;
}

static void dump_state(struct source *source)
{
	(void)source;
}

static void review_pattern(struct user_source *user, const char *pattern,
			   const string_vector *names)
{
	vector_foreach(name, names)
		if (pattern_matches(pattern, *name, strlen(*name)))
			return;
	AUTO_FREE char *near = near_names(pattern, names);
	folder_warn(user->source.folder, "no tracepoint matched '%s'; %s%s", pattern,
		    near ? "near names: " : "-e '*' records all that there are", near ?: "");
}

static void review_patterns(struct user_source *user)
{
	struct hub *hub = user->files->hub;
	if (!hub->program_count) {
		folder_warn(
			user->source.folder,
			"no program offered tracepoints; one that has them must be built with 'pkg-config --cflags --libs tracelight' "
			"and keep " HUB_VARIABLE " in its environment");
		return;
	}

	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR class_id_vector ids = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	catalog_list(hub, &ids);
	vector_foreach(id, &ids) {
		AUTO(arena_free) struct arena *scratch = arena_new();
		struct event_type type;
		if (catalog_read(hub, scratch, *id, &type))
			vector_push(&names, arena_strdup(arena, type.schema.name));
	}
	vector_foreach(rule, &user->source.channel->rules)
		review_pattern(user, rule->pattern, &names);
}

static struct error *review(struct source *source)
{
	struct user_source *user = (struct user_source *)source;
	if (!source->session->is_default)
		review_patterns(user);
	for (uint32_t i = 0; i < geometry_ring_count(&user->geometry); i++)
		if (ring_at(user, i)->starved)
			return error_new(ERROR_FAILED,
					 "events were lost because " SHARED_MEMORY
					 " had no room for buffers of %s for each CPU; "
					 "enlarge it, or lower --subbuf-size and --num-subbuf",
					 format_size(geometry_ring_size(&user->geometry)).text);
	return NULL;
}

static void close_source(struct source *source)
{
	free(source);
}

static const struct source_operations operations = { update, tend, dump_state, review,
						     close_source };

/* Containers often have a small /dev/shm. Giving memory back is slower, but lets small backlogs
 * fit. */
static bool must_be_frugal(const struct user_source *user)
{
	struct statvfs space;
	uint64_t needed = geometry_ring_size(&user->geometry) * user->geometry.cpu_count + HUB_SIZE;
	if (statvfs(SHARED_MEMORY, &space) < 0 || !space.f_blocks ||
	    space.f_bavail * space.f_frsize >= needed)
		return false;
	const struct channel *channel = user->source.channel;
	if (channel->subbuf_size || channel->subbuf_count)
		user->source.session->notify(
			SHARED_MEMORY
			" has %s free, too little to hold buffers of %s for each of %u CPUs",
			format_size(space.f_bavail * space.f_frsize).text,
			format_size(geometry_ring_size(&user->geometry)).text,
			user->geometry.cpu_count);
	return true;
}

static struct error *open_trace(struct user_source *user, struct trace_writer **out)
{
	const struct schema_setting environment[] = {
		{ .key = "domain", .text = "ust" },
		{ .key = "tracer_name", .text = "lttng-ust" },
		{ .key = "tracer_buffering_scheme", .text = "uid" },
		{ .key = "tracer_buffering_id", .number = getuid() },
		{ .key = "architecture_bit_width", .number = 64 },
	};
	AUTO_FREE char *subfolder = xasprintf("ust/uid/%u/64-bit", getuid());
	return folder_trace(user->source.folder, subfolder, environment, ARRAY_SIZE(environment),
			    out);
}

static void add_rings(struct user_source *user, bool is_frugal)
{
	const struct ring_geometry *geometry = &user->geometry;
	for (uint32_t i = 0; i < geometry_ring_count(geometry); i++) {
		struct ring_reader reader = {
			.ring = ring_at(user, i),
			.data = user->files->rings + geometry_data_offset(geometry, i),
			.stride = geometry_subbuf_size(geometry),
			.subbuf_shift = geometry->subbuf_shift,
			.count_shift = geometry->count_shift,
			.frees_memory = is_frugal || geometry_is_spare(geometry, i),
		};
		drain_add_ring(user->source.drain, reader, i % geometry->cpu_count);
	}
}

/* A fresh page costs the program as much as a hundred events, so whoever sizes buffers gets them
 * now. */
static void back_sized_rings(const struct user_source *user)
{
	const struct channel *channel = user->source.channel;
	uint64_t size = geometry_ring_size(&user->geometry);
	cpu_set_t allowed;
	if ((!channel->subbuf_size && !channel->subbuf_count) ||
	    sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ||
	    CPU_COUNT(&allowed) * size > BACKED_AT_START_LIMIT)
		return;
	for (uint32_t cpu = 0; cpu < user->geometry.cpu_count; cpu++)
		if (CPU_ISSET(cpu, &allowed))
			shared_memory_back(user->files->rings +
						   geometry_data_offset(&user->geometry, cpu),
					   size);
}

struct error *user_source_open(const struct session_config *session, const struct channel *channel,
			       struct folder *folder, struct hub_link *hub, struct source **out)
{
	struct user_source *user = NEW(struct user_source);
	AUTO(source_close) struct source *source = &user->source;
	*source = (struct source){
		.operations = &operations, .session = session, .channel = channel, .folder = folder
	};
	user->files = hub->files;
	struct stat pid_namespace;
	user->pid_namespace =
		stat("/proc/self/ns/pid", &pid_namespace) == 0 ? pid_namespace.st_ino : 0;

	struct buffer_shifts shifts;
	TRY(channel_buffer_shifts(channel, &shifts));
	uint32_t cpu_count = sysconf(_SC_NPROCESSORS_CONF);
	user->geometry = (struct ring_geometry){ shifts.subbuf, shifts.count, cpu_count,
						 cpu_count + SPARE_LANES };

	struct drain_settings drain = {
		.session = session,
		.channel = channel,
		.folder = folder,
		.contexts = context_set_for(DOMAIN_USER, &channel->contexts),
		.cpu_count = cpu_count,
		.class_limit = CATALOG_CLASS_LIMIT,
		.uses_tsc = user->files->hub->clock == HUB_CLOCK_TSC,
		.owner = user,
		.describe = describe,
	};
	bool is_frugal = must_be_frugal(user);
	uint32_t flags = drain.contexts.channel_flags | (is_frugal ? CHANNEL_FRUGAL : 0) |
			 (channel->blocking_timeout_ns ? CHANNEL_BLOCKING : 0);
	AUTO_VECTOR string_vector patterns = { 0 };
	vector_foreach(rule, &channel->rules) {
		if (rule->filter || channel->overwrites)
			return error_new(ERROR_USAGE,
					 "tracepoints cannot be filtered or overwritten");
		vector_push(&patterns, rule->pattern);
	}
	TRY(hub_files_open_channel(user->files, user->geometry, flags, &patterns));
	TRY(open_trace(user, &drain.trace));
	source->drain = drain_new(&drain);
	add_rings(user, is_frugal);
	if (!is_frugal)
		back_sized_rings(user);
	*out = TAKE(source);
	return NULL;
}
