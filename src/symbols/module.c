#include "symbols/module.h"

#include "base/hash.h"
#include "base/id_map.h"
#include "base/lock.h"
#include "base/vector.h"
#include "symbols/code_file.h"
#include "symbols/kernel_lookup.h"
#include "symbols/kernel_symbols.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>

#define INLINE_DEPTH_LIMIT 64

struct module {
	struct module_set *set;
	uint64_t id;
	const char *path;
	struct code_file *code; /* NULL without the file */
	struct stat status;
	struct id_map locations; /* by the file's address */

	/* The naming thread's. */
	int fd; /* until the names are read */
	struct binary *binary;
};

struct name_request {
	struct module *module; /* NULL for the kernel */
	struct location *location;
	uint64_t address, function_start;
};

typedef VECTOR(struct name_request) request_vector;

struct module_set {
	uint64_t serial;
	struct arena *arena;
	struct id_map modules; /* by file_key() */
	struct id_map named, in_kernel;
	uint64_t kernel_salt; /* so that ids do not give away where the kernel lies */

	pthread_t thread;
	bool has_thread;
	struct arena *names; /* the thread's, like the next three */
	struct kernel_lookup *kernel_lookup;
	extent_vector kernel_functions; /* only if there can be no look-up */
	bool has_read_kernel;

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	request_vector queue;
	bool is_busy, is_ending;
};

/* A file that is written over in place is no longer the one that ran. */
static void read_names(struct module *module)
{
	AUTO_CLOSE int fd = TAKE_FD(module->fd);
	struct stat now;
	module->binary = binary_read(fd, module->path);
	if (module->binary && (fstat(fd, &now) != 0 || memcmp(&now.st_mtim, &module->status.st_mtim,
							      sizeof(now.st_mtim)) != 0))
		binary_close(TAKE(module->binary));
}

static size_t frames_in_module(struct arena *arena, const struct name_request *request,
			       struct frame *frames)
{
	struct module *module = request->module;
	if (module->fd >= 0)
		read_names(module);
	size_t count = module->binary ? binary_frames(module->binary, request->address, frames,
						      INLINE_DEPTH_LIMIT)
				      : 0;
	if (!count) {
		frames[count++] = NAMED_FRAME(arena_printf(
			arena, "%s+0x%" PRIx64, basename(module->path), request->function_start));
		frames->function_offset = request->address - request->function_start;
	}
	for (size_t i = 0; i < count; i++) {
		frames[i].binary = module->path;
		frames[i].offset = request->address;
	}
	return count;
}

static const char *kernel_function(struct module_set *set, uint64_t address, uint64_t *offset)
{
	if (!set->has_read_kernel && !(set->kernel_lookup = kernel_lookup_open()))
		kernel_symbols_read(set->names, &set->kernel_functions);
	set->has_read_kernel = true;
	if (set->kernel_lookup)
		return kernel_lookup_function(set->kernel_lookup, set->names, address, offset);
	const struct extent *function = extents_find(&set->kernel_functions, address);
	if (!function)
		return NULL;
	*offset = address - function->start;
	return function->name;
}

static size_t frames_in_kernel(struct module_set *set, uint64_t address, struct frame *frame)
{
	uint64_t offset = 0;
	*frame = NAMED_FRAME(kernel_function(set, address, &offset) ?: FRAME_UNKNOWN);
	frame->binary = FRAME_KERNEL;
	frame->offset = frame->function_offset = offset;
	return 1;
}

static void name_location(struct module_set *set, const struct name_request *request)
{
	struct frame frames[INLINE_DEPTH_LIMIT];
	size_t count = request->module ? frames_in_module(set->names, request, frames)
				       : frames_in_kernel(set, request->address, frames);
	request->location->frames = arena_copy(set->names, frames, count * sizeof(*frames));
	request->location->frame_count = count;
	// Pairs with the acquire in location_is_named().
	__atomic_store_n(&request->location->is_named, true, __ATOMIC_RELEASE);
}

/* Empty when the set is being freed. */
static request_vector take_queue(struct module_set *set)
{
	HOLD(&set->lock);
	set->is_busy = false;
	pthread_cond_broadcast(&set->changed);
	while (!set->queue.count && !set->is_ending)
		pthread_cond_wait(&set->changed, &set->lock);
	request_vector taken = set->queue;
	set->queue = (request_vector){ 0 };
	set->is_busy = true;
	return taken;
}

static void *name_all(void *context)
{
	struct module_set *set = context;
	for (;;) {
		AUTO_VECTOR request_vector batch = take_queue(set);
		if (!batch.count)
			return NULL;
		vector_foreach(request, &batch)
			name_location(set, request);
	}
}

/* With signals blocked, so that they reach the recorder's own thread. */
static bool start_thread(struct module_set *set)
{
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	set->has_thread = pthread_create(&set->thread, NULL, name_all, set) == 0;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return set->has_thread;
}

static void ask_name(struct module_set *set, struct name_request request)
{
	if (!set->has_thread && !start_thread(set)) {
		name_location(set, &request);
		return;
	}
	HOLD(&set->lock);
	vector_push(&set->queue, request);
	pthread_cond_broadcast(&set->changed);
}

void module_set_wait(struct module_set *set)
{
	HOLD(&set->lock);
	while (set->queue.count || set->is_busy)
		pthread_cond_wait(&set->changed, &set->lock);
}

