/*
 * busy_server USER_FOLDER KERNEL_FOLDER EVENTS SEED
 *
 * Writes the streams of a seeded trace of a server, which bench/big_trace.py declares. It simulates
 * 1,000 threads in 10 processes on 4 CPUs, so that spans, system calls, context switches and
 * samples all agree. A worker waits for a request, serves it in nested spans, and now and then
 * waits for its process's lock or for the disk. A process's first thread sleeps for seconds between
 * jobs.
 *
 * A thread follows a plan, which is a list of steps. The CPU whose clock is earliest goes next, and
 * a step writes one event at most, so no effect is dated before its cause.
 */
#include "generated_stream.h"

#include <errno.h>
#include <stdbool.h>

enum {
	CPUS = 4,
	THREADS = 1000,
	THREADS_PER_PROCESS = 100,
	FIRST_TID = 1000,
	FUNCTIONS = 300,
	STACKS = 3000,
	PLAN_MAX = 128,
	PRIORITY = 20,
	US = 1000,
	MS = 1000000,
	SAMPLE_PERIOD_NS = MS,
	TIME_SLICE_NS = 100 * US,
};

#define PID_NS 4026531836U
#define BUFFER 0x7f4966ab9000
#define LOCK_ADDRESS 0x55d097d58140
#define FILE_TABLES 0xffff889000888000

enum profiler_event {
	FRAME,
	STACK,
	SAMPLE
};

/* A span's end, and a call's exit, have the id after that of its beginning. */
enum user_event {
	REQUEST,
	REPLY = REQUEST + 2,
	CACHE,
	NOTE,
	COUNTER,
	JOB,
	PARSE = JOB + 2,
	RENDER = PARSE + 2,
	QUERY = RENDER + 2,
	LOOKUP = QUERY + 2,
	LOCKED = LOOKUP + 2,
	LOAD = LOCKED + 2,
	DECODE = LOAD + 2,
	COPY = DECODE + 2,
};

enum kernel_event {
	SWITCH,
	WAKING,
	WAKING_BY_INTERRUPT,
	DUMP_THREAD,
	DUMP_NAMESPACE,
	DUMP_DESCRIPTOR,
	READ,
	WRITE = READ + 2,
	PREAD = WRITE + 2,
	FSYNC = PREAD + 2,
	OPENAT = FSYNC + 2,
	CLOSE = OPENAT + 2,
	FUTEX = CLOSE + 2,
	EPOLL_WAIT = FUTEX + 2,
	NANOSLEEP = EPOLL_WAIT + 2,
};

/* Each thread has a socket, and a number of its own for the files that it opens. */
enum descriptor {
	LOG_FD = 3,
	EPOLL_FD,
	FIRST_TABLE_FD,
	TABLES = 8,
	FIRST_SOCKET_FD = FIRST_TABLE_FD + TABLES,
	FIRST_OPENED_FD = FIRST_SOCKET_FD + THREADS_PER_PROCESS,
};

enum {
	FUTEX_WAIT = 128,
	FUTEX_WAKE
};
enum {
	PREEMPTED,
	ASLEEP,
	IN_DISK_WAIT
};

enum action {
	EMIT,  /* the user event `id` */
	ENTER, /* the call `id`, on the descriptor `target`, for `value` bytes */
	LEAVE, /* the call `id`, with the result `value` */
	SLEEP, /* in the state `id`, for `value` nanoseconds */
	TRY_LOCK,
	WAIT_FOR_LOCK,
	UNLOCK,
	WAKE_WAITER,
};

struct step {
	uint8_t action, id;
	int32_t target;
	int64_t value;
};

struct thread {
	int32_t pid, tid, cpu;
	char name[17];
	uint64_t request, wake_ns, until_sample_ns;
	struct thread *next; /* in a queue */
	int step, steps;
	struct step plan[PLAN_MAX];
};

struct queue {
	struct thread *first, *last;
};

struct lock {
	bool is_held;
	struct queue waiters;
};

struct cpu {
	uint64_t now_ns, slice_end_ns;
	struct thread *running, idle;
	struct queue ready;
	struct thread *sleepers[THREADS]; /* sorted, with the first to wake at the end */
	int sleeper_count;
	struct stream *user, *kernel, *samples;
};

static struct thread threads[THREADS];
static struct lock locks[THREADS / THREADS_PER_PROCESS];
static struct cpu cpus[CPUS];
static long events_left;
static uint64_t requests;

