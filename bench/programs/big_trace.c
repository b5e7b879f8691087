/*
 * big_trace FOLDER EVENTS
 *
 * Writes the streams of a seeded trace of a busy server, which bench/big_trace.py describes: 1,000
 * threads in 10 processes take short turns on 4 CPUs, in nested spans, with notes, a counter and
 * stack samples.
 */
#include <endian.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	CPUS = 4,
	THREADS_PER_CPU = 250,
	THREADS_PER_PROCESS = 100,
	FIRST_TID = 1000,
	DEEPEST = 5,
	FUNCTIONS = 500,
	STACKS = 20000,
	PACKET_BYTES = 512 << 10,
	EVENT_MAX_BYTES = 256,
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

struct __attribute__((packed)) packet_head {
	uint32_t magic;
	uint64_t stream, begin_ns, end_ns, content_bits, packet_bits, sequence;
	uint32_t cpu;
};

struct thread {
	int depth;
	uint16_t open[DEEPEST];
};

static uint64_t seed = 1, now_ns;
static struct packet_head head = { .magic = 0xc1fc1fc1 };
static char body[PACKET_BYTES], *end = body;
static FILE *file, *index_file;

static uint32_t random_below(uint32_t limit)
{
	seed = seed * 6364136223846793005U + 1442695040888963407U;
	return (seed >> 32) * limit >> 32;
}

#define PUT(type, value) (end = mempcpy(end, &(type){ value }, sizeof(type)))

static void end_packet(void)
{
	head.end_ns = now_ns;
	head.content_bits = head.packet_bits = 8 * (sizeof(head) + (end - body));
	uint64_t entry[] = {
		ftell(file), head.packet_bits, head.content_bits, head.begin_ns, head.end_ns, 0,
		0,	     head.stream,      head.sequence
	};
	for (size_t i = 0; i < sizeof(entry) / sizeof(*entry); i++)
		entry[i] = htobe64(entry[i]);
	if (!fwrite(entry, sizeof(entry), 1, index_file) || !fwrite(&head, sizeof(head), 1, file) ||
	    !fwrite(body, end - body, 1, file)) {
		perror("writing the trace");
		exit(1);
	}
	head.sequence++;
	head.begin_ns = now_ns;
	end = body;
}

static void begin_event(uint16_t id, int32_t tid)
{
	static const char names[][17] = { "server", "worker" };
	if (end - body > PACKET_BYTES - EVENT_MAX_BYTES)
		end_packet();
	// Now and then, one is a thousand times slower than the rest.
	now_ns += 200 + random_below(random_below(100000) ? 4400 : 4400000);
	PUT(uint16_t, id);
	PUT(uint32_t, now_ns);
	PUT(int32_t, tid - tid % THREADS_PER_PROCESS);
	PUT(int32_t, tid);
	end = mempcpy(end, names[tid % THREADS_PER_PROCESS != 0], sizeof(*names));
}

static void define_stacks(void)
{
	for (int id = 1; id <= FUNCTIONS; id++) {
		begin_event(FRAME, 0);
		PUT(uint64_t, id);
		end += sprintf(end, "function_%d", id) + 1;
		end += sprintf(end, "/src/server/part_%d.c", id % 40) + 1;
		PUT(uint32_t, id);
	}
	for (int id = 1; id <= STACKS; id++) {
		begin_event(STACK, 0);
		PUT(uint64_t, id);
		PUT(uint64_t, id == 1 ? 0 : 1 + (id - 2) / 2 + random_below((id - 2) / 4 + 1));
		PUT(uint64_t, 1 + random_below(FUNCTIONS));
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
	head.stream = head.cpu = cpu;
	head.sequence = 0;
	head.begin_ns = now_ns = 1000000000;
	if (cpu == 0) {
		define_stacks();
		events -= FUNCTIONS + STACKS;
	}
	while (events > 0) {
		int which = (int)random_below(THREADS_PER_CPU);
		for (uint32_t turn = 1 + random_below(64); turn && events; turn--, events--)
			step(&threads[which], FIRST_TID + which * CPUS + cpu);
	}
	end_packet();
}

static FILE *create(const char *folder, const char *format, int cpu)
{
	char name[64], path[4096];
	snprintf(name, sizeof(name), format, cpu);
	snprintf(path, sizeof(path), "%s/%s", folder, name);
	FILE *created = fopen(path, "w");
	if (!created) {
		perror(path);
		exit(1);
	}
	return created;
}

int main(int argc, char **argv)
{
	const uint32_t index_head[] = { htobe32(0xc1f1dcc1), htobe32(1), htobe32(1), htobe32(72) };
	for (int cpu = 0; argc == 3 && cpu < CPUS; cpu++) {
		file = create(argv[1], "channel0_%d", cpu);
		index_file = create(argv[1], "index/channel0_%d.idx", cpu);
		fwrite(index_head, sizeof(index_head), 1, index_file);
		write_stream(cpu, strtol(argv[2], NULL, 10) / CPUS);
		fclose(file);
		fclose(index_file);
	}
	return argc != 3;
}
