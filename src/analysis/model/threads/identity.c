/*
 * Which thread an id or an event means. The scheduler names threads by the kernel's ids and a
 * program by its own, and a trace may give either, both or neither. Each thread is filed under
 * whichever are known, and two records become one as soon as an event shows that they are one.
 */
#include "analysis/model/state.h"

/* The kernel's PROC_PID_INIT_INO. Ids in that namespace are the kernel's own. */
#define HOST_PID_NAMESPACE 0xeffffffc

static bool namespaces_agree(uint64_t a, uint64_t b)
{
	return a == b || !a || !b;
}

static bool ids_conflict(struct task_id a, struct task_id b)
{
	return (a.kernel != b.kernel && a.kernel != NO_ID && b.kernel != NO_ID) ||
	       (a.own != b.own && a.own != NO_ID && b.own != NO_ID);
}

/* Whether `given` adds nothing to `known`. */
static bool ids_cover(struct task_id known, struct task_id given)
{
	return (given.kernel == known.kernel || given.kernel == NO_ID) &&
	       (given.own == known.own || given.own == NO_ID);
}

static struct thread *find_by_own_id(const struct host *host, struct task_id id, uint64_t pid_ns)
{
	struct thread *thread = id_map_get(&host->by_own_id, id.own);
	while (thread &&
	       (ids_conflict(thread->id, id) || !namespaces_agree(thread->pid_ns, pid_ns)))
		thread = thread->next_with_own_id;
	return thread;
}

struct thread *thread_with_own_id(const struct host *host, int32_t id, uint64_t pid_ns)
{
	return find_by_own_id(host, (struct task_id){ NO_ID, id }, pid_ns);
}

void thread_set_own_id(struct model *model, struct thread *thread, int32_t id, uint64_t pid_ns)
{
	struct host *host = thread->host;
	thread->pid_ns = thread->pid_ns ?: pid_ns;
	if (id == NO_ID || thread->id.own != NO_ID)
		return;
	struct thread *duplicate =
		find_by_own_id(host, (struct task_id){ thread->id.kernel, id }, pid_ns);
	if (duplicate) {
		thread_join(thread, duplicate->process);
		thread->brand = thread->brand ?: TAKE(duplicate->brand);
		duplicate->is_duplicate = true;
		thread_retire(model, duplicate);
	}
	host->has_nested_ids |= thread->id.kernel != NO_ID && thread->id.kernel != id;
	thread->id.own = id;
	thread->next_with_own_id = id_map_get(&host->by_own_id, id);
	id_map_put(&host->by_own_id, id, thread);
}

static struct thread *find_known(struct model *model, struct task_id id, uint64_t pid_ns)
{
	const struct host *host = model->host;
	struct thread *thread = id_map_get(&host->by_kernel_id, id.kernel);
	if (thread && ids_conflict(thread->id, id))
		thread_retire(model, TAKE(thread));
	thread = thread ?: find_by_own_id(host, id, pid_ns);
	if (thread || host->has_nested_ids)
		return thread;

	// Outside containers, one id stands for the other.
	if (id.own == NO_ID)
		return find_by_own_id(host, (struct task_id){ id.kernel, id.kernel }, 0);
	thread = id.kernel == NO_ID ? id_map_get(&host->by_kernel_id, id.own) : NULL;
	return thread && thread->id.own == NO_ID ? thread : NULL;
}

static struct thread *register_ids(struct model *model, struct thread *thread, struct task_id id,
				   uint64_t pid_ns)
{
	if (id.kernel != NO_ID && thread->id.kernel == NO_ID) {
		thread->id.kernel = id.kernel;
		id_map_put(&model->host->by_kernel_id, id.kernel, thread);
		model->host->has_nested_ids |= id.own != NO_ID && id.own != id.kernel;
	}
	thread_set_own_id(model, thread, id.own, pid_ns);
	return thread;
}

struct thread *thread_find(struct model *model, struct task_id id, uint64_t pid_ns)
{
	return register_ids(model, find_known(model, id, pid_ns) ?: thread_new(model), id, pid_ns);
}

static struct thread *get_or_create(struct model *model, struct thread **place)
{
	if (unlikely(!*place || (*place)->is_retired))
		thread_set_ref(place, thread_new(model));
	return *place;
}

/* Every CPU has an idle thread of its own, and all have the id 0. */
static struct thread *idle_thread(struct model *model)
{
	struct thread *idle = get_or_create(model, &model->cpu->idle);
	idle->id = idle->process->id = (struct task_id){ 0, 0 };
	idle->mode = MODE_SYSCALL;
	return idle;
}

struct thread *thread_in_field(struct model *model, enum field field)
{
	int32_t id = id_of(model, field);
	if (id == NO_ID)
		return number_of(model, field, NO_ID) == 0 ? idle_thread(model) : NULL;
	struct thread *thread = id_map_get(&model->host->by_kernel_id, id)
					?: thread_find(model, (struct task_id){ id, NO_ID }, 0);
	thread->last_seen_ns = model->now_ns;
	return thread;
}

static void learn_ids(struct task_id *known, struct task_id given)
{
	known->kernel = given.kernel != NO_ID ? given.kernel : known->kernel;
	known->own = given.own != NO_ID ? given.own : known->own;
}