static bool one_in(uint32_t count)
{
	return random_below(count) == 0;
}

static void queue_add(struct queue *queue, struct thread *thread)
{
	thread->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = thread;
	queue->last = thread;
}

static struct thread *queue_take(struct queue *queue)
{
	struct thread *thread = queue->first;
	if (thread)
		queue->first = thread->next;
	return thread;
}

static void plan(struct thread *thread, enum action action, int id, int target, int64_t value)
{
	thread->plan[thread->steps++] = (struct step){ action, id, target, value };
}

static void plan_event(struct thread *thread, enum user_event id)
{
	plan(thread, EMIT, id, 0, 0);
}

static void plan_call(struct thread *thread, enum kernel_event call, int fd, int64_t result,
		      int64_t sleep_ns)
{
	plan(thread, ENTER, call, fd, call == WRITE && result > 0 ? result : 4096);
	if (sleep_ns)
		plan(thread, SLEEP, call == PREAD || call == FSYNC ? IN_DISK_WAIT : ASLEEP, 0,
		     sleep_ns);
	plan(thread, LEAVE, call, 0, result);
}

/* The futex calls are skipped when the lock turns out to be free, or to have no waiter. */
static void plan_locked_log(struct thread *thread)
{
	plan_event(thread, LOCKED);
	plan(thread, TRY_LOCK, FUTEX, FUTEX_WAIT, 2);
	plan(thread, WAIT_FOR_LOCK, 0, 0, 0);
	plan(thread, LEAVE, FUTEX, 0, 0);
	plan_call(thread, WRITE, LOG_FD, 40 + random_below(200), 0);
	if (one_in(100))
		plan_call(thread, FSYNC, LOG_FD, 0,
			  200 * US + random_below(one_in(10) ? 20 * MS : MS));
	plan(thread, UNLOCK, FUTEX, FUTEX_WAKE, 1);
	plan(thread, WAKE_WAITER, 0, 0, 0);
	plan(thread, LEAVE, FUTEX, 0, 1);
	plan_event(thread, LOCKED + 1);
}

static int64_t disk_wait_ns(void)
{
	if (!one_in(8))
		return 0;
	return 50 * US + random_below(one_in(5000) ? 800 * MS : one_in(20) ? 15 * MS : 400 * US);
}

static void plan_query(struct thread *thread)
{
	plan_event(thread, QUERY);
	plan_event(thread, LOOKUP);
	plan_event(thread, CACHE);
	plan_event(thread, LOOKUP + 1);
	if (!one_in(3)) {
		plan_event(thread, LOAD);
		plan_call(thread, PREAD, FIRST_TABLE_FD + (int)random_below(TABLES), 4096,
			  disk_wait_ns());
		plan_event(thread, DECODE);
		plan_event(thread, DECODE + 1);
		plan_event(thread, LOAD + 1);
	}
	plan_event(thread, QUERY + 1);
}

static void plan_page_file(struct thread *thread)
{
	int fd = FIRST_OPENED_FD + thread->tid - thread->pid;
	bool is_missing = one_in(10);
	plan_call(thread, OPENAT, (int)random_below(200), is_missing ? -ENOENT : fd, 0);
	if (is_missing)
		return;
	plan_event(thread, COPY);
	plan_call(thread, READ, fd, 1 + random_below(4096), 0);
	plan_event(thread, COPY + 1);
	plan_call(thread, CLOSE, fd, 0, 0);
}

static void plan_request(struct thread *thread)
{
	int socket = FIRST_SOCKET_FD + thread->tid - thread->pid;
	plan_event(thread, REQUEST);
	plan_call(thread, READ, socket, 60 + random_below(900), 0);
	if (one_in(4))
		plan_call(thread, READ, socket, -EAGAIN, 0);
	plan_event(thread, PARSE);
	plan_event(thread, one_in(4) ? COUNTER : NOTE);
	plan_event(thread, PARSE + 1);
	for (uint32_t queries = 1 + random_below(3); queries; queries--)
		plan_query(thread);
	plan_event(thread, RENDER);
	if (one_in(2))
		plan_page_file(thread);
	plan_event(thread, RENDER + 1);
	plan_call(thread, WRITE, socket, one_in(500) ? -EPIPE : 1 + (int)random_below(16384), 0);
	plan_event(thread, REPLY);
	plan_locked_log(thread);
	plan_event(thread, REQUEST + 1);
	plan_call(thread, EPOLL_WAIT, EPOLL_FD, 1, 10 * US + random_below(96 * MS));
}

