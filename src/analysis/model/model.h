/*
 * The model works out what a trace means. It takes the events in one pass, in time order, and keeps
 * the state of every thread and process. From them it makes "facts": system calls, spans, intervals
 * of a thread's state, samples, allocations, lock waits and I/O. It emits each to its observers
 * (observer.h) as soon as it is over, and keeps nothing that is over, so its memory follows the
 * live threads and open spans. facts/pass.h runs it.
 *
 * What a fact points to is valid during the observer's call, unless its comment says that it lasts.
 */
#pragma once

#include "analysis/model/allocation.h"
#include "analysis/model/io.h"
#include "analysis/model/lock_wait.h"
#include "analysis/model/observer.h"
#include "analysis/model/spans/span_rule.h"
#include "analysis/model/spans/span_total.h"
#include "analysis/model/stacks.h"
#include "analysis/model/threads/thread.h"
#include "symbols/binary.h"
#include "trace/instruments/microstate.h"

/**
 * What spans of one name share: a system call, a function, or a pair of events. It lives as long as
 * the model.
 */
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

/** The outcomes' names in SQL and in the exports. */
extern const char *const span_outcome_names[SPAN_OUTCOME_COUNT];

/** How a span's end finds its beginning: in its thread's stack of spans or functions, or by id. */
enum span_pairing {
	PAIRED_BY_NESTING,
	PAIRED_AS_FUNCTION,
	PAIRED_BY_KEY,
	PAIRED_IN_RECORD, /* it need not: an instrument's one event has both ends, and is `begin` */
};

/**
 * An event's place in a trace is its time and its "ties": how many events of that same time come
 * before it in the reader's order. That is nearly always 0.
 * Ties are NO_EVENT at an end that no event marks, and where time has stepped back.
 */
#define NO_EVENT UINT32_MAX

/** Whether a system call gave up before what it was waiting for had happened. */
enum wait_ending {
	WAIT_ENDED_OTHERWISE,
	WAIT_TIMED_OUT,
	WAIT_INTERRUPTED, /* by a signal */
};

enum id_style {
	ID_ORDINAL, /* the span has no id, so those of one name are numbered as they end, from 1 */
	ID_UNSIGNED,
	ID_SIGNED,
	ID_TEXT, /* the number is span_key_of_text() of a field in the payload */
};

/** A system call or a span. */
struct span {
	const struct span_kind *kind;
	const struct thread *thread; /* where it began */
	int64_t begin_ns, end_ns;
	uint32_t begin_ties, end_ties;
	/* The payload of its first event, for kept_event_copy(). NULL if it has none. */
	const struct kept_event *begin;
	enum span_outcome outcome;
	bool overlaps_loss; /* if so, a missing end or beginning may just be lost */

	/* These are set only for a span that has a beginning. */
	bool is_outermost;  /* no other with its pairing is open around it */
	uint8_t pairing;    /* an enum span_pairing */
	uint8_t id_style;   /* an enum id_style */
	uint32_t depth;	    /* how many spans with its pairing were open in its thread */
	uint32_t recursion; /* how many of those were of its own kind */
	uint64_t id;
	const char *id_field; /* NULL unless it is paired by key; it lasts */
	uint32_t end_thread;  /* the serial of the thread that ended it, if a rule made it; or 0 */

	/* A complete span that nests has a self time: that in which none was open inside it. */
	bool has_self;
	uint64_t self_ns;

	/* These are set only for a system call. */
	bool has_result;
	uint8_t ending;	  /* an enum wait_ending */
	int64_t result;	  /* 0 if it has none */
	const char *file; /* what its `fd` referred to; NULL if unknown */
	/* One for each opening of a file, from 1, which saves comparing names. It is not stored. */
	uint64_t file_serial;
	/* What a retried wait keeps: its futex, epoll descriptor or count of descriptors, or 0. */
	uint64_t awaited;
};

/**
 * A mention is an event with a field that may hold a span's id: `id`, `*_id`, or a field that a
 * rule names. Mentions show which thread is working on a span between its two ends.
 */
struct mention {
	const struct thread *thread;
	int64_t time_ns;
	const char *field; /* it lasts */
	uint64_t key;
	bool is_local; /* the value means something only in its own process, as a descriptor does */
};

/** A span's key is its id if that is a number, and this hash if it is text. */
uint64_t span_key_of_text(const void *text, size_t length);

/** A time that one thread spent in one state. That is STATE_UNKNOWN where events are missing. */
struct interval {
	const struct thread *thread;
	int64_t begin_ns, end_ns;
	uint32_t begin_ties, end_ties;
	const struct waker *waker; /* set if the thread is runnable because it was woken */
	const char *call;	   /* the system call that it was in, or NULL; it lasts */
	const char *file;	   /* of that call, or NULL */
	enum thread_state state;
	uint32_t cpu_serial; /* the CPU that it ran on or waited for, from 1; or 0 */
	int32_t cpu;	     /* the number of the CPU on which a run ended, or NO_ID */
	bool is_cut;	     /* the trace ended before the state did */
};

/**
 * A time that a thread spent in one microstate, which is a finer state such as waiting for I/O. A
 * trace can give both an exact and a sampled stretch for the same time.
 */
struct microstate_stretch {
	const struct thread *thread;
	int64_t begin_ns, end_ns;
	enum microstate state;
	bool is_in_page_fault;
	bool is_sampled; /* it is a share of a sampling period, so only its length is known */
};

