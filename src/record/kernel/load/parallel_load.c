#include "record/kernel/load/parallel_load.h"

#include "base/lock.h"
#include "base/os/cpus.h"
#include "base/os/signals.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>

#define THREAD_LIMIT 7

/* Older kernels keep only the start of a log that does not fit, and the cause is at its end. */
#define LOG_SIZE (16U << 20)

/* As in each object's section "license", which libbpf does not show. */
#define LICENCE "Dual MIT/GPL"

struct job {
	struct bpf_program *program;
	enum bpf_prog_type type;
	struct bpf_prog_load_opts options;
	VECTOR(struct bpf_insn) instructions;
	VECTOR(struct bpf_func_info) functions;
	bool is_taken;
	int fd; /* or a negative errno */
};

/* libbpf's section handlers are global, so this is too. */
static struct {
	const struct load_request *request;
	pthread_t threads[THREAD_LIMIT];
	unsigned thread_count;

	pthread_mutex_t lock; /* guards the rest, and each job's `is_taken` */
	pthread_cond_t changed;
	VECTOR(struct job *) jobs;
	bool is_complete;
} queue = { .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER };

/* The longest goes first, so that the threads end together. NULL when all have been taken. */
static struct job *take_job(void)
{
	HOLD(&queue.lock);
	for (;; pthread_cond_wait(&queue.changed, &queue.lock)) {
		struct job *longest = NULL;
		vector_foreach(job, &queue.jobs)
			if (!(*job)->is_taken &&
			    (!longest || (*job)->instructions.count > longest->instructions.count))
				longest = *job;
		if (longest)
			longest->is_taken = true;
		if (longest || queue.is_complete)
			return longest;
	}
}

static int load(struct job *job)
{
	return bpf_prog_load(job->type, bpf_program__name(job->program), LICENCE,
			     job->instructions.items, job->instructions.count, &job->options);
}

static void *work(void *unused)
{
	for (struct job *job; (job = take_job());)
		job->fd = load(job);
	return unused;
}

static void add_job(struct job *job)
{
	HOLD(&queue.lock);
	vector_push(&queue.jobs, job);
	pthread_cond_signal(&queue.changed);
}

static int queue_as(enum bpf_prog_type type, struct bpf_program *program,
		    struct bpf_prog_load_opts *options)
{
	struct job *job = NEW(struct job);
	*job = (struct job){ .program = program, .type = type, .options = *options };
	// A later libbpf than we were built with has longer options, and writes results into them.
	job->options.sz = sizeof(job->options);
	vector_append(&job->instructions, bpf_program__insns(program),
		      bpf_program__insn_cnt(program));
	vector_append(&job->functions, (const struct bpf_func_info *)options->func_info,
		      options->func_info_cnt);
	job->options.func_info = job->functions.items;
	add_job(job);
	// If there is no thread to be had, this one does the work in the end.
	if (queue.thread_count < MIN(usable_cpu_count() - 1, THREAD_LIMIT))
		queue.thread_count += thread_start_without_signals(
					      &queue.threads[queue.thread_count], work, NULL) == 0;

	static const struct bpf_insn empty[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						 { .code = BPF_JMP | BPF_EXIT } };
	*options = (struct bpf_prog_load_opts){ .sz = options->sz };
	return bpf_program__set_insns(program, (struct bpf_insn *)empty, ARRAY_SIZE(empty));
}

enum section_kind {
	PLAIN,
	GENERATED,
	TYPED_TRACEPOINT,
	ITERATOR
};

static int take_program(struct bpf_program *program, struct bpf_prog_load_opts *options, long kind)
{
	const struct load_request *request = queue.request;
	int status = kind == GENERATED ? request->link(request->context, program, options) : 0;
	if (kind == PLAIN || kind == GENERATED)
		return status ?: queue_as(bpf_program__type(program), program, options);

	AUTO_FREE char *name = xasprintf("%s_%s", kind == ITERATOR ? "bpf_iter" : "btf_trace",
					 strchr(bpf_program__section_name(program), '/') + 1);
	options->attach_btf_id = kernel_types_find(
		request->types, kind == ITERATOR ? BTF_KIND_FUNC : BTF_KIND_TYPEDEF, name);
	return queue_as(BPF_PROG_TYPE_TRACING, program, options);
}

static int attach_program(const struct bpf_program *program, long kind, struct bpf_link **link)
{
	*link = kind == ITERATOR ? bpf_program__attach_iter(program, NULL)
				 : bpf_program__attach_trace(program);
	return *link ? 0 : -errno;
}

/* All are registered together, since libbpf moves its table from under an object that is open. */
void parallel_load_register(void)
{
	static const struct {
		const char *name;
		enum section_kind kind;
		enum bpf_prog_type type; /* of the empty program */
		enum bpf_attach_type attach_type;
	} sections[] = {
		{ "raw_tp", PLAIN, BPF_PROG_TYPE_RAW_TRACEPOINT, 0 },
		{ "tp_btf/", TYPED_TRACEPOINT, BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_TRACE_RAW_TP },
		{ "iter/", ITERATOR, BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_TRACE_ITER },
		{ "d.raw_tp+", GENERATED, BPF_PROG_TYPE_RAW_TRACEPOINT, 0 },
		{ "d.tracepoint", GENERATED, BPF_PROG_TYPE_TRACEPOINT, 0 },
		{ "d.perf_event", GENERATED, BPF_PROG_TYPE_PERF_EVENT, 0 },
		{ "d.uprobe", GENERATED, BPF_PROG_TYPE_KPROBE, 0 },
	};
	static bool is_done;
	for (size_t i = 0; !is_done && i < ARRAY_SIZE(sections); i++) {
		LIBBPF_OPTS(libbpf_prog_handler_opts, options, .cookie = sections[i].kind,
			    .prog_prepare_load_fn = take_program,
			    .prog_attach_fn = sections[i].attach_type ? attach_program : NULL);
		libbpf_register_prog_handler(sections[i].name, sections[i].type,
					     sections[i].attach_type, &options);
	}
	is_done = true;
}

static void explain_failure(struct job *job, struct text *log)
{
	AUTO_FREE char *said = xcalloc(LOG_SIZE, 1);
	job->options.log_buf = said;
	job->options.log_size = LOG_SIZE;
	job->options.log_level = 1;
	auto_close(&(int){ load(job) });
	text_printf(log, "%s" VERIFIER_REFUSED " %s\n", said, bpf_program__name(job->program));
}

static int put_in_place(struct job *job, struct text *log)
{
	if (job->fd < 0) {
		explain_failure(job, log);
		return job->fd;
	}
	return dup3(job->fd, bpf_program__fd(job->program), O_CLOEXEC) < 0 ? -errno : 0;
}

static void mark_complete(bool is_complete)
{
	HOLD(&queue.lock);
	queue.is_complete = is_complete;
	pthread_cond_broadcast(&queue.changed);
}

int parallel_load(struct bpf_object *object, const struct load_request *request)
{
	queue.request = request;
	mark_complete(false);
	int status = bpf_object__load(object);
	mark_complete(true);
	work(NULL);
	while (queue.thread_count)
		pthread_join(queue.threads[--queue.thread_count], NULL);
	vector_foreach(job, &queue.jobs) {
		status = status ?: put_in_place(*job, request->log);
		auto_close(&(*job)->fd);
		vector_fini(&(*job)->instructions);
		vector_fini(&(*job)->functions);
		free(*job);
	}
	vector_fini(&queue.jobs);
	return status;
}
