/*
 * The recorder's side of the heap and locks instruments. Their preloaded helpers write the events,
 * which have only ids for stacks and variables. A helper says what each id means in a message
 * (inprocess/ring/handover.h), and this file looks up the names and writes them into the trace.
 */
#include "base/id_map.h"
#include "base/os/clock.h"
#include "inprocess/ring/handover.h"
#include "record/collectors/collector.h"
#include "record/collectors/misses/miss_finder.h"

#include <inttypes.h>
#include <string.h>

#define OBJECT_LIMIT 16384
#define VARIABLE_LIMIT 16384
#define PLACES_OFFSET HANDOVER_PLACES_SIZE(0)

struct variable {
	uint64_t id;
	const char *name;
};

struct message {
	struct handover_places *places;
	size_t count;
};

typedef VECTOR(struct message) message_vector;

struct collection {
	struct collector_host *host;
	struct miss_finder *finder;
	struct arena *arena;
	struct address_space *space; /* in which every object lies at its place */
	struct id_map objects;	     /* mappings, by place */
	struct id_map variables;     /* by id */
	uint32_t name_class;

	/*
	 * Messages that name an object which we have not heard of. The object was sent first, but
	 * perhaps through another CPU's ring, so they wait for one more poll.
	 */
	message_vector arriving, waiting;
	bool is_stopping;
};

static void receive_object(struct collection *self, const struct handover_object *object,
			   size_t size)
{
	if (size <= sizeof(*object) || object->build_id_size > sizeof(object->build_id) ||
	    self->objects.count == OBJECT_LIMIT || id_map_get(&self->objects, object->place))
		return;
	struct mapping *mapping = ARENA_NEW(self->arena, struct mapping);
	*mapping = (struct mapping){
		.start = object->place,
		.size = MIN(object->size, PLACE_OFFSET_MASK),
		.is_whole_object = true,
		.path = arena_strndup(self->arena, (const char *)(object + 1),
				      size - sizeof(*object)),
		.since_ns = object->time_ns,
		.build_id_size = object->build_id_size,
		.pid = object->pid,
	};
	memcpy(mapping->build_id, object->build_id, object->build_id_size);
	id_map_put(&self->objects, object->place, mapping);
	address_space_map(self->space, mapping);
}

static const struct mapping *object_at(const struct collection *self, uint64_t place)
{
	return id_map_get(&self->objects, place & ~PLACE_OFFSET_MASK);
}

static void write_name(const struct collection *self, const struct variable *variable)
{
	self->host->emit(self->host, self->name_class,
			 &(struct collected_origin){ .time_ns = monotonic_ns() },
			 (struct collected_value[]){ { .number = variable->id },
						     { .text = variable->name } });
}

static char *variable_name(const struct mapping *object, uint64_t offset)
{
	// mapping_open() checks a file with no build id itself, so any load time will do.
	struct binary_identity identity = { .path = object->path,
					    .build_id_size = object->build_id_size,
					    .loaded_ns = INT64_MAX };
	memcpy(identity.build_id, object->build_id, object->build_id_size);
	AUTO_CLOSE int fd = mapping_open(object);
	char *name = fd >= 0 ? binary_name_variable(fd, &identity, offset) : NULL;
	return name ?: xasprintf("%s+0x%" PRIx64, basename(object->path), offset);
}

static void name_variable(struct collection *self, uint64_t id, uint64_t place)
{
	static const struct schema_field fields[] = { { "name_id", .size = 8 },
						      { "name", .shape = SCHEMA_STRING } };
	const struct mapping *object = object_at(self, place);
	if (!object || self->variables.count == VARIABLE_LIMIT || id_map_get(&self->variables, id))
		return;
	if (!self->variables.count)
		self->name_class = self->host->declare(
			self->host, &(struct schema_event){ "locks:name", .fields = fields,
							    ARRAY_SIZE(fields) });
	AUTO_FREE char *name = variable_name(object, place - object->start);
	struct variable *variable = ARENA_NEW(self->arena, struct variable);
	*variable = (struct variable){ id, arena_strdup(self->arena, name) };
	id_map_put(&self->variables, id, variable);
	write_name(self, variable);
}

