#include "record/stacks/stacks.h"

#include "base/hash.h"
#include "base/id_map.h"
#include "record/collectors/host.h"
#include "record/stacks/known_walks.h"

#define NODE_LIMIT (1U << 20)
#define MODULE_LIMIT 4096

/*
 * One call in the tree. A location has several frames if code was inlined there, and the trace then
 * gets a stack for each.
 */
struct node {
	uint64_t id;
	const struct node *caller;
	struct location *location;
	bool is_alias;
};

struct stack_store {
	struct collector_host *host;
	bool has_classes;
	uint32_t frame_class, stack_class;
	uint32_t chunk;

	struct module_set *modules;
	struct arena *arena;
	struct id_map by_id;
	VECTOR(const struct node *) nodes; /* callers first */
	size_t written_count;
	struct known_walks walks;
};

/* The calls of a stack, innermost first, with room for FRAME_TRUNCATED. */
struct calls {
	size_t count;
	struct location *locations[STACK_CALL_LIMIT + 1];
};

static void begin_tables(struct stack_store *store)
{
	store->modules = module_set_new();
	store->arena = arena_new();
	store->written_count = 0;
}

static void end_tables(struct stack_store *store)
{
	module_set_free(store->modules);
	arena_free(store->arena);
	id_map_fini(&store->by_id);
	vector_fini(&store->nodes);
	known_walks_clear(&store->walks);
}

struct stack_store *stack_store_new(struct collector_host *host)
{
	struct stack_store *store = NEW(struct stack_store);
	*store = (struct stack_store){ .host = host, .chunk = 1 };
	begin_tables(store);
	return store;
}

void stack_store_free(struct stack_store *store)
{
	end_tables(store);
	free(store);
}

static uint64_t id_from(uint64_t first, uint64_t second)
{
	return (hash_add(first, second) & STACK_ID_MASK) ?: 1;
}

static const struct node *add_node(struct stack_store *store, struct node initial)
{
	struct node *node = arena_copy(store->arena, &initial, sizeof(initial));
	id_map_put(&store->by_id, node->id, node);
	vector_push(&store->nodes, node);
	return node;
}

static const struct node *callee_of(struct stack_store *store, const struct node *caller,
				    struct location *location)
{
	uint64_t id = id_from(caller ? caller->id : 0, location->id);
	return id_map_get(&store->by_id, id)
		       ?: add_node(store, (struct node){ id, caller, location, false });
}

static struct location *pseudo_frame(struct stack_store *store, const char *name)
{
	return module_set_name(store->modules, &NAMED_FRAME(name));
}

static uint64_t add_calls(struct stack_store *store, struct calls *calls, bool is_cut)
{
	if (is_cut || !calls->count)
		calls->locations[calls->count++] = pseudo_frame(store, FRAME_TRUNCATED);
	uint64_t id = 0;
	for (size_t i = calls->count; i-- > 0;)
		id = id_from(id, calls->locations[i]->id);
	if (likely(id_map_get(&store->by_id, id)))
		return id;
	const struct node *node = NULL;
	for (size_t i = calls->count; i-- > 0;)
		node = callee_of(store, node, calls->locations[i]);
	return id;
}

static struct location *locate(struct stack_store *store, struct address_space *space,
			       uint64_t time_ns, uint64_t address)
{
	return space ? address_space_locate(space, store->modules, address, time_ns) : NULL;
}

uint64_t stack_store_add_copy(struct stack_store *store, struct address_space *space,
			      uint64_t time_ns, const struct stack_copy *copy)
{
	uint64_t version = space ? address_space_version(space, time_ns) : 0;
	uint64_t id = known_walks_find(&store->walks, version, copy);
	if (id)
		return id;
	struct calls calls;
	struct walk_input inputs[INPUTS_PER_STEP * STACK_CALL_LIMIT];
	struct unwinding unwinding = unwinding_begin(copy, inputs);
	enum unwind_step step = STEPPED;
	for (calls.count = 0; step == STEPPED && calls.count < STACK_CALL_LIMIT;) {
		// A return address is described by the call before it.
		uint64_t address = unwinding.registers[ARCH_DWARF_IP] - !unwinding.is_interrupted;
		struct location *location = locate(store, space, time_ns, address);
		if (!location)
			break;
		calls.locations[calls.count++] = location;
		// The dynamic loader's entry point, and Go's, have no rule but clear the pointer.
		step = unwinding_step(&unwinding, location->rule, location->is_in_file);
	}
	if (!calls.count)
		calls.locations[calls.count++] = pseudo_frame(store, FRAME_UNKNOWN);
	id = add_calls(store, &calls, step != AT_ROOT);
	if (version)
		known_walks_add(&store->walks, version, &unwinding, id);
	return id;
}

uint64_t stack_store_add_addresses(struct stack_store *store, struct address_space *space,
				   uint64_t time_ns, const uint64_t *addresses, size_t count,
				   bool is_cut)
{
	struct calls calls;
	calls.count = MIN(count, STACK_CALL_LIMIT);
	for (size_t i = 0; i < calls.count; i++)
		calls.locations[i] = locate(store, space, time_ns, addresses[i] - 1)
					     ?: pseudo_frame(store, FRAME_UNKNOWN);
	return add_calls(store, &calls, is_cut || count > calls.count);
}

