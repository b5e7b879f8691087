/*
 * The heap and locks instruments. Their helpers write the events; here the ids in those are given
 * their names, from the messages of inprocess/ring/handover.h.
 */
#include "base/id_map.h"
#include "base/os/clock.h"
#include "base/text.h"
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

struct helper_link {
	struct collector_host *host;
	struct reach *reach;
	struct arena *arena;
	struct address_space *space; /* in which every object lies at its place */
	struct id_map objects;	     /* mappings, by place */
	struct id_map variables;     /* by id */
	uint32_t name_class;

	/* An object comes before its use, but perhaps by another CPU's ring and a poll later. */
	message_vector arriving, waiting;
	bool is_stopping;
};

static void receive_object(struct helper_link *link, const struct handover_object *object,
			   size_t size)
{
	if (size <= sizeof(*object) || object->build_id_size > sizeof(object->build_id) ||
	    link->objects.count == OBJECT_LIMIT || id_map_get(&link->objects, object->place))
		return;
	struct mapping *mapping = ARENA_NEW(link->arena, struct mapping);
	*mapping = (struct mapping){
		.start = object->place,
		.size = MIN(object->size, PLACE_OFFSET_MASK),
		.is_whole_object = true,
		.path = arena_strndup(link->arena, (const char *)(object + 1),
				      size - sizeof(*object)),
		.since_ns = object->time_ns,
		.build_id_size = object->build_id_size,
		.pid = object->pid,
	};
	memcpy(mapping->build_id, object->build_id, object->build_id_size);
	id_map_put(&link->objects, object->place, mapping);
	address_space_map(link->space, mapping);
}

static const struct mapping *object_at(const struct helper_link *link, uint64_t place)
{
	return id_map_get(&link->objects, place & ~PLACE_OFFSET_MASK);
}

static void write_name(const struct helper_link *link, const struct variable *variable)
{
	link->host->emit(link->host, link->name_class,
			 &(struct collected_origin){ .time_ns = monotonic_ns() },
			 (struct collected_value[]){ { .number = variable->id },
						     { .text = variable->name } });
}

static char *variable_name(const struct mapping *object, uint64_t offset)
{
	// mapping_open() has seen to a file with no build id.
	struct binary_identity identity = { .path = object->path,
					    .build_id_size = object->build_id_size,
					    .loaded_ns = INT64_MAX };
	memcpy(identity.build_id, object->build_id, object->build_id_size);
	AUTO_CLOSE int fd = mapping_open(object);
	char *name = fd >= 0 ? binary_name_variable(fd, &identity, offset) : NULL;
	return name ?: xasprintf("%s+0x%" PRIx64, basename(object->path), offset);
}

static void name_variable(struct helper_link *link, uint64_t id, uint64_t place)
{
	static const struct schema_field fields[] = { { "name_id", .size = 8 },
						      { "name", .shape = SCHEMA_STRING } };
	const struct mapping *object = object_at(link, place);
	if (!object || link->variables.count == VARIABLE_LIMIT || id_map_get(&link->variables, id))
		return;
	if (!link->variables.count)
		link->name_class = link->host->declare(
			link->host, &(struct schema_event){ "locks:name", .fields = fields,
							    ARRAY_SIZE(fields) });
	AUTO_FREE char *name = variable_name(object, place - object->start);
	struct variable *variable = ARENA_NEW(link->arena, struct variable);
	*variable = (struct variable){ id, arena_strdup(link->arena, name) };
	id_map_put(&link->variables, id, variable);
	write_name(link, variable);
}

static void define(struct helper_link *link, const struct handover_places *message, size_t count)
{
	struct stack_store *stacks = link->host->stacks;
	if (message->kind == HANDOVER_STACK)
		stack_store_alias(stacks, message->id,
				  stack_store_add_addresses(stacks, link->space, UINT64_MAX,
							    message->places, count,
							    message->is_cut));
	else if (count)
		name_variable(link, message->id, message->places[0]);
}

