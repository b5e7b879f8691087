/* The state dump of programs that are already running: their libraries and open files. */
#include "base/os/clock.h"
#include "inprocess/ring/catalog.h"
#include "record/kernel/proc.h"
#include "record/recorder/user/unreached.h"
#include "record/recorder/user/user_source.h"

#include <glob.h>
#include <sys/stat.h>

#define REMEMBER_INTERVAL_NS (200 * NS_PER_MS)
#define REMEMBERED_LIMIT 256

struct injection {
	struct user_source *user;
	uint32_t class_ids[DUMP_CLASS_COUNT]; /* 0 for those that the channel does not take */
	union {
		struct identity identity;
		uint8_t identity_bytes[IDENTITY_BYTES_LIMIT];
	};
};

static void inject(const struct dump_sink *sink, enum dump_class class, const void *slots,
		   size_t slots_size, const struct tracelight_abi_piece *pieces, size_t piece_count)
{
	const struct injection *injection = sink->context;
	if (!injection->class_ids[class])
		return;
	size_t skipped = CALLER_SIZE - injection->user->prefix_size;
	AUTO_TEXT struct text body = { 0 };
	text_append(&body, (const char *)slots + skipped, slots_size - skipped);
	for (size_t i = 0; i < piece_count; i++)
		text_append(&body, pieces[i].bytes, pieces[i].size);
	drain_inject(injection->user->source.drain, &(struct raw_event){
							    .class_id = injection->class_ids[class],
							    .identity = injection->identity_bytes,
							    .body = (const uint8_t *)body.bytes,
							    .body_size = body.length,
						    });
}

static bool choose_classes(struct injection *injection)
{
	const struct source *source = &injection->user->source;
	bool takes_any = false;
	for (int class = 0; class < DUMP_CLASS_COUNT; class ++) {
		struct tracelight_abi_event event = dump_event(class);
		vector_foreach(rule, &source->channel->rules)
			if (rule->is_enabled && !rule->filter &&
			    rule_matches(rule, event.name, event_level(&event)))
				injection->class_ids[class] = CATALOG_CLASS_ID(catalog_add(
					hub_view(injection->user->channel->link->hub), &event));
		takes_any |= injection->class_ids[class] != 0;
	}
	return takes_any;
}

static bool tracker_lists(const struct tracker *tracker, uint32_t id)
{
	vector_foreach(listed, &tracker->ids)
		if (*listed == id)
			return true;
	return !tracker->is_limited;
}

static bool is_in_scope(const struct session_config *session, const struct program *program)
{
	const struct tracker *trackers = session->trackers[DOMAIN_USER];
	pid_t ancestor = program->pid;
	while (session->scope == SCOPE_PROCESS && ancestor && ancestor != session->pid)
		ancestor = ancestor == program->pid ? program->parent : process_parent(ancestor);
	return ancestor && tracker_lists(&trackers[TRACKED_VPID], program->own_pid) &&
	       tracker_lists(&trackers[TRACKED_VUID], program->uid) &&
	       tracker_lists(&trackers[TRACKED_VGID], program->gid);
}

static void dump_program(struct injection *injection, const struct program *program)
{
	const struct dump_sink sink = { inject, injection };
	injection->identity = (struct identity){
		.pid = program->own_pid,
		.tid = program->own_pid,
		.uids = { program->uid, program->uid, program->uid },
		.gids = { program->gid, program->gid, program->gid },
	};
	memcpy(injection->identity.name, program->name, sizeof(program->name));
	memcpy(injection->identity.namespaces, program->namespaces, sizeof(program->namespaces));
	dump_start(&sink, program->name);
	for (size_t i = 0; i < program->object_count; i++)
		dump_object(&sink, &program->objects[i].loaded, false);
	for (size_t i = 0; i < program->file_count; i++)
		dump_file(&sink, program->files[i].fd, program->files[i].name);
	dump_end(&sink);
}

static bool has_pid(const program_vector *programs, pid_t pid)
{
	vector_foreach(program, programs)
		if (program->pid == pid)
			return true;
	return false;
}