static void plan_job(struct thread *thread)
{
	plan_event(thread, JOB);
	for (int queries = 0; queries < 8; queries++)
		plan_query(thread);
	plan_locked_log(thread);
	plan_event(thread, JOB + 1);
	plan_call(thread, NANOSLEEP, 0, 0, 100LL * MS * (1 + random_below(50)));
}

static void begin_event(struct cpu *cpu, struct stream *stream, int id)
{
	const struct thread *thread = cpu->running;
	events_left--;
	stream_begin_event(stream, id, cpu->now_ns);
	PUT(int32_t, thread->pid);
	PUT(int32_t, thread->tid);
	if (stream == cpu->kernel) {
		PUT_BYTES(thread->name, 16);
		PUT(int32_t, thread->pid);
		PUT(int32_t, thread->tid);
	} else {
		PUT_BYTES(thread->name, 17);
	}
	PUT(uint32_t, PID_NS);
}

static void put_choice(const char *const *texts, uint32_t count)
{
	const char *text = texts[random_below(1 + random_below(count))];
	PUT_BYTES(text, strlen(text) + 1);
}

static void write_user_event(struct cpu *cpu, enum user_event id)
{
	static const char *const paths[] = { "/",      "/stock",  "/cart",     "/search",
					     "/login", "/orders", "/checkout", "/account",
					     "/help",  "/admin" };
	static const char *const shards[] = { "users", "items", "prices", "sessions" };
	begin_event(cpu, cpu->user, id);
	if (id == REQUEST)
		cpu->running->request = ++requests;
	if (id <= REPLY)
		PUT(uint64_t, cpu->running->request);
	if (id == REPLY) {
		put_choice(paths, sizeof(paths) / sizeof(*paths));
		PUT(int64_t, one_in(20) ? 404 : one_in(200) ? 500 : 200);
		PUT(int64_t, random_below(1 + random_below(1 << 16)));
	} else if (id == CACHE) {
		PUT(int64_t, random_below(100000));
		PUT(int64_t, one_in(3));
		put_choice(shards, sizeof(shards) / sizeof(*shards));
	} else if (id == NOTE || id == COUNTER) {
		PUT(uint32_t, random_below(id == NOTE ? 1 << 20 : 64));
	}
}

static void write_entry(struct cpu *cpu, const struct step *step)
{
	begin_event(cpu, cpu->kernel, step->id);
	if (step->id == FUTEX)
		PUT(uint64_t, LOCK_ADDRESS);
	PUT(int32_t, step->id == OPENAT ? -100 : step->target);
	switch (step->id) {
	case WRITE:
		PUT(uint64_t, BUFFER);
		PUT(uint64_t, step->value);
		break;
	case READ:
		PUT(uint64_t, step->value);
		break;
	case PREAD:
		PUT(uint64_t, step->value);
		PUT(int64_t, 4096LL * random_below(1 << 20));
		break;
	case OPENAT:
		PUT_TEXT("/srv/www/page_%d.html", step->target);
		PUT(int32_t, 0);
		PUT(uint16_t, 0);
		break;
	case FUTEX:
		PUT(uint32_t, step->value);
		PUT_BYTES((char[20]){ 0 }, 20);
		break;
	case EPOLL_WAIT:
		PUT(int32_t, 1);
		PUT(int32_t, -1);
		break;
	case NANOSLEEP:
		PUT(int32_t, 0);
		PUT(uint64_t, BUFFER);
		break;
	default:
		break;
	}
}

static void write_exit(struct cpu *cpu, const struct step *step)
{
	begin_event(cpu, cpu->kernel, step->id + 1);
	PUT(int64_t, step->value);
	if (step->id == FUTEX)
		PUT(uint64_t, LOCK_ADDRESS);
	if (step->id == READ || step->id == PREAD || step->id >= FUTEX)
		PUT(uint64_t, step->id == FUTEX || step->id == NANOSLEEP ? 0 : BUFFER);
}

static void put_scheduled(const struct thread *thread)
{
	PUT_BYTES(thread->name, 16);
	PUT(int32_t, thread->tid);
	PUT(int32_t, PRIORITY);
}

