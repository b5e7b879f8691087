#include "base/os/clock.h"
#include "inprocess/preload/exec/exec_notes.h"
#include "inprocess/preload/exec/sandbox.h"
#include "inprocess/preload/timer/timer.h"

#include <dlfcn.h>
#include <sched.h>
#include <string.h>

static struct {
	pid_t pid;
	uint32_t pid_namespace;
} process;

static int (*libc_clock_gettime)(clockid_t clock, struct timespec *now);

void samples_begin_process(void)
{
	process.pid = (pid_t)OWN_CALL(SYS_getpid, 0);
	process.pid_namespace = own_pid_namespace_now();
	// With a version, the search passes over wrappers.
	if (!libc_clock_gettime)
		libc_clock_gettime = dlvsym(RTLD_NEXT, "clock_gettime", "GLIBC_2.17");
}

/* The exact clock reads the CPU's counter, or on some machines makes a system call. */
uint64_t handler_time_ns(void)
{
	bool is_exact = sandbox_allows(SYS_clock_gettime) && sandbox_allows_ticks();
	struct timespec now;
	libc_clock_gettime(is_exact ? CLOCK_MONOTONIC : CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * NS_PER_SEC + now.tv_nsec - time_namespace_offset_ns;
}

struct sample_note *take_note(enum note_kind kind)
{
	struct sample_note *note = sample_buffer_take(samples, kind);
	if (!note)
		return NULL;
	const struct sampled_thread *thread = &sampled_thread;
	note->time_ns = handler_time_ns();
	note->cpu = sched_getcpu();
	note->pid_namespace = process.pid_namespace;
	note->pid = process.pid;
	note->tid = thread->tid;
	memcpy(note->name, *thread->new_name ? thread->new_name : thread->first_name,
	       sizeof(note->name));
	return note;
}

/* The bounds of any other stack, such as a coroutine's, are unknown, so none of it is copied. */
void take_sample(const ucontext_t *context, uint64_t periods)
{
	struct registers registers = registers_at_signal(context);
	struct stack_copy copy = { &registers, (const void *)registers.sp, 0 };
	struct extent stack = sampled_thread.stack;
	size_t limit = MIN(samples->stack_size, NOTE_BODY_LIMIT - sizeof(registers));
	if (extent_holds(stack, registers.sp))
		copy.size = MIN(stack.start + stack.size - registers.sp, limit);
	objects_send_new(&copy);

	struct sample_note *note = take_note(NOTE_STACK_COPY);
	if (!note)
		return;
	struct dl_find_object object;
	note->is_in_generated_code = _dl_find_object((void *)registers.ip, &object) < 0;
	note->period_ns = periods * samples->period_ns;
	note->size = sizeof(registers) + copy.size;
	memcpy(note->body, &registers, sizeof(registers));
	memcpy(note->body + sizeof(registers), copy.bytes, copy.size);
	sample_buffer_commit(samples, note);
}