/* The living come first, and then as many as may be kept of those seen before. */
static void rescan_programs(struct user_source *user)
{
	struct arena *arena = arena_new();
	program_vector programs = { 0 };
	programs_using(user->channel->link, arena, &programs);
	size_t limit =
		user->source.session->mode == MODE_SNAPSHOT ? programs.count + REMEMBERED_LIMIT : 0;
	vector_foreach(old, &user->remembered)
		if (programs.count < limit && !has_pid(&programs, old->pid))
			vector_push(&programs, program_copy(arena, old));

	auto_arena_free(&user->remembered_arena);
	vector_fini(&user->remembered);
	user->remembered_arena = arena;
	user->remembered = programs;
	user->remembered_ns = monotonic_ns();
}

void user_source_remember_programs(struct user_source *user)
{
	uint32_t load_count =
		__atomic_load_n(&user->channel->link->hub->load_count, __ATOMIC_RELAXED);
	if (load_count != user->remembered_load_count &&
	    monotonic_ns() - user->remembered_ns >= REMEMBER_INTERVAL_NS &&
	    choose_classes(&(struct injection){ .user = user })) {
		user->remembered_load_count = load_count;
		rescan_programs(user);
	}
}

/* Programs of another release have a hub of their own, beside ours. */
static void name_other_releases(struct user_source *user)
{
	const struct hub_link *link = user->channel->link;
	AUTO(arena_free) struct arena *arena = arena_new();
	AUTO_VECTOR program_vector programs = { 0 };
	int stem_length = (int)(strlen(link->path.text) - strlen(HUB_SUFFIX));
	glob_t found = { 0 };
	glob(arena_printf(arena, "%.*s.v[0-9]", stem_length, link->path.text), 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct stat file;
		if (strcmp(found.gl_pathv[i], link->path.text) != 0 &&
		    stat(found.gl_pathv[i], &file) == 0)
			programs_using(
				&(struct hub_link){ .device = file.st_dev, .inode = file.st_ino },
				arena, &programs);
	}
	globfree(&found);
	vector_foreach(program, &programs)
		if (strcmp(program->name, RECORDER_NAME) != 0 &&
		    is_in_scope(user->source.session, program))
			folder_miss(user->source.folder, SOURCE_TRACEPOINTS, program->pid,
				    program->name, OTHER_RELEASE_REASON);
}

/*
 * Why `-p` misses a descendant, or NULL if it does not. A program decides for itself whether it
 * descends from that process, and sees only its own pid namespace.
 */
static const char *obstacle_below_process(const struct user_source *user,
					  const struct program *program,
					  const struct file_mapping *hub)
{
	const struct hub_link *link = user->channel->link;
	if (!strstr(hub->path, HUB_SUFFIX))
		return OTHER_RELEASE_REASON;
	if (hub->device != link->device || hub->inode != link->inode)
		return "it has another user, TRACELIGHT_HOME or " SHARED_MEMORY
		       ", and needs a -p of its own";
	if (program->namespaces[IDENTITY_PID_NAMESPACE] !=
	    (link->pid_namespace ?: user->pid_namespace))
		return "it has another pid namespace, and needs a -p of its own";
	return NULL;
}

static void name_unreached_descendants(struct user_source *user)
{
	AUTO_VECTOR pid_vector family = { 0 };
	proc_list_family(user->source.session->pid, &family);
	vector_foreach(pid, &family) {
		AUTO(arena_free) struct arena *arena = arena_new();
		struct file_mapping hub = process_home_hub(arena, *pid);
		struct program program = process_describe(*pid);
		const char *obstacle =
			hub.path ? obstacle_below_process(user, &program, &hub) : NULL;
		if (obstacle && strcmp(program.name, RECORDER_NAME) != 0)
			folder_miss(user->source.folder, SOURCE_TRACEPOINTS, *pid, program.name,
				    "%s", obstacle);
	}
}

void user_source_name_unreached(struct user_source *user)
{
	if (user->source.session->scope == SCOPE_PROCESS)
		name_unreached_descendants(user);
	else if (user->source.session->scope == SCOPE_ALL)
		name_other_releases(user);
}

void user_source_dump_state(struct source *source)
{
	struct injection injection = { .user = (struct user_source *)source };
	user_source_name_unreached(injection.user);
	if (!injection.user->channel->link->hub->load_count || !choose_classes(&injection))
		return;
	rescan_programs(injection.user);
	vector_foreach(program, &injection.user->remembered)
		if (is_in_scope(source->session, program))
			dump_program(&injection, program);
}
