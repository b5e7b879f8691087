#include "ctf/read/parallel/parallel.h"

#include "base/lock.h"
#include "base/os/clock.h"
#include "base/os/cpus.h"
#include "base/os/signals.h"
#include "ctf/read/parallel/slices.h"

/* A smaller trace is read before threads could repay their start, which is mostly page faults. */
#define MIN_TRACE_BYTES (16 << 20)
#define MIN_TRACE_BYTES_PER_STREAM (128 << 10)

/* More would only wait: for the cut, which one thread makes at a time, or for the output. */
#define MAX_THREADS 8

/* Each thread has its own state and window for each stream. */
#define MAX_STREAMS_IN_ALL_THREADS 2048

/* A buffer holds this much, and twice the usual slice. It takes memory only as far as it is used.
 */
#define BUFFER_BYTES (4 << 20)

/* About as long as a cut takes. Sleeping and waking would cost as much again. */
#define SPIN_NS (100 * NS_PER_US)

struct ctf_worker {
	struct team *team;
	struct part_writer *writer;
	struct slice slice;
	bool has_slice;
	size_t output_bytes; /* of the last one */
};

struct team {
	const struct ctf_parallel_options *options;
	struct ordered_output *output;
	unsigned thread_count;
	uint64_t trace_bytes;

	/* The reader's own options, whose callbacks run under this lock. */
	struct ctf_reader_options callbacks;
	pthread_mutex_t callback_lock;

	/* Guards the reader, and the members below. */
	pthread_mutex_t cut_lock;
	struct slicer slicer;
	bool is_stopped, was_rewound;
	unsigned unstarted_threads;
	VECTOR(pthread_t) threads;
};

struct deferred_notice {
	struct team *team;
	struct ctf_notice notice;
	char message[];
};

static void tell_notice(void *argument)
{
	struct deferred_notice *deferred = argument;
	struct team *team = deferred->team;
	HOLD(&team->callback_lock);
	team->callbacks.notify(team->callbacks.context, &deferred->notice);
}

static void defer_notice(void *context, const struct ctf_notice *notice)
{
	struct ctf_worker *worker = context;
	size_t size = notice->message ? strlen(notice->message) + 1 : 0;
	struct deferred_notice *deferred = xmalloc(sizeof(*deferred) + size);
	deferred->team = worker->team;
	deferred->notice = *notice;
	if (notice->message)
		deferred->notice.message = memcpy(deferred->message, notice->message, size);
	part_defer(worker->writer, tell_notice, deferred);
}

static enum ctf_want meet_class(void *context, const struct ctf_event_class *class)
{
	const struct team *team = context;
	return team->callbacks.meet_class(team->callbacks.context, class);
}

static void tick(void *context)
{
	struct team *team = context;
	HOLD(&team->callback_lock);
	team->callbacks.tick(team->callbacks.context);
}

static void end_slice(struct ctf_worker *worker)
{
	if (worker->has_slice)
		part_end(worker->writer);
	worker->has_slice = false;
}

static void *run_worker(void *argument)
{
	struct team *team = argument;
	struct ctf_worker worker = { .team = team, .writer = part_writer_new(team->output) };
	slice_init(&worker.slice, team->callbacks.notify ? defer_notice : NULL, &worker);
	team->options->work(team->options->context, &worker);
	end_slice(&worker);
	slice_fini(&worker.slice);
	HOLD(&team->cut_lock);
	team->is_stopped = true;
	return NULL;
}

/* One with each cut, so that a short range starts few. One that cannot start is not missed. */
static void add_thread(struct team *team)
{
	if (!team->unstarted_threads || !team->slicer.is_shared || !slicer_has_more(&team->slicer))
		return;
	team->unstarted_threads--;
	pthread_t thread;
	if (thread_start_without_signals(&thread, run_worker, team) == 0)
		vector_push(&team->threads, thread);
}

static void lock_after_spinning(pthread_mutex_t *lock)
{
	for (uint64_t until_ns = monotonic_ns() + SPIN_NS; monotonic_ns() < until_ns;)
		if (pthread_mutex_trylock(lock) == 0)
			return;
	pthread_mutex_lock(lock);
}

/* The slices after this one began in the wrong state. */
static void mend(struct ctf_worker *worker, const struct ctf_stream *stream)
{
	struct team *team = worker->team;
	if (!team->options->may_repeat) {
		catalog_tell(
			&worker->slice.reader.catalog, CTF_DAMAGE, stream,
			"%s: it changed while it was read, so events may be missing or repeated",
			stream->path);
	} else if (part_make_last(worker->writer)) {
		HOLD(&team->cut_lock);
		slicer_rewind(&team->slicer, &worker->slice);
		team->is_stopped = team->was_rewound = true;
	}
}