/**
 * Where a profiler found a thread that was using a CPU. A thread's time must count only once, so
 * from its first Java sample on, its native samples go to `replaced_sample` instead.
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

/** Emitted once as a thread is retired, when most is known. Its spans may still be open. */
struct thread_end {
	const struct thread *thread;
	const char *executable; /* as given to exec; NULL if unknown */
	int64_t last_ns;	/* of its last event */
	struct task_id parent;	/* of its process */
	int32_t kernel_pid, kernel_tid;
	uint32_t missed_switches; /* switches that are missing, with no loss to explain it */
	bool is_bystander;
	bool is_duplicate; /* it proved to be the same thread as another, which replaces it */
	bool has_state;	   /* the scheduler's events tell of it */
};

/** A stack and its innermost frame. All are emitted last, since one can be defined after its use.
 */
struct stack_node {
	const struct stack *stack, *caller;
	const char *function, *file, *binary; /* they last */
	uint32_t depth, line;
	bool is_inlined;
};

struct model_options {
	const span_rule_vector *rules; /* added to those stored with a trace; may be NULL */
	/* Called once for each distinct reason why facts of these kinds are incomplete. */
	void (*warn)(void *context, fact_set kinds, const char *message);
	void *context;
};

struct model;

NEVER_NULL struct model *model_new(const struct model_options *options);
void model_free(struct model *model);
DEFINE_AUTO(model_free, struct model *)

/** Add an observer. Call it before the reader is opened. */
void model_observe(struct model *model, const struct model_observer *observer);

/** Load and apply span rules even with no observer of spans. */
void model_pair_spans(struct model *model);

enum ctf_want model_meet_class(struct model *model, const struct ctf_event_class *class);
void model_notice(struct model *model, const struct ctf_notice *notice);

/**
 * Fails if a rule in the options matches none of the events that the traces declare, or several.
 * For a stored rule, that is only a warning.
 */
struct error *model_check_rules(struct model *model, const struct ctf_reader *reader);

/**
 * Learn when recording was paused or changed. Call it before the first event, and again whenever a
 * live recording may have added to its coverage.
 */
void model_read_coverage(struct model *model, const struct ctf_reader *reader);

/** Pair the classes whose partners a live trace has declared since they were met. */
void model_pair_new_classes(struct model *model);

/** The options' rules, and the stored ones that those do not replace. Spans must be paired. */
const span_rule_vector *model_rules(struct model *model, const struct ctf_trace *trace);

void model_take(struct model *model, const struct ctf_event *event);

/** Whether a class's events begin or end calls or spans. The class must have been met. */
bool model_pairs(const struct model *model, const struct ctf_event_class *class);

/** Whether a class's events are a profiler's samples. */
bool model_samples(const struct model *model, const struct ctf_event_class *class);

/** Whether a class's events already appear as calls, spans or states, or are a state dump. */
bool model_accounts_for(const struct model *model, const struct ctf_event_class *class);

/** Whether a class's events are marked as an interrupt's doing, not the running thread's. */
bool is_class_of_interrupts(const struct ctf_event_class *class);

/** Give one observer what model_finish() would, but for heap blocks, and leave all as it is.
 * Returns the kinds that have had a fact, those included. */
fact_set model_emit_open(const struct model *model, const struct model_observer *observer);

/** Emit all that is still open, after the last event. */
void model_finish(struct model *model);

/** The same in steps, since there may be millions of facts. Returns false after the last. */
bool model_finish_some(struct model *model);

/** What the model has done so far. */
struct model_totals {
	uint64_t events;
	fact_set kinds;		/* of the observed kinds, those that have had a fact */
	bool has_watched_locks; /* the locks instrument has been seen in a program */
};

/** It is kept up to date, and lives as long as the model. */
const struct model_totals *model_totals(const struct model *model);

/** Add the paths of the files, present or not, on which the functions' names depend. */
void model_list_binaries(const struct model *model, struct arena *arena, string_vector *paths);

/* Where the latest event happened. After a context switch, the thread is the one that now runs. */
const struct thread *model_thread(const struct model *model);
enum thread_mode model_mode(const struct model *model);
int32_t model_cpu(const struct model *model); /* or NO_ID */
uint32_t model_ties(const struct model *model);

/** Iterate over the live threads. Start with *position at 0. Returns NULL after the last. */
const struct thread *model_next_thread(const struct model *model, size_t *position);

/** Where an address is. Any string may be NULL; all live as long as the model. */
struct code_place {
	const char *binary; /* its path */
	const struct binary_identity *identity;
	uint64_t binary_offset;
	struct symbol symbol;
};

/** A pack has this event for each thread that is in a call on a file when the pack begins. */
#define CALL_FILE_EVENT "tracelight_statedump:call_file"

/** A pack has this event for each address in its events, so that it needs no binaries. */
#define SYMBOL_EVENT "tracelight_statedump:symbol"

const struct binary_identity *image_identity(const struct image *image);

struct code_place model_resolve(struct model *model, const struct process *process,
				uint64_t address, bool is_return_address);

/** See stack_table_get(). */
const struct stack *model_stack(struct model *model, uint64_t id);

/** Returns a name such as "NET_RX", or NULL. */
const char *softirq_name(int64_t vector);

/** Returns 0 if time stepped back. */
static inline uint64_t elapsed_ns(int64_t begin_ns, int64_t end_ns)
{
	return end_ns > begin_ns ? (uint64_t)end_ns - (uint64_t)begin_ns : 0;
}

static inline bool is_error_result(int64_t result)
{
	return result < 0 && result >= -4095;
}

static inline bool call_failed(const struct span *call)
{
	return is_error_result(call->result);
}

/** The field with the function's address, if the class is a function's entry or exit. */
const struct ctf_field *function_field_of(const struct ctf_event_class *class);

/** "ENOENT" for -2. NULL if the result is no known error. */
const char *call_error_name(int64_t result);
