/* Reading in slices, and reading ahead, against reading alone: seeded traces, cut very small. */
#include "base/hash.h"
#include "base/os/paths.h"
#include "support/transcript.h"
#include "support/unit.h"

#include <endian.h>
#include <fcntl.h>
#include <ftw.h>
#include <pthread.h>
#include <stdio.h>

#define SEEDS 400
#define HEAD_BYTES 60

/* The headers are aligned to the number of bits that is filled in. */
#define METADATA                                                                              \
	"/* CTF 1.8 */\n"                                                                     \
	"typealias integer { size = 8; } := u8; typealias integer { size = 16; } := u16;\n"   \
	"typealias integer { size = 32; } := u32; typealias integer { size = 64; } := u64;\n" \
	"trace { major = 1; minor = 8; byte_order = le;\n"                                    \
	"	packet.header := struct { u32 magic; u64 stream_instance_id; }; };\n"               \
	"clock { name = c; freq = 1000000000; };\n"                                           \
	"typealias integer { size = 32; map = clock.c.value; } := time32;\n"                  \
	"typealias integer { size = 64; map = clock.c.value; } := time64;\n"                  \
	"stream {\n"                                                                          \
	"	packet.context := struct { time64 timestamp_begin; time64 timestamp_end;\n"         \
	"		u64 content_size; u64 packet_size; u64 packet_seq_num;\n"                          \
	"		u64 events_discarded; string place; };\n"                                          \
	"	event.header := struct {\n"                                                         \
	"		enum : u16 { compact = 0 ... 65534, extended = 65535 } id;\n"                      \
	"		variant <id> { struct { time32 timestamp; } compact;\n"                            \
	"			struct { u32 id; time64 timestamp; } extended; } v; } align(%u); };\n"            \
	"event { name = empty; id = 0; };\n"                                                  \
	"event { name = number; id = 1; fields := struct { u32 n; }; };\n"                    \
	"event { name = texts; id = 2; fields := struct { string a; u16 n; string b; }; };\n" \
	"event { name = array; id = 3; fields := struct { u8 count; u16 items[count]; }; };\n"

struct maker {
	uint64_t seed;
	bool has_loss, has_disorder, has_damage;
	uint64_t time, latest; /* of the stream at hand, and of all */
	uint64_t most_step;
	unsigned header_alignment; /* bytes */
	struct text bytes;
};

static char folder[] = "/tmp/tracelight-test-XXXXXX";

static uint64_t below(struct maker *maker, uint64_t limit)
{
	return random_next(&maker->seed) % limit;
}

static void put(struct maker *maker, uint64_t number, size_t size)
{
	text_append(&maker->bytes, &(uint64_t){ htole64(number) }, size);
}

static void put_string(struct maker *maker, uint64_t most_length)
{
	for (uint64_t left = below(maker, most_length + 1); left; left--)
		put(maker, 'a' + below(maker, 26), 1);
	put(maker, 0, 1);
}

static void put_event(struct maker *maker, size_t packet_start)
{
	while ((maker->bytes.length - packet_start) % maker->header_alignment)
		put(maker, 0, 1);
	// Bursts and quiet times make slices overflow, and small steps make ties.
	bool is_long = below(maker, 200) == 0;
	maker->time += below(maker, is_long ? 100000 * maker->most_step : maker->most_step);
	uint64_t time = maker->time, id = below(maker, 4);
	if (maker->has_disorder && below(maker, 300) == 0) {
		time += below(maker, 200 * maker->most_step) - 100 * maker->most_step;
		is_long = true;
	}
	if (is_long)
		put(maker, 65535, 2);
	put(maker, id, is_long ? 4 : 2);
	put(maker, time, is_long ? 8 : 4);
	if (id == 1) {
		put(maker, below(maker, 1000), 4);
	} else if (id == 2) {
		put_string(maker, 50);
		put(maker, below(maker, 1000), 2);
		put_string(maker, 3);
	} else if (id == 3) {
		put(maker, 2, 1);
		put(maker, below(maker, UINT32_MAX), 4);
	}
}