static void switch_out(struct cpu *cpu, int state)
{
	struct thread *next = queue_take(&cpu->ready) ?: &cpu->idle;
	begin_event(cpu, cpu->kernel, SWITCH);
	put_scheduled(cpu->running);
	PUT(int64_t, state);
	put_scheduled(next);
	if (state == PREEMPTED && cpu->running != &cpu->idle)
		queue_add(&cpu->ready, cpu->running);
	cpu->running = next;
	cpu->slice_end_ns = cpu->now_ns + TIME_SLICE_NS;
}

static void wake(struct cpu *cpu, struct thread *thread, enum kernel_event id)
{
	if (one_in(50))
		thread->cpu = (int)random_below(CPUS);
	struct cpu *target = &cpus[thread->cpu];
	begin_event(cpu, cpu->kernel, id);
	put_scheduled(thread);
	PUT(int32_t, thread->cpu);
	// An idle CPU's clock stands at its next timer, which may be much later.
	if (target != cpu && target->running == &target->idle && !target->ready.first)
		target->now_ns = cpu->now_ns + 5 * US;
	else if (target != cpu && target->now_ns == cpu->now_ns)
		target->now_ns++;
	queue_add(&target->ready, thread);
}

static void set_timer(struct cpu *cpu, struct thread *thread, uint64_t delay_ns)
{
	int place = cpu->sleeper_count++;
	thread->wake_ns = cpu->now_ns + delay_ns;
	for (; place && cpu->sleepers[place - 1]->wake_ns < thread->wake_ns; place--)
		cpu->sleepers[place] = cpu->sleepers[place - 1];
	cpu->sleepers[place] = thread;
}

static void take_step(struct cpu *cpu, struct thread *thread)
{
	struct lock *lock = &locks[(thread->pid - FIRST_TID) / THREADS_PER_PROCESS];
	if (thread->step == thread->steps) {
		thread->step = thread->steps = 0;
		(thread->tid == thread->pid ? plan_job : plan_request)(thread);
	}
	const struct step *step = &thread->plan[thread->step++];
	switch ((enum action)step->action) {
	case EMIT:
		write_user_event(cpu, step->id);
		break;
	case ENTER:
		write_entry(cpu, step);
		break;
	case LEAVE:
		write_exit(cpu, step);
		break;
	case SLEEP:
		set_timer(cpu, thread, step->value);
		switch_out(cpu, step->id);
		break;
	case TRY_LOCK:
		if (lock->is_held)
			write_entry(cpu, step);
		else
			thread->step += 2;
		lock->is_held = true;
		break;
	case WAIT_FOR_LOCK:
		if (lock->is_held) {
			queue_add(&lock->waiters, thread);
			switch_out(cpu, ASLEEP);
		} else {
			thread->plan[thread->step].value = -EAGAIN;
		}
		lock->is_held = true;
		break;
	case UNLOCK:
		// With a waiter, the lock stays held and passes straight to it.
		lock->is_held = lock->waiters.first;
		if (lock->is_held)
			write_entry(cpu, step);
		else
			thread->step += 2;
		break;
	case WAKE_WAITER:
		wake(cpu, queue_take(&lock->waiters), WAKING);
		break;
	}
}

static void advance(struct cpu *cpu)
{
	struct thread *thread = cpu->running;
	struct thread *sleeper = cpu->sleeper_count ? cpu->sleepers[cpu->sleeper_count - 1] : NULL;
	bool is_idle = thread == &cpu->idle;
	uint64_t work_ns = 300 + random_below(1 + random_below(one_in(200) ? 200 * US : 6 * US));

	if (sleeper && sleeper->wake_ns <= cpu->now_ns) {
		cpu->sleeper_count--;
		wake(cpu, sleeper, WAKING_BY_INTERRUPT);
	} else if (cpu->ready.first && (is_idle || cpu->now_ns >= cpu->slice_end_ns)) {
		switch_out(cpu, PREEMPTED);
	} else if (is_idle) {
		cpu->now_ns = sleeper ? sleeper->wake_ns : cpu->now_ns + MS;
		return;
	} else if (thread->until_sample_ns <= work_ns) {
		begin_event(cpu, cpu->samples, SAMPLE);
		PUT(uint64_t, 1 + random_below(1 + random_below(STACKS)));
		PUT(uint64_t, SAMPLE_PERIOD_NS);
		thread->until_sample_ns += SAMPLE_PERIOD_NS;
	} else {
		take_step(cpu, thread);
	}
	if (!is_idle)
		thread->until_sample_ns -= work_ns < thread->until_sample_ns ? work_ns : 0;
	cpu->now_ns += work_ns;
}