static void receive(void *state, const void *bytes, size_t size)
{
	struct helper_link *link = state;
	const struct handover_places *message = bytes;
	if (size < PLACES_OFFSET)
		return;
	if (message->kind == HANDOVER_OBJECT)
		return receive_object(link, bytes, size);
	size_t count = (size - PLACES_OFFSET) / sizeof(*message->places);
	for (size_t i = 0; i < count; i++) {
		if (message->places[i] && !object_at(link, message->places[i])) {
			vector_push(&link->arriving,
				    (struct message){ memcpy(xmalloc(size), bytes, size), count });
			return;
		}
	}
	define(link, message, count);
}

static void define_waiting(struct helper_link *link)
{
	vector_foreach(message, &link->waiting) {
		define(link, message->places, message->count);
		free(message->places);
	}
	vector_fini(&link->waiting);
	link->waiting = link->arriving;
	link->arriving = (message_vector){ 0 };
}

static void poll_link(void *state)
{
	struct helper_link *link = state;
	reach_poll(link->reach);
	define_waiting(link);
	if (link->is_stopping)
		define_waiting(link);
}

static void dump_names(void *state)
{
	const struct helper_link *link = state;
	id_map_foreach(slot, &link->variables)
		write_name(link, slot->value);
}

static struct error *open_link(struct collector_host *host, struct reach_settings settings,
			       void **state)
{
	struct reach *reach;
	TRY(reach_open(host, settings, &reach));
	struct helper_link *link = *state = NEW(struct helper_link);
	*link = (struct helper_link){
		.host = host, .reach = reach, .arena = arena_new(), .space = address_space_new()
	};
	return NULL;
}

static struct error *open_heap(struct collector_host *host, void **state)
{
	return open_link(host, (struct reach_settings){ "heap", .watches_heap = true }, state);
}

static struct error *open_locks(struct collector_host *host, void **state)
{
	return open_link(host, (struct reach_settings){ .helper = "locks" }, state);
}

static struct error *start_link(void *state, pid_t command)
{
	reach_start(((struct helper_link *)state)->reach, command);
	return NULL;
}

static void stop_link(void *state)
{
	struct helper_link *link = state;
	reach_stop(link->reach);
	link->is_stopping = true;
}

/* A deadlock makes no events, so this one tells how long it was seen to last. */
static void stop_locks(void *state)
{
	struct collector_host *host = ((struct helper_link *)state)->host;
	host->emit(host, host->declare(host, &(struct schema_event){ .name = "locks:stop" }),
		   &(struct collected_origin){ .time_ns = monotonic_ns() }, NULL);
	stop_link(state);
}

static void close_link(void *state)
{
	struct helper_link *link = state;
	vector_foreach(message, &link->waiting)
		free(message->places);
	vector_fini(&link->waiting);
	id_map_fini(&link->objects);
	id_map_fini(&link->variables);
	address_space_free(link->space);
	reach_close(link->reach);
	arena_free(link->arena);
	free(link);
}

const struct collector heap_collector = {
	.name = "heap",
	.helper = "heap.so",
	.tracepoints = (const char *const[]){ "lttng_ust_libc:*", "heap:start", "heap:end",
					      "heap:usage", "heap:mmap", "heap:munmap",
					      "heap:mremap", "heap:child_killed", NULL },
	.inbox = "heap:handover",
	.collection = &(const struct collection_operations){ .open = open_heap,
							     .start = start_link,
							     .receive = receive,
							     .poll = poll_link,
							     .stop = stop_link,
							     .close = close_link },
};

const struct collector locks_collector = {
	.name = "locks",
	.helper = "locks.so",
	.tracepoints = (const char *const[]){ "locks:start", "locks:end", "locks:block",
					      "locks:wait", "locks:idle", "locks:hold", NULL },
	.inbox = "locks:handover",
	.collection = &(const struct collection_operations){ .open = open_locks,
							     .start = start_link,
							     .receive = receive,
							     .poll = poll_link,
							     .dump_state = dump_names,
							     .stop = stop_locks,
							     .close = close_link },
};