uint64_t stack_store_add_frames(struct stack_store *store, const struct frame *frames, size_t count,
				bool is_cut)
{
	struct calls calls;
	calls.count = MIN(count, STACK_CALL_LIMIT);
	for (size_t i = 0; i < calls.count; i++)
		calls.locations[i] = module_set_name(store->modules, &frames[i]);
	return add_calls(store, &calls, is_cut || count > calls.count);
}

uint64_t stack_store_add_kernel(struct stack_store *store, uint64_t user_stack,
				const uint64_t *addresses, size_t count)
{
	const struct node *node = callee_of(store, id_map_get(&store->by_id, user_stack),
					    pseudo_frame(store, FRAME_KERNEL));
	for (size_t i = count; i-- > 0;)
		node = callee_of(
			store, node,
			module_set_locate_in_kernel(store->modules, addresses[i] - (i > 0)));
	return node->id;
}

void stack_store_alias(struct stack_store *store, uint64_t alias, uint64_t id)
{
	const struct node *node = id_map_get(&store->by_id, id);
	if (node && alias && !id_map_get(&store->by_id, alias))
		add_node(store, (struct node){ alias, node->caller, node->location, true });
}

size_t stack_store_frames(struct stack_store *store, uint64_t id, const struct frame **frames,
			  size_t limit)
{
	size_t count = 0;
	module_set_wait(store->modules);
	for (const struct node *node = id_map_get(&store->by_id, id); node; node = node->caller)
		for (uint32_t i = 0; i < node->location->frame_count && count < limit; i++)
			frames[count++] = &node->location->frames[i];
	return count;
}

const struct frame *stack_store_frame_at(struct stack_store *store, struct address_space *space,
					 uint64_t time_ns, uint64_t address)
{
	const struct location *location =
		locate(store, space, time_ns, address) ?: pseudo_frame(store, FRAME_UNKNOWN);
	module_set_wait(store->modules);
	return &location->frames[location->frame_count - 1];
}

static void declare_classes(struct stack_store *store)
{
	static const struct schema_field frame[] = {
		{ "id", .size = 8 },
		{ "function", .shape = SCHEMA_STRING },
		{ "file", .shape = SCHEMA_STRING },
		{ "line", .size = 4 },
		{ "binary", .shape = SCHEMA_STRING },
		{ "offset", .size = 8, .base = 16 },
		{ "is_inlined", .size = 1 },
	};
	static const struct schema_field stack[] = {
		{ "id", .size = 8 },
		{ "caller", .size = 8 },
		{ "frame", .size = 8 },
	};
	struct collector_host *host = store->host;
	store->frame_class = host->declare(
		host, &(struct schema_event){ FRAME_EVENT, .fields = frame, ARRAY_SIZE(frame) });
	store->stack_class = host->declare(
		host, &(struct schema_event){ STACK_EVENT, .fields = stack, ARRAY_SIZE(stack) });
	store->has_classes = true;
}

/* A definition belongs to no thread, and the recorder dates it. */
static void define(struct stack_store *store, uint32_t class, const struct collected_value *values)
{
	store->host->emit(store->host, class, &(struct collected_origin){ 0 }, values);
}

static void write_frames(struct stack_store *store, struct location *location)
{
	location->written_in = store->chunk;
	for (uint32_t i = 0; i < location->frame_count; i++) {
		const struct frame *frame = &location->frames[i];
		define(store, store->frame_class,
		       (struct collected_value[]){ { .number = id_from(location->id, i) },
						   { .text = frame->function },
						   { .text = frame->file },
						   { .number = frame->line },
						   { .text = frame->binary },
						   { .number = frame->offset },
						   { .number = frame->is_inlined } });
	}
}

static void write_node(struct stack_store *store, const struct node *node)
{
	struct location *location = node->location;
	if (!store->has_classes)
		declare_classes(store);
	if (location->written_in != store->chunk)
		write_frames(store, location);
	uint64_t caller = node->caller ? node->caller->id : 0;
	for (uint32_t i = location->frame_count; i-- > 0;) {
		uint64_t frame = id_from(location->id, i),
			 id = i ? id_from(caller, frame) : node->id;
		if (!i || !node->is_alias)
			define(store, store->stack_class,
			       (struct collected_value[]){ { .number = id },
							   { .number = caller },
							   { .number = frame } });
		caller = id;
	}
}

bool stack_store_is_full(const struct stack_store *store)
{
	return store->nodes.count > NODE_LIMIT || module_set_count(store->modules) > MODULE_LIMIT;
}

void stack_store_write(struct stack_store *store, enum stack_writing writing)
{
	bool is_full = stack_store_is_full(store);
	if (is_full || writing >= WRITE_NEW_STACKS)
		module_set_wait(store->modules);
	if (writing == WRITE_ALL_STACKS) {
		store->chunk++;
		store->written_count = 0;
	}
	while (store->host && writing != WRITE_NO_STACKS &&
	       store->written_count < store->nodes.count &&
	       location_is_named(store->nodes.items[store->written_count]->location))
		write_node(store, store->nodes.items[store->written_count++]);
	if (!is_full)
		return;
	if (store->host && writing == WRITE_NO_STACKS)
		store->host->warn(
			store->host,
			"there were too many distinct stacks to keep, so older ones are unknown");
	end_tables(store);
	begin_tables(store);
}
