/*
 * What a trace means. The model takes events in, in one pass, keeps the state of every thread, and
 * hands each call, span and stretch of a thread's time to its observers as soon as that is over.
 * It keeps nothing that is over, so its memory follows the live threads and the open spans.
 *
 * Pass it the reader's meet_class and notify callbacks, and then:
 *
 *	model_read_coverage(model, reader);
 *	TRY(model_check_rules(model, reader));
 *	for (const struct ctf_event *event; (event = ctf_reader_next(reader));)
 *		model_take(model, event);
 *	model_finish(model);
 */
#pragma once

#include "analysis/model/allocation.h"
#include "analysis/model/io.h"
#include "analysis/model/lock_wait.h"
#include "analysis/model/spans/span_rule.h"
#include "analysis/model/stacks.h"
#include "analysis/model/threads/thread.h"
#include "symbols/binary.h"
#include "trace/instruments/microstate.h"

/** A system call, a function, or a pair of events. It lives as long as the model. */
struct span_kind {
	const char *name;
	uint32_t index; /* 0, 1, 2..., for observers' own tables */
	bool is_from_rule;
};

enum span_outcome {
	SPAN_COMPLETE,
	SPAN_ACROSS_LOSS, /* events were lost meanwhile, so the two ends may not belong together */
	SPAN_UNFINISHED,  /* no end: end_ns is when the model gave up */
	SPAN_ID_REUSED,	  /* no end before another began with its id */
	SPAN_NO_BEGIN,	  /* only an end: begin_ns equals end_ns */
	SPAN_OUTCOME_COUNT,
};

/** As SQL and the exports call them. */
extern const char *const span_outcome_names[SPAN_OUTCOME_COUNT];

enum span_pairing {
	PAIRED_BY_NESTING,
	PAIRED_AS_FUNCTION,
	PAIRED_BY_KEY,
};

/** A system call or a span. What it points to is valid during the observer's call. */
struct span {
	const struct span_kind *kind;
	enum span_outcome outcome;
	bool overlaps_loss;	     /* so if it is unfinished, its end may only have been lost */
	const struct thread *thread; /* where it began */
	int64_t begin_ns, end_ns;
	const struct kept_event *begin; /* NULL for a function, and with no beginning */

	/* Of a span with a beginning. */
	enum span_pairing pairing;
	uint32_t depth;	    /* how many of its pairing were open in its thread when it began */
	uint32_t recursion; /* how many of those were of its own kind */
	bool is_outermost;  /* none of those is still open */
	const struct ctf_field *key_field; /* NULL unless it is paired by key */
	uint64_t key;

	/* Of a system call. */
	bool has_result;
	int64_t result;
	const char *file; /* what its `fd` referred to; NULL if unknown */
};

/** An event has a field that may hold a span's id: `id`, `*_id`, or one that a rule names. */
struct mention {
	const struct thread *thread;
	int64_t time_ns;
	const struct ctf_field *field;
	uint64_t key;
	bool is_local; /* the value means something only in its own process, as a descriptor does */
};

/** The key of an id that is text. That of a number is the number. */
uint64_t span_key_of_text(const void *text, size_t length);

/** A stretch of one thread's time. STATE_UNKNOWN where events that would tell are missing. */
struct interval {
	const struct thread *thread;
	enum thread_state state;
	int64_t begin_ns, end_ns;
	const struct waker *waker; /* set if the thread is runnable because it was woken */
	uint32_t cpu_serial;	 /* of the CPU that it ran on or waited for, from 1; 0 if unknown */
	const char *call, *file; /* what it is in, and on; NULL if nothing, or unknown */
	bool is_cut;		 /* by the end of the trace */
};

/** A finer part of a thread's time than an interval. A trace can have both sorts for one time. */
struct microstate_stretch {
	const struct thread *thread;
	enum microstate state;
	int64_t begin_ns, end_ns;
	bool is_sampled; /* it is a share of a period, in which its place is not known */
};

/**
 * Where a profiler found a thread that was using a CPU. A thread's time counts once, so from its
 * first Java sample on, its native ones are replaced.
 */
struct sample {
	const struct thread *thread;
	int64_t time_ns;
	uint64_t period_ns; /* the CPU time that it stands for; at least 1 */
	const struct stack *stack;
	bool is_java;
};

/** Where the off-cpu instrument saw a thread go to sleep, and when it ran again. */
struct sleep {
	const struct thread *thread;
	int64_t begin_ns, end_ns;
	const struct stack *stack; /* may be NULL */
};

/** Any function may be NULL, and the model spares the work that nobody observes. */
struct model_observer {
	void (*call)(void *context, const struct span *call);
	void (*span)(void *context, const struct span *span);
	void (*mention)(void *context, const struct mention *mention); /* only with `span` */
	void (*interval)(void *context, const struct interval *interval);
	void (*sample)(void *context, const struct sample *sample);
	void (*replaced_sample)(void *context,
				const struct sample *sample); /* only with `sample` */
	void (*microstate)(void *context, const struct microstate_stretch *stretch);
	void (*allocation)(void *context, const struct allocation *allocation);
	void (*heap_edge)(void *context, const struct heap_edge *edge); /* only with `allocation` */
	void (*io)(void *context, const struct io *io);
	void (*sleep)(void *context, const struct sleep *sleep);
	void (*lock_wait)(void *context, const struct lock_wait *wait);
	void (*lock_hold)(void *context, const struct lock_hold *hold);
	/* The last word on a thread, when most is known of it. Spans that it began may go on. */
	void (*thread)(void *context, const struct thread *thread);
	void *context;
};