static void put_packet(struct maker *maker, uint64_t stream, uint64_t sequence, uint64_t discarded,
		       uint64_t most_events)
{
	size_t start = maker->bytes.length;
	uint64_t begin = maker->time;
	put(maker, 0xc1fc1fc1, 4);
	put(maker, stream, 8);
	size_t context = maker->bytes.length;
	while (maker->bytes.length < start + HEAD_BYTES)
		put(maker, 0, 8);
	put_string(maker, below(maker, 10) ? 5 : 200);
	for (uint64_t left = below(maker, 10) ? below(maker, most_events) : 0; left; left--)
		put_event(maker, start);
	uint64_t content_bits = (maker->bytes.length - start) * 8;
	for (uint64_t left = below(maker, below(maker, 10) ? 2 : 300); left; left--)
		put(maker, 0, 8);

	const uint64_t words[] = { begin,	 maker->time,
				   content_bits, (maker->bytes.length - start) * 8,
				   sequence,	 discarded };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		memcpy(maker->bytes.bytes + context + 8 * i, &(uint64_t){ htole64(words[i]) }, 8);
}

static void write_file(const char *name, const void *bytes, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
	assert_int_equal(write(fd, bytes, size), size);
}

static void write_stream(struct maker *maker, uint64_t stream)
{
	uint64_t sequence = 0, discarded = 0, most_events = 2 + below(maker, 300);
	maker->time = 1000000 + below(maker, 100 * maker->most_step);
	for (uint64_t file = 1 + below(maker, 3); file; file--) {
		struct text *bytes = &maker->bytes;
		bytes->length = 0;
		for (uint64_t left = 1 + below(maker, 8); left; left--) {
			sequence += 1 + (maker->has_loss && below(maker, 8) == 0);
			discarded += maker->has_loss ? below(maker, 2) : 0;
			put_packet(maker, stream, sequence, discarded, most_events);
		}
		for (uint64_t left = maker->has_damage ? below(maker, 20) : 0; left; left--)
			bytes->bytes[below(maker, bytes->length)] = (char)below(maker, 256);
		if (maker->has_damage && below(maker, 4) == 0)
			bytes->length = below(maker, bytes->length);
		AUTO_FREE char *name = xasprintf("stream%" PRIu64 "_%" PRIu64, stream, file);
		write_file(name, bytes->bytes, bytes->length);
	}
	maker->latest = MAX(maker->latest, maker->time);
}

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)walk;
	return type == FTW_F ? unlink(path) : 0;
}

/* Gives how to read it. */
static struct transcript_options write_trace(struct maker *maker)
{
	assert_int_equal(nftw(folder, remove_file, 2, FTW_PHYS), 0);
	maker->has_loss = below(maker, 2);
	maker->has_disorder = below(maker, 3) == 0;
	maker->has_damage = below(maker, 3) == 0;
	maker->most_step = (const uint64_t[]){ 1, 2, 10, 10, 1000, 1000 }[below(maker, 6)];
	maker->header_alignment = below(maker, 4) ? 1 : 4;
	AUTO_FREE char *metadata = xasprintf(METADATA, 8 * maker->header_alignment);
	write_file("metadata", metadata, strlen(metadata));
	for (uint64_t stream = 1 + below(maker, 7); stream; stream--)
		write_stream(maker, stream);
	text_fini(&maker->bytes);

	struct transcript_options options = { .path = folder,
					      .begin_ns = INT64_MIN,
					      .end_ns = INT64_MAX,
					      .one_line_in = below(maker, 2) ? 1 : 300 };
	uint64_t twist = below(maker, 6);
	if (twist == 0) {
		options.begin_ns = (int64_t)below(maker, maker->latest);
		options.end_ns = options.begin_ns + (int64_t)below(maker, maker->latest);
	} else if (twist == 1) {
		options.clock_offset_s = -1;
	}
	return options;
}

static void test_slices_agree_with_one_reader(void **state)
{
	(void)state;
	unsigned slices = 0, rewinds = 0;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct maker maker = { .seed = seed };
		struct transcript_options options = write_trace(&maker);
		unsigned threads = 2 + below(&maker, 3);
		AUTO_FINI(transcript) alone = transcribe(&options, 1, 0, false);
		AUTO_FINI(transcript) sliced =
			transcribe(&options, threads, 100 + below(&maker, 8000), below(&maker, 4));
		assert_int_equal(alone.slices, 0);
		if (!transcripts_agree(&alone, &sliced))
			fail_msg("seed %" PRIu64 " reads differently in slices", seed);
		slices += sliced.slices;
		rewinds += sliced.workers > threads;
		// Only a trace with a fault can make a guess wrong.
		assert_true(sliced.workers <= threads || maker.has_damage || maker.has_disorder ||
			    maker.has_loss);
	}
	assert_true(slices > 20 * SEEDS);
	assert_true(rewinds > SEEDS / 50);
}