static void define(struct collection *self, const struct handover_places *message, size_t count)
{
	struct stack_store *stacks = self->host->stacks;
	if (message->kind == HANDOVER_STACK)
		stack_store_alias(stacks, message->id,
				  stack_store_add_addresses(stacks, self->space, UINT64_MAX,
							    message->places, count,
							    message->is_cut));
	else if (count)
		name_variable(self, message->id, message->places[0]);
}

static void receive(void *state, const void *bytes, size_t size)
{
	struct collection *self = state;
	const struct handover_places *message = bytes;
	if (size < PLACES_OFFSET)
		return;
	if (message->kind == HANDOVER_OBJECT)
		return receive_object(self, bytes, size);
	size_t count = (size - PLACES_OFFSET) / sizeof(*message->places);
	for (size_t i = 0; i < count; i++) {
		if (message->places[i] && !object_at(self, message->places[i])) {
			vector_push(&self->arriving,
				    (struct message){ memcpy(xmalloc(size), bytes, size), count });
			return;
		}
	}
	define(self, message, count);
}

static void define_waiting(struct collection *self)
{
	vector_foreach(message, &self->waiting) {
		define(self, message->places, message->count);
		free(message->places);
	}
	vector_fini(&self->waiting);
	self->waiting = self->arriving;
	self->arriving = (message_vector){ 0 };
}

static void poll_collection(void *state)
{
	struct collection *self = state;
	miss_finder_poll(self->finder);
	define_waiting(self);
	if (self->is_stopping)
		define_waiting(self);
}

static void dump_names(void *state)
{
	const struct collection *self = state;
	id_map_foreach(slot, &self->variables)
		write_name(self, slot->value);
}

static struct error *open_collection(struct collector_host *host,
				     struct miss_finder_settings settings, void **state)
{
	struct miss_finder *finder;
	TRY(miss_finder_open(host, settings, &finder));
	struct collection *self = *state = NEW(struct collection);
	*self = (struct collection){
		.host = host, .finder = finder, .arena = arena_new(), .space = address_space_new()
	};
	return NULL;
}

static struct error *open_heap(struct collector_host *host, void **state)
{
	return open_collection(
		host, (struct miss_finder_settings){ .helper = "heap", .watches_heap = true },
		state);
}

static struct error *open_locks(struct collector_host *host, void **state)
{
	return open_collection(host, (struct miss_finder_settings){ .helper = "locks" }, state);
}

static struct error *start(void *state, pid_t command)
{
	miss_finder_start(((struct collection *)state)->finder, command);
	return NULL;
}

static void stop(void *state)
{
	struct collection *self = state;
	miss_finder_stop(self->finder);
	self->is_stopping = true;
}

/* A deadlock makes no events, so this last event shows how long it lasted. */
static void stop_locks(void *state)
{
	struct collector_host *host = ((struct collection *)state)->host;
	host->emit(host, host->declare(host, &(struct schema_event){ .name = "locks:stop" }),
		   &(struct collected_origin){ .time_ns = monotonic_ns() }, NULL);
	stop(state);
}

static void close_collection(void *state)
{
	struct collection *self = state;
	vector_foreach(message, &self->waiting)
		free(message->places);
	vector_fini(&self->waiting);
	id_map_fini(&self->objects);
	id_map_fini(&self->variables);
	address_space_free(self->space);
	miss_finder_close(self->finder);
	arena_free(self->arena);
	free(self);
}

const struct collector heap_collector = {
	.name = "heap",
	.helper = "heap.so",
	.tracepoints = (const char *const[]){ "lttng_ust_libc:*", "heap:start", "heap:end",
					      "heap:usage", "heap:mmap", "heap:munmap",
					      "heap:mremap", "heap:child_killed", NULL },
	.inbox = "heap:handover",
	.collection = &(const struct collection_operations){ .open = open_heap,
							     .start = start,
							     .receive = receive,
							     .poll = poll_collection,
							     .stop = stop,
							     .close = close_collection },
};

const struct collector locks_collector = {
	.name = "locks",
	.helper = "locks.so",
	.tracepoints = (const char *const[]){ "locks:start", "locks:end", "locks:block",
					      "locks:wait", "locks:idle", "locks:hold", NULL },
	.inbox = "locks:handover",
	.collection = &(const struct collection_operations){ .open = open_locks,
							     .start = start,
							     .receive = receive,
							     .poll = poll_collection,
							     .dump_state = dump_names,
							     .stop = stop_locks,
							     .close = close_collection },
};
