#include "analysis/facts/store/objects.h"

#include "analysis/facts/store/cache_file.h"
#include "base/lock.h"

#define OF(storage) [(storage)-FIRST_OBJECT_STORAGE]

struct packed_frame {
	uint64_t offset;
	uint32_t function, file, binary; /* names */
	uint32_t line, is_inlined, padding;
};

struct packed_stack {
	uint64_t id;
	uint32_t caller, frame, depth;
	uint16_t is_cut, is_defined;
};

uint32_t object_list_add(struct object_list *list, const void *object)
{
	if (!object)
		return 0;
	vector_push(&list->all, object);
	id_map_put(&list->numbers, (uintptr_t)object, (void *)list->all.count);
	return list->all.count;
}

void object_list_fini(struct object_list *list)
{
	id_map_fini(&list->numbers);
	vector_fini(&list->all);
}

static void put_stacks(struct text *out, struct object_list *stacks, struct object_list *names)
{
	AUTO_FINI(object_list) frames = { 0 };
	for (size_t i = 0; i < stacks->all.count; i++)
		object_number(stacks, ((const struct stack *)stacks->all.items[i])->caller);
	cache_put_number(out, stacks->all.count);
	vector_foreach(each, &stacks->all) {
		const struct stack *stack = *each;
		const struct packed_stack packed = { .id = stack->id,
						     .caller = object_number(stacks, stack->caller),
						     .frame = object_number(&frames, stack->frame),
						     .depth = stack->depth,
						     .is_cut = stack->is_cut,
						     .is_defined = stack->is_defined };
		CACHE_PUT(out, packed);
	}
	cache_put_number(out, frames.all.count);
	vector_foreach(each, &frames.all) {
		const struct frame *frame = *each;
		const struct packed_frame packed = { .offset = frame->offset,
						     .function =
							     object_number(names, frame->function),
						     .file = object_number(names, frame->file),
						     .binary = object_number(names, frame->binary),
						     .line = frame->line,
						     .is_inlined = frame->is_inlined };
		CACHE_PUT(out, packed);
	}
}

void objects_put(struct text *out, struct object_list lists[OBJECT_STORAGES])
{
	put_stacks(out, &lists OF(AS_STACK), &lists OF(AS_NAME));
	for (enum storage storage = AS_NAME; storage < AS_STACK; storage++) {
		cache_put_number(out, lists OF(storage).all.count);
		vector_foreach(object, &lists OF(storage).all) {
			const struct span_kind *kind = *object;
			const struct lock_name *lock = *object;
			cache_put_text(out, storage == AS_KIND	      ? kind->name
					    : storage == AS_LOCK_NAME ? lock->text
								      : *object);
			if (storage == AS_KIND)
				CACHE_PUT(out, *kind);
		}
	}
}

static const void *get_object(const char **at, enum storage storage, struct arena *arena)
{
	const char *text = cache_get_text(at);
	if (storage == AS_NAME)
		return text;
	if (storage == AS_LOCK_NAME)
		return arena_copy(arena, &(struct lock_name){ text }, sizeof(struct lock_name));
	struct span_kind kind = CACHE_GET(at, struct span_kind);
	kind.name = text;
	return arena_copy(arena, &kind, sizeof(kind));
}

void objects_get(const char **at, struct shared_stacks *shared, struct objects *out)
{
	HOLD(&shared->lock);
	uint64_t count = CACHE_GET(at, uint64_t);
	*out = (struct objects){ .stacks = *at, .shared = shared };
	out->by_number OF(AS_STACK) = ARENA_ARRAY(shared->arena, const void *, count + 1);
	*at += count * sizeof(struct packed_stack);
	count = CACHE_GET(at, uint64_t);
	out->frames = *at;
	*at += count * sizeof(struct packed_frame);
	for (enum storage storage = AS_NAME; storage < AS_STACK; storage++) {
		count = CACHE_GET(at, uint64_t);
		out->by_number OF(storage) = ARENA_ARRAY(shared->arena, const void *, count + 1);
		for (uint64_t number = 1; number <= count; number++)
			out->by_number OF(storage)[number] = get_object(at, storage, shared->arena);
	}
}

static const struct frame *load_frame(const struct objects *objects, uint32_t number)
{
	const char *at = objects->frames + (number - 1) * sizeof(struct packed_frame);
	const struct packed_frame packed = CACHE_GET(&at, struct packed_frame);
	const void *const *names = objects->by_number OF(AS_NAME);
	const struct frame frame = { .function = names[packed.function],
				     .file = names[packed.file],
				     .binary = names[packed.binary],
				     .offset = packed.offset,
				     .line = packed.line,
				     .is_inlined = packed.is_inlined };
	return arena_copy(objects->shared->arena, &frame, sizeof(frame));
}

static const struct stack *load_stack(const struct objects *objects, uint32_t number)
{
	const void **place = &objects->by_number OF(AS_STACK)[number];
	if (*place || !number)
		return *place;
	const char *at = objects->stacks + (number - 1) * sizeof(struct packed_stack);
	const struct packed_stack packed = CACHE_GET(&at, struct packed_stack);
	struct stack *stack = id_map_get(&objects->shared->by_id, packed.id);
	if (!stack) {
		stack = ARENA_NEW(objects->shared->arena, struct stack);
		*stack = (struct stack){ .id = packed.id,
					 .caller = load_stack(objects, packed.caller),
					 .frame = load_frame(objects, packed.frame),
					 .depth = packed.depth,
					 .is_cut = packed.is_cut,
					 .is_defined = packed.is_defined };
		id_map_put(&objects->shared->by_id, packed.id, stack);
	}
	// Pairs with the acquire in object_at().
	__atomic_store_n(place, stack, __ATOMIC_RELEASE);
	return stack;
}

const struct stack *objects_load_stack(const struct objects *objects, uint32_t number)
{
	HOLD(&objects->shared->lock);
	return load_stack(objects, number);
}