static void dump_thread(struct cpu *cpu, const struct thread *thread)
{
	const int32_t state[] = { 0, 5, 0, 5, thread->cpu }; // a user thread that is asleep
	const uint32_t names[] = { thread->tid, thread->tid, thread->pid, 1, 0, PID_NS };
	begin_event(cpu, cpu->kernel, DUMP_THREAD);
	PUT(int32_t, thread->tid);
	PUT(int32_t, thread->pid);
	PUT(int32_t, 1);
	PUT_BYTES(thread->name, 16);
	PUT_BYTES(state, sizeof(state));
	PUT(uint64_t, FILE_TABLES + thread->pid);
	begin_event(cpu, cpu->kernel, DUMP_NAMESPACE);
	PUT_BYTES(names, sizeof(names));
}

static void dump_descriptors(struct cpu *cpu, int32_t pid)
{
	for (int fd = LOG_FD; fd < FIRST_OPENED_FD; fd++) {
		begin_event(cpu, cpu->kernel, DUMP_DESCRIPTOR);
		PUT(uint64_t, FILE_TABLES + pid);
		PUT(int32_t, fd);
		PUT(uint32_t, 2);
		PUT(uint32_t, 3);
		if (fd == LOG_FD)
			PUT_TEXT("/var/log/server_%d.log", pid);
		else if (fd == EPOLL_FD)
			PUT_TEXT("anon_inode:[eventpoll]");
		else if (fd < FIRST_SOCKET_FD)
			PUT_TEXT("/srv/data/table_%d.db", fd - FIRST_TABLE_FD);
		else
			PUT_TEXT("socket:[%d]", 1000 * pid + fd);
	}
}

/* The threads are asleep when the recording starts, and the recorder describes them. */
static void start(struct cpu *cpu)
{
	struct thread recorder = { .pid = FIRST_TID - 1,
				   .tid = FIRST_TID - 1,
				   .name = "tracelight" };
	cpu->running = &recorder;
	for (int i = 0; i < THREADS; i++) {
		struct thread *thread = &threads[i];
		thread->tid = FIRST_TID + i;
		thread->pid = thread->tid - i % THREADS_PER_PROCESS;
		thread->cpu = i % CPUS;
		thread->until_sample_ns = random_below(SAMPLE_PERIOD_NS);
		snprintf(thread->name, sizeof(thread->name), "%s",
			 thread->tid == thread->pid ? "server" : "worker");
		plan(thread, LEAVE, thread->tid == thread->pid ? NANOSLEEP : EPOLL_WAIT, 0, 0);
		set_timer(&cpus[thread->cpu], thread, US + random_below(48 * MS));
		dump_thread(cpu, thread);
		if (thread->tid == thread->pid)
			dump_descriptors(cpu, thread->pid);
	}
	recorder = (struct thread){ 0 };
	for (int id = 1; id <= FUNCTIONS; id++) {
		begin_event(cpu, cpu->samples, FRAME);
		put_frame(id);
	}
	for (int id = 1; id <= STACKS; id++) {
		begin_event(cpu, cpu->samples, STACK);
		put_stack(id, FUNCTIONS);
	}
	cpu->running = &cpu->idle;
}

int main(int argc, char **argv)
{
	if (argc != 5)
		return 2;
	events_left = strtol(argv[3], NULL, 10);
	seed = strtoull(argv[4], NULL, 10);
	for (int i = 0; i < CPUS; i++) {
		struct cpu *cpu = &cpus[i];
		cpu->user = stream_open(argv[1], "channel0", i, 0x11, 0);
		cpu->samples = stream_open(argv[1], "instrument-clock-profiler", i, 0x11, 1);
		cpu->kernel = stream_open(argv[2], "channel0", i, 0x22, 0);
		cpu->now_ns = START_NS;
		cpu->running = &cpu->idle;
		snprintf(cpu->idle.name, sizeof(cpu->idle.name), "swapper/%d", i);
	}
	start(cpus);
	while (events_left > 0) {
		struct cpu *earliest = cpus;
		for (int i = 1; i < CPUS; i++)
			earliest = cpus[i].now_ns < earliest->now_ns ? &cpus[i] : earliest;
		advance(earliest);
	}
	for (int i = 0; i < CPUS; i++) {
		stream_close(cpus[i].user);
		stream_close(cpus[i].samples);
		stream_close(cpus[i].kernel);
	}
	return 0;
}