struct module_set *module_set_new(void)
{
	static uint64_t serial;
	struct module_set *set = NEW(struct module_set);
	*set = (struct module_set){ .serial = __atomic_add_fetch(&serial, 1, __ATOMIC_RELAXED),
				    .arena = arena_new(),
				    .names = arena_new(),
				    .lock = PTHREAD_MUTEX_INITIALIZER,
				    .changed = PTHREAD_COND_INITIALIZER };
	arc4random_buf(&set->kernel_salt, sizeof(set->kernel_salt));
	return set;
}

static void end_thread(struct module_set *set)
{
	pthread_mutex_lock(&set->lock);
	set->is_ending = true;
	set->queue.count = 0;
	pthread_cond_broadcast(&set->changed);
	pthread_mutex_unlock(&set->lock);
	pthread_join(set->thread, NULL);
}

void module_set_free(struct module_set *set)
{
	if (set->has_thread)
		end_thread(set);
	id_map_foreach(slot, &set->modules) {
		struct module *module = slot->value;
		auto_close(&module->fd);
		auto_binary_close(&module->binary);
		auto_code_file_free(&module->code);
		id_map_fini(&module->locations);
	}
	id_map_fini(&set->modules);
	id_map_fini(&set->named);
	id_map_fini(&set->in_kernel);
	auto_kernel_lookup_close(&set->kernel_lookup);
	vector_fini(&set->kernel_functions);
	arena_free(set->names);
	arena_free(set->arena);
	free(set);
}

uint64_t module_set_serial(const struct module_set *set)
{
	return set->serial;
}

size_t module_set_count(const struct module_set *set)
{
	return set->modules.count;
}

static uint64_t file_key(const char *path, const struct stat *status)
{
	uint64_t key = hash_add_text(0, path);
	if (path[0] != '/')
		return hash_add(key, status->st_size); // the vdso, whose copy is new each time
	key = hash_add(hash_add(key, status->st_dev), status->st_ino);
	return hash_add(hash_add(key, status->st_mtim.tv_sec), status->st_mtim.tv_nsec);
}

/* Takes the descriptor, which is -1 for a file that is missing. */
static struct module *module_of(struct module_set *set, const char *path, int fd)
{
	AUTO_CLOSE int file = fd;
	struct stat status = { 0 };
	if (file >= 0)
		fstat(file, &status);
	uint64_t key = file_key(path, &status);
	struct module *module = id_map_get(&set->modules, key);
	if (module)
		return module;

	module = ARENA_NEW(set->arena, struct module);
	*module = (struct module){ .set = set,
				   .id = key,
				   .path = arena_strdup(set->arena, path),
				   .code = file >= 0 ? code_file_read(file) : NULL,
				   .status = status };
	module->fd = module->code ? TAKE_FD(file) : -1;
	id_map_put(&set->modules, key, module);
	return module;
}

static bool has_build_id(const struct module *module, const struct mapping *mapping)
{
	const uint8_t *id;
	return module->code && code_file_build_id(module->code, &id) == mapping->build_id_size &&
	       memcmp(id, mapping->build_id, mapping->build_id_size) == 0;
}

struct module *module_set_open(struct module_set *set, const struct mapping *mapping)
{
	struct module *module = module_of(set, mapping->path, mapping_open(mapping));
	return !mapping->build_id_size || has_build_id(module, mapping)
		       ? module
		       : module_of(set, mapping->path, -1);
}

struct location *module_locate(struct module *module, const struct mapping *mapping,
			       uint64_t address)
{
	const struct code_file *code = module->code;
	address = code ? code_file_address(code, mapping, address)
		       : address - mapping->start + mapping->file_offset;
	struct location *location = id_map_get(&module->locations, address);
	if (location)
		return location;

	struct arena *arena = module->set->arena;
	location = ARENA_NEW(arena, struct location);
	*location = (struct location){ .id = hash_add(module->id, address),
				       .rule = code ? code_file_rule(code, arena, address) : NULL,
				       .is_in_file = code };
	id_map_put(&module->locations, address, location);
	uint64_t start = location->rule ? code_file_function_start(code, address) : address;
	ask_name(module->set, (struct name_request){ module, location, address, start });
	return location;
}

struct location *module_set_locate_in_kernel(struct module_set *set, uint64_t address)
{
	struct location *location = id_map_get(&set->in_kernel, address);
	if (!location) {
		location = ARENA_NEW(set->arena, struct location);
		location->id = hash_add(set->kernel_salt, address);
		id_map_put(&set->in_kernel, address, location);
		ask_name(set, (struct name_request){ .location = location, .address = address });
	}
	return location;
}

struct location *module_set_name(struct module_set *set, const struct frame *frame)
{
	uint64_t id = hash_add_text(hash_add_text(frame->line, frame->function), frame->file);
	id = hash_add_text(id, frame->binary);
	struct location *location = id_map_get(&set->named, id);
	if (location)
		return location;

	struct frame *copy = arena_copy(set->arena, frame, sizeof(*frame));
	copy->function = arena_strdup(set->arena, frame->function);
	copy->file = arena_strdup(set->arena, frame->file);
	copy->binary = arena_strdup(set->arena, frame->binary);
	location = ARENA_NEW(set->arena, struct location);
	*location =
		(struct location){ .id = id, .is_named = true, .frame_count = 1, .frames = copy };
	id_map_put(&set->named, id, location);
	return location;
}
