/*
 * big_trace FOLDER EVENTS
 *
 * Writes the streams of a seeded trace of a busy server, which bench/big_trace.py describes: 1,000
 * threads in 10 processes take short turns on 4 CPUs, in nested spans, with notes, a counter and
 * stack samples.
 */
#include "generated_stream.h"

enum {
	CPUS = 4,
	THREADS_PER_CPU = 250,
	THREADS_PER_PROCESS = 100,
	FIRST_TID = 1000,
	DEEPEST = 5,
	FUNCTIONS = 500,
	STACKS = 20000,
};

/* Then come a beginning and an end for each of two kinds of span at each depth. */
enum event_id {
	FRAME,
	STACK,
	SAMPLE,
	NOTE,
	COUNTER,
	FIRST_SPAN,
};

struct thread {
	int depth;
	uint16_t open[DEEPEST];
};

static uint64_t now_ns;

static void begin_event(uint16_t id, int32_t tid)
{
	static const char names[][17] = { "server", "worker" };
	// Now and then, one is a thousand times slower than the rest.
	now_ns += 200 + random_below(random_below(100000) ? 4400 : 4400000);
	stream_begin_event(current, id, now_ns);
	PUT(int32_t, tid - tid % THREADS_PER_PROCESS);
	PUT(int32_t, tid);
	PUT_BYTES(names[tid % THREADS_PER_PROCESS != 0], sizeof(*names));
}

static void define_stacks(void)
{
	for (int id = 1; id <= FUNCTIONS; id++) {
		begin_event(FRAME, 0);
		put_frame(id);
	}
	for (int id = 1; id <= STACKS; id++) {
		begin_event(STACK, 0);
		put_stack(id, FUNCTIONS);
	}
}

static void step(struct thread *thread, int32_t tid)
{
	uint32_t choice = random_below(100);
	if (choice < 1) {
		begin_event(SAMPLE, tid);
		PUT(uint64_t, 1 + random_below(1 + random_below(STACKS)));
		PUT(uint64_t, 240000);
	} else if (choice < 3) {
		begin_event(COUNTER, tid);
		PUT(uint32_t, (now_ns >> 24) % 256 + random_below(random_below(50000) ? 32 : 2000));
	} else if (choice < 12) {
		begin_event(NOTE, tid);
		PUT(uint32_t, random_below(1 << 20));
	} else if (!thread->depth || (thread->depth < DEEPEST && choice < 58)) {
		thread->open[thread->depth] = FIRST_SPAN + 4 * thread->depth + 2 * random_below(2);
		begin_event(thread->open[thread->depth++], tid);
	} else {
		begin_event(thread->open[--thread->depth] + 1, tid);
	}
}

static void write_stream(int cpu, long events)
{
	struct thread threads[THREADS_PER_CPU] = { 0 };
	now_ns = START_NS;
	if (cpu == 0) {
		define_stacks();
		events -= FUNCTIONS + STACKS;
	}
	while (events > 0) {
		int which = (int)random_below(THREADS_PER_CPU);
		for (uint32_t turn = 1 + random_below(64); turn && events; turn--, events--)
			step(&threads[which], FIRST_TID + which * CPUS + cpu);
	}
}

int main(int argc, char **argv)
{
	for (int cpu = 0; argc == 3 && cpu < CPUS; cpu++) {
		current = stream_open(argv[1], "channel0", cpu, 0x11, 0);
		write_stream(cpu, strtol(argv[2], NULL, 10) / CPUS);
		stream_close(current);
	}
	return argc != 3;
}
