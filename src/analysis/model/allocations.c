/* Turns the events of the heap instrument, and of LTTng's libc wrapper, into allocations. */
#include "analysis/model/state.h"

static void emit_allocation(struct model *model, struct allocation allocation)
{
	allocation.thread = model->thread;
	allocation.time_ns = model->now_ns;
	if (allocation.address)
		allocation.stack = model_stack(model, number_of(model, FIELD_STACK_ID, 0));
	if (allocation.address || allocation.old_address)
		EMIT(model, ALLOCATION, &allocation);
}

static struct allocation new_memory(const struct model *model, enum memory_kind kind)
{
	return (struct allocation){ .kind = kind,
				    .address = number_of(model, FIELD_POINTER, 0),
				    .size = (uint64_t)number_of(model, FIELD_SIZE, 0) *
					    number_of(model, FIELD_ELEMENTS, 1) };
}

void on_malloc(struct model *model)
{
	if (number_of(model, FIELD_RESULT, 0) == 0)
		emit_allocation(model, new_memory(model, MEMORY_HEAP));
}

void on_free(struct model *model)
{
	emit_allocation(model,
			(struct allocation){ .old_address = number_of(model, FIELD_POINTER, 0) });
}

static void resize(struct model *model, enum memory_kind kind)
{
	struct allocation allocation = new_memory(model, kind);
	allocation.is_resizing = true;
	allocation.old_address = number_of(model, FIELD_OLD_POINTER, 0);
	allocation.old_size = number_of(model, FIELD_OLD_SIZE, 0);
	if (allocation.address || !allocation.size)
		emit_allocation(model, allocation);
}

void on_realloc(struct model *model)
{
	resize(model, MEMORY_HEAP);
}

void on_mremap(struct model *model)
{
	resize(model, MEMORY_MAPPED);
}

void on_mmap(struct model *model)
{
	emit_allocation(model, new_memory(model, MEMORY_MAPPED));
}

void on_munmap(struct model *model)
{
	emit_allocation(model,
			(struct allocation){ .kind = MEMORY_MAPPED,
					     .old_address = number_of(model, FIELD_POINTER, 0),
					     .old_size = number_of(model, FIELD_SIZE, 0) });
}

void on_heap_edge(struct model *model)
{
	struct ctf_value path = text_of(model, FIELD_FILENAME);
	AUTO_FREE char *program = has_field(model->binding, FIELD_FILENAME)
					  ? xasprintf("%.*s", (int)path.length, path.text)
					  : NULL;
	const struct heap_edge edge = { model->thread, model->now_ns, program, false };
	EMIT(model, HEAP_EDGE, &edge);
}

void heap_end_with(struct model *model, const struct thread *thread)
{
	const struct heap_edge edge = { thread, model->now_ns, NULL, true };
	EMIT(model, HEAP_EDGE, &edge);
}

void on_child_killed(struct model *model)
{
	const struct thread *child =
		thread_with_own_id(model->host, id_of(model, FIELD_PID), model->thread->pid_ns);
	if (child)
		heap_end_with(model, child);
}