/*
 * Slices grow while they make little output, since a large one is cheaper to cut. They stay small
 * beside both what is done and what remains, so that the threads end at about the same time.
 */
static void choose_size(const struct ctf_worker *worker)
{
	struct team *team = worker->team;
	struct slicer *slicer = &team->slicer;
	if (!slicer->may_guess)
		return;
	uint64_t size = slicer->target_size;
	// At the last slice's rate, one of twice the target would write less than the usual size.
	bool writes_little = (double)worker->output_bytes * 2 * (double)size <
			     (double)slicer->usual_size * (double)worker->slice.size;
	if (writes_little)
		size *= 2;
	else if (worker->output_bytes > 2 * slicer->usual_size)
		size /= 4;
	if (size > slicer->usual_size) {
		uint64_t left = (uint64_t)((1 - ctf_reader_progress(slicer->reader)) *
					   (double)team->trace_bytes);
		size = MIN(size, MIN(slicer->cut_size, left) / team->thread_count);
	}
	slicer->target_size = MAX(size, slicer->usual_size);
}

struct ctf_reader *ctf_worker_next_slice(struct ctf_worker *worker)
{
	struct team *team = worker->team;
	if (worker->has_slice && !part_writer_sink(worker->writer)->os_errno) {
		const struct ctf_stream *astray = slice_finish(&worker->slice);
		if (astray)
			mend(worker, astray);
		worker->output_bytes = part_size(worker->writer);
	}
	end_slice(worker);
	if (!part_writer_wait_for_room(worker->writer))
		return NULL;

	lock_after_spinning(&team->cut_lock);
	worker->has_slice = !team->is_stopped && slicer_has_more(&team->slicer);
	if (worker->has_slice) {
		part_begin(worker->writer);
		choose_size(worker);
		slicer_cut(&team->slicer, &worker->slice);
		add_thread(team);
	}
	pthread_mutex_unlock(&team->cut_lock);
	return worker->has_slice ? &worker->slice.reader : NULL;
}

struct part_writer *ctf_worker_writer(struct ctf_worker *worker)
{
	return worker->writer;
}

static unsigned choose_threads(const struct catalog *catalog, uint64_t bytes)
{
	// Events with no time cannot be cut apart.
	vector_foreach(stream, &catalog->streams)
		if (!(*stream)->public.class->clock)
			return 1;
	if (bytes < MIN_TRACE_BYTES + catalog->streams.count * MIN_TRACE_BYTES_PER_STREAM ||
	    !catalog->streams.count)
		return 1;
	unsigned cpus = usable_cpu_count();
	return MIN(MIN(cpus, MAX_THREADS), MAX_STREAMS_IN_ALL_THREADS / catalog->streams.count);
}

/* Read to the end, or to a wrong guess. */
static void run_team(struct team *team)
{
	size_t buffer_bytes =
		2 * team->slicer.usual_size + (team->options->slice_size ? 0 : BUFFER_BYTES);
	team->output = ordered_output_new(team->options->out, buffer_bytes);
	team->unstarted_threads = team->thread_count - 1;
	team->is_stopped = team->was_rewound = false;
	// Once this thread has stopped, no other is added.
	run_worker(team);
	vector_foreach(thread, &team->threads)
		pthread_join(*thread, NULL);
	vector_fini(&team->threads);
	ordered_output_free(team->output);
}

void ctf_read_in_parallel(struct ctf_reader *reader, const struct ctf_parallel_options *options)
{
	struct catalog *catalog = &reader->catalog;
	struct team team = { .options = options,
			     .callbacks = catalog->options,
			     .callback_lock = PTHREAD_MUTEX_INITIALIZER,
			     .cut_lock = PTHREAD_MUTEX_INITIALIZER };
	team.trace_bytes = ctf_reader_bytes(reader);
	team.thread_count = options->threads ?: choose_threads(catalog, team.trace_bytes);
	if (team.thread_count < 2 || catalog->options.follow)
		return;

	reader->waits_to_read_ahead = false;
	team.slicer = slicer_begin(reader, options->slice_size, options->may_repeat);
	catalog->options.notify = NULL;
	catalog->options.meet_class = team.callbacks.meet_class ? meet_class : NULL;
	catalog->options.tick = team.callbacks.tick ? tick : NULL;
	catalog->options.context = &team;
	do
		run_team(&team);
	while (team.was_rewound);
	catalog->options = team.callbacks;
	slicer_end(&team.slicer);
}