/* A process is found through its first thread, which has the same ids. */
void thread_set_process(struct model *model, struct thread *thread, struct task_id id)
{
	if (ids_cover(thread->process->id, id))
		return;
	learn_ids(&id, ids_conflict(thread->process->id, id) ? id : thread->process->id);
	bool is_first = id.kernel != NO_ID && thread->id.kernel != NO_ID
				? id.kernel == thread->id.kernel
				: id.own == thread->id.own;
	struct thread *first = is_first ? thread : thread_find(model, id, thread->pid_ns);
	thread_join(thread, first->process);
	learn_ids(&id, first->id);
	learn_ids(&thread->process->id, id);
}

/* A switch may be among lost events, so after a loss the last one seen proves nothing. */
static struct thread *running_thread(struct model *model)
{
	struct cpu *cpu = model->cpu;
	if (unlikely(is_lost_since(model->host, IN_KERNEL, cpu->switched_ns)) &&
	    !is_lost_since(model->host, IN_KERNEL, model->now_ns))
		thread_set_ref(&cpu->current, NULL);
	return cpu->current && !cpu->current->is_retired ? cpu->current : NULL;
}

/* Another thread's exec can return under the id of a first thread that has called exit. */
static bool is_id_reused(const struct model *model, const struct thread *thread)
{
	const struct binding *binding = model->binding;
	return thread->has_called_exit && binding->is_own_code &&
	       !(binding->call && binding->call->execs && number_of(model, FIELD_RET, -1) == 0);
}

/* The sampler gives the host's id for a container's thread that ended before /proc was read. */
static struct thread *find_contained(const struct model *model, struct task_id id, uint64_t pid_ns)
{
	struct thread *thread = id.kernel == NO_ID && pid_ns == HOST_PID_NAMESPACE
					? id_map_get(&model->host->by_kernel_id, id.own)
					: NULL;
	return thread && !namespaces_agree(thread->pid_ns, pid_ns) && !is_id_reused(model, thread)
		       ? thread
		       : NULL;
}

static struct thread *find_by_contexts(struct model *model, struct task_id id,
				       struct task_id process, uint64_t pid_ns)
{
	struct thread *running = running_thread(model), *thread = NULL;
	bool may_be_running = id.kernel == NO_ID && running && running->id.kernel > 0 &&
			      namespaces_agree(running->pid_ns, pid_ns);
	if (may_be_running && running->id.own == id.own)
		thread = running;
	thread = thread ?: find_known(model, id, pid_ns);
	if (!thread && may_be_running && running->id.own == NO_ID && model->host->has_nested_ids)
		thread = running;

	// An id that comes back after its thread's exit, or in another process, is a new thread's.
	if (thread && (ids_conflict(thread->process->id, process) || is_id_reused(model, thread)))
		thread_retire(model, TAKE(thread));
	thread = register_ids(model, thread ?: thread_new(model), id, pid_ns);
	thread_set_process(model, thread, process);
	return thread;
}

static struct thread *find_without_ids(struct model *model, struct task_id process, uint64_t pid_ns)
{
	struct model_input *input = model->binding->input;
	struct thread *thread = running_thread(model);
	if (thread) {
		if (!ids_cover(thread->process->id, process) && thread->id.kernel > 0 &&
		    !ids_conflict(thread->process->id, process))
			thread_set_process(model, thread, process);
		return thread;
	}
	if (input->domain == IN_KERNEL || model->host->has_switches)
		return get_or_create(model, &model->cpu->placeholder);
	if (process.kernel == NO_ID && process.own == NO_ID)
		return get_or_create(model, &input->placeholder);
	thread = thread_find(model, process, pid_ns);
	thread_set_process(model, thread, process);
	return thread;
}

static void remember(struct model *model, struct thread *thread)
{
	struct latest_thread *latest = &model->cpu->latest[model->binding->domain];
	thread_set_ref(&latest->thread, thread);
	latest->contexts = model->binding->id_contexts;
	for (size_t i = 0; i < ID_CONTEXT_COUNT; i++)
		latest->ids[i] = model->values[model->binding->id_slots[i]].u;
}

struct thread *thread_identify(struct model *model)
{
	struct thread *thread = model->binding->id_contexts || model->binding->input->pid != NO_ID
					? NULL
					: running_thread(model);
	if (thread)
		return thread;

	struct task_id id = { id_of(model, CONTEXT_TID), id_of(model, CONTEXT_VTID) };
	struct task_id process = { id_of(model, CONTEXT_PID), id_of(model, CONTEXT_VPID) };
	process.own = process.own != NO_ID ? process.own : model->binding->input->pid;
	uint64_t pid_ns = number_of(model, CONTEXT_PID_NS, 0);
	if (id.kernel != NO_ID || id.own != NO_ID) {
		thread = find_contained(model, id, pid_ns)
				 ?: find_by_contexts(model, id, process, pid_ns);
		remember(model, thread);
	} else if (number_of(model, CONTEXT_TID, NO_ID) == 0) {
		thread = idle_thread(model);
	} else {
		thread = find_without_ids(model, process, pid_ns);
	}
	learn_ids(&thread->process->parent,
		  (struct task_id){ id_of(model, CONTEXT_PPID), id_of(model, CONTEXT_VPPID) });
	return thread;
}