static void test_reading_ahead_changes_nothing(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct maker maker = { .seed = seed };
		struct transcript_options options = write_trace(&maker);
		AUTO_FINI(transcript) alone = transcribe(&options, 1, 0, false);
		options.batch_bytes = 1 + below(&maker, 400);
		AUTO_FINI(transcript) ahead = transcribe(&options, 1, 0, false);
		if (!transcripts_agree(&alone, &ahead))
			fail_msg("seed %" PRIu64 " reads differently ahead", seed);
	}
}

struct listener {
	pthread_t thread;
	uint64_t messages, classes, events;
	unsigned most_threads;
};

static void hear_notice(void *context, const struct ctf_notice *notice)
{
	struct listener *listener = context;
	assert_true(pthread_equal(pthread_self(), listener->thread));
	listener->messages +=
		notice->message ? hash_bytes(notice->message, strlen(notice->message)) : 0;
}

static enum ctf_want hear_class(void *context, const struct ctf_event_class *class)
{
	struct listener *listener = context;
	assert_true(pthread_equal(pthread_self(), listener->thread));
	listener->classes += 1 << 8 * class->id;
	return class->id == 1 ? CTF_WANT_NOTHING : CTF_WANT_FIELDS;
}

/* Read some events, seek back, and read all; then some again, and close. */
static struct listener listen_across_seek(size_t batch_bytes, uint64_t some)
{
	struct listener listener = { .thread = pthread_self() };
	struct ctf_reader_options options = { .paths = (const char *[]){ folder },
					      .path_count = 1,
					      .notify = hear_notice,
					      .meet_class = hear_class,
					      .context = &listener };
	AUTO(ctf_reader_close) struct ctf_reader *reader = NULL;
	assert_ok(ctf_reader_open(&options, &reader));
	if (batch_bytes)
		ctf_reader_read_ahead(reader, batch_bytes);
	for (int round = 0; round < 3; round++) {
		ctf_reader_seek(reader, INT64_MIN, INT64_MAX);
		for (uint64_t i = 0; (round == 1 || i < some) && ctf_reader_next(reader); i++)
			listener.events = hash_add(listener.events, ctf_reader_place(reader));
		// The folder has a link for each thread.
		listener.most_threads =
			MAX(listener.most_threads, path_status("/proc/self/task").st_nlink);
	}
	return listener;
}

static void test_a_seek_while_reading_ahead_loses_no_damage(void **state)
{
	(void)state;
	unsigned with_thread = 0;
	for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
		struct maker maker = { .seed = seed };
		write_trace(&maker);
		uint64_t some = below(&maker, 200);
		struct listener alone = listen_across_seek(0, some);
		struct listener ahead = listen_across_seek(1 + below(&maker, 30), some);
		assert_int_equal(ahead.events, alone.events);
		assert_int_equal(ahead.classes, alone.classes);
		assert_int_equal(ahead.messages, alone.messages);
		with_thread += ahead.most_threads > alone.most_threads;
	}
	assert_true(with_thread > SEEDS / 8);
}

static void stop_after_some(void *context, struct ctf_worker *worker)
{
	_Atomic unsigned *slices = context;
	while (ctf_worker_next_slice(worker) && ++*slices != 10)
		;
}

static void test_a_thread_that_returns_stops_the_reading(void **state)
{
	(void)state;
	write_trace(&(struct maker){ .seed = 3 });
	struct transcript_options options = { folder, INT64_MIN, INT64_MAX, 0, 1, 0 };
	AUTO_FINI(transcript) whole = transcribe(&options, 2, 100, false);
	AUTO(ctf_reader_close) struct ctf_reader *reader = NULL;
	assert_ok(ctf_reader_open(
		&(struct ctf_reader_options){ .paths = &options.path, .path_count = 1 }, &reader));

	_Atomic unsigned slices = 0;
	ctf_read_in_parallel(reader, &(struct ctf_parallel_options){ .work = stop_after_some,
								     .context = &slices,
								     .threads = 2,
								     .slice_size = 100 });
	assert_in_range(slices, 10, whole.slices / 2);
	assert_null(ctf_reader_next(reader));
	ctf_reader_seek(reader, INT64_MIN, INT64_MAX);
	assert_non_null(ctf_reader_next(reader));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_slices_agree_with_one_reader),
		cmocka_unit_test(test_reading_ahead_changes_nothing),
		cmocka_unit_test(test_a_seek_while_reading_ahead_loses_no_damage),
		cmocka_unit_test(test_a_thread_that_returns_stops_the_reading),
	};
	if (!mkdtemp(folder))
		return 1;
	int failures = cmocka_run_group_tests(tests, NULL, NULL);
	nftw(folder, remove_file, 2, FTW_PHYS);
	return rmdir(folder) || failures;
}