struct model_options {
	const span_rule_vector *rules; /* beside those stored with a trace; may be NULL */
	bool attributes_events;	       /* model_thread() and model_mode() will be used */
	/* Told, once each, of what makes the model's answers less than whole. */
	void (*warn)(void *context, const char *message);
	void *context;
};

struct model;

NEVER_NULL struct model *model_new(const struct model_options *options);
void model_free(struct model *model);
DEFINE_AUTO(model_free, struct model *)

/** Before the reader is opened. */
void model_observe(struct model *model, const struct model_observer *observer);

enum ctf_want model_meet_class(struct model *model, const struct ctf_event_class *class);
void model_notice(struct model *model, const struct ctf_notice *notice);

/**
 * Once the reader is open: see what its traces declare. Fails if a rule of the options fits no
 * event, or several; a stored one is warned of.
 */
struct error *model_check_rules(struct model *model, const struct ctf_reader *reader);

/** Before the first event: learn when recording was paused. */
void model_read_coverage(struct model *model, const struct ctf_reader *reader);

/** The options' rules, and the stored ones that those do not replace. Needs a span observer. */
const span_rule_vector *model_rules(struct model *model, const struct ctf_trace *trace);

void model_take(struct model *model, const struct ctf_event *event);

/** Whether events of a class that was met begin or end calls or spans. */
bool model_pairs(const struct model *model, const struct ctf_event_class *class);

/** Whether events of a class that was met are a profiler's samples. */
bool model_samples(const struct model *model, const struct ctf_event_class *class);

/** Whether events of a class that was met show as calls, spans or states, or only describe. */
bool model_accounts_for(const struct model *model, const struct ctf_event_class *class);

/** Whether a class's events are marked as an interrupt's doing, not the running thread's. */
bool is_class_of_interrupts(const struct ctf_event_class *class);

/** Tell one observer of the calls, spans and intervals that are open, as if they ended now. */
void model_emit_open(const struct model *model, const struct model_observer *observer);

/** Hand over all that is still open. */
void model_finish(struct model *model);

/* As the event just taken leaves them: after a context switch, the thread that now runs. */
const struct thread *model_thread(const struct model *model);
enum thread_mode model_mode(const struct model *model);
int32_t model_cpu(const struct model *model); /* or NO_ID */

/** Each thread that is not known to be gone, from a position of 0. NULL after the last. */
const struct thread *model_next_thread(const struct model *model, size_t *position);

/** Whether the thread's switches are in the trace only when it meets a thread that is followed. */
bool thread_is_bystander(const struct thread *thread);

/** Where an address is. Any string may be NULL; all live as long as the model. */
struct code_place {
	const char *binary; /* its path */
	const struct binary_identity *identity;
	uint64_t binary_offset;
	struct symbol symbol;
};

/** A pack has one for each thread that is in a call on a file where the pack begins. */
#define CALL_FILE_EVENT "tracelight_statedump:call_file"

/** A pack has one for each address in its events, so that it needs no binaries. */
#define SYMBOL_EVENT "tracelight_statedump:symbol"

const struct binary_identity *image_identity(const struct image *image);

struct code_place model_resolve(struct model *model, const struct process *process,
				uint64_t address, bool is_return_address);

/** See stack_table_get(). */
const struct stack *model_stack(struct model *model, uint64_t id);
const struct stack_table *model_stacks(const struct model *model);

/** Whether the locks instrument has been seen in a program, while locks were observed. */
bool model_has_watched_locks(const struct model *model);

/** "NET_RX", or NULL. */
const char *softirq_name(int64_t vector);

/** 0 if time stepped back. */
static inline uint64_t elapsed_ns(int64_t begin_ns, int64_t end_ns)
{
	return end_ns > begin_ns ? (uint64_t)end_ns - (uint64_t)begin_ns : 0;
}

enum wait_ending {
	WAIT_ENDED_OTHERWISE,
	WAIT_TIMED_OUT,
	WAIT_INTERRUPTED, /* by a signal */
};

/** Whether a system call gave up before what it was waiting for had happened. */
enum wait_ending call_wait_ending(const struct span *call);

/** What tells one wait from another: a futex, an epoll descriptor, or how many are polled. Or 0. */
uint64_t call_awaited(const struct span *call);

static inline bool call_failed(const struct span *call)
{
	return call->has_result && call->result < 0 && call->result >= -4095;
}

/** The field with the function's address, if the class is a function's entry or exit. */
const struct ctf_field *function_field_of(const struct ctf_event_class *class);

/** "ENOENT" for -2. NULL if the result is no known error. */
const char *call_error_name(int64_t result);
