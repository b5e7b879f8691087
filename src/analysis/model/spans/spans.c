/*
 * Pairs the beginnings and ends of spans and functions. Each open span is in two lists. Its "chain"
 * is where its end looks for it: its thread's stack, or the spans with its key. The other list has
 * all open spans by age, so that the oldest can be dropped if ends that never come would fill the
 * memory.
 */
#include "analysis/model/state.h"
#include "base/hash.h"

#include <inttypes.h>
#include <string.h>

#define MAX_OPEN_SPAN_MIB 128
/* How far down its chain an end looks. Proper nesting always finds its beginning at the top. */
#define MAX_SEARCH_DEPTH 1024
#define MAX_SPARE_SPANS 1024
#define MAX_SPARE_BYTES 1024
#define ALLOCATION_OVERHEAD ((size_t)16)

struct open_span {
	struct open_span *outer, *inner; /* in its chain */
	struct open_span *older, *newer;
	enum span_pairing chain;
	uint32_t depth, recursion;
	uint64_t kinds_around;	  /* a Bloom filter of the kinds in its chain, with its own */
	struct paired_kind *kind; /* NULL for a function if spans are not observed */
	uint64_t key;		  /* or the function's address */
	const struct ctf_field *key_field;
	struct thread *thread;
	const struct binding *binding; /* NULL for a function inherited through fork */
	int64_t begin_ns;
	/* How long it was the innermost of its chain, before it last became so. */
	uint64_t self_ns;
	int64_t innermost_since_ns;
	uint32_t begin_ties;
	struct kept_event begin;
};

/* A span is two small blocks, so what the allocator adds to each is a large part of its cost. */
static size_t bytes_of(const struct open_span *open)
{
	return sizeof(*open) + open->begin.capacity + 2 * ALLOCATION_OVERHEAD;
}

struct paired_kind *paired_kind_named(struct model *model, const char *name)
{
	struct paired_kind *kind = map_get(&model->paired_kinds, name, strlen(name));
	if (!kind) {
		kind = ARENA_NEW(model->arena, struct paired_kind);
		kind->public.name = arena_strdup(model->arena, name);
		kind->public.index = model->kind_count++;
		map_put(&model->paired_kinds, name, strlen(name), kind);
	}
	return kind;
}

/* A function is named on entry, since exec or dlclose may replace its code before its exit. */
static struct paired_kind *function_kind(struct model *model, uint64_t address)
{
	if (!model->pairs_spans)
		return NULL;
	struct code_place place = model_resolve(model, model->thread->process, address, false);
	if (place.symbol.function)
		return paired_kind_named(model, place.symbol.function);
	char name[128];
	if (place.binary)
		snprintf(name, sizeof(name), "%.100s+0x%" PRIx64, basename(place.binary),
			 place.binary_offset);
	else
		snprintf(name, sizeof(name), "0x%" PRIx64, address);
	return paired_kind_named(model, name);
}

static struct open_span *chain_top(const struct open_span *span)
{
	if (span->chain == PAIRED_BY_KEY)
		return id_map_get(&span->kind->open_by_key, span->key);
	return span->chain == PAIRED_BY_NESTING ? span->thread->spans : span->thread->functions;
}

static void set_chain_top(const struct open_span *span, struct open_span *top)
{
	// NOLINTBEGIN(clang-analyzer-core.NullDereference): An open span holds its thread.
	if (span->chain == PAIRED_BY_KEY)
		id_map_put(&span->kind->open_by_key, span->key, top);
	else if (span->chain == PAIRED_BY_NESTING)
		span->thread->spans = top;
	else
		span->thread->functions = top;
	// NOLINTEND(clang-analyzer-core.NullDereference)
}

/* An event without thread ids also depends on the kernel's record of who was running. */
static bool may_be_lost(const struct binding *binding, int64_t since_ns)
{
	const struct model_input *input = binding->input;
	return is_lost_since(input->host, input->domain, since_ns) ||
	       (!binding->has_thread_ids && is_lost_since(input->host, IN_KERNEL, since_ns));
}

static COLD void use_kind(struct model *model, struct paired_kind *kind)
{
	if (!kind->is_used)
		vector_push(&model->used_kinds, kind);
	kind->is_used = true;
}

/* The model keeps only the payload of a beginning, so an id in a context has no text. */
static enum id_style id_style_of(const struct open_span *open)
{
	const struct ctf_field *field = open->key_field;
	if (!field)
		return ID_ORDINAL;
	if (field->kind == CTF_TEXT && field == ctf_payload_field(open->begin.class, field->name))
		return ID_TEXT;
	return field->is_signed ? ID_SIGNED : ID_UNSIGNED;
}

static void emit_lone_end(struct model *model, struct paired_kind *kind,
			  const struct thread *thread)
{
	const struct span span = { .kind = &kind->public,
				   .outcome = SPAN_NO_BEGIN,
				   .thread = thread,
				   .begin_ns = model->now_ns,
				   .end_ns = model->now_ns,
				   .begin_ties = NO_EVENT,
				   .end_ties = model->ties };
	use_kind(model, kind);
	EMIT(model, SPAN, &span);
}

static uint64_t self_until_now(const struct model *model, const struct open_span *open)
{
	return open->self_ns +
	       (open->inner ? 0 : elapsed_ns(open->innermost_since_ns, model->now_ns));
}

static ALWAYS_INLINE struct span span_of(const struct model *model, const struct open_span *open,
					 enum span_outcome outcome)
{
	bool has_end = outcome == SPAN_COMPLETE || outcome == SPAN_ACROSS_LOSS;
	bool has_self = outcome == SPAN_COMPLETE && open->chain != PAIRED_BY_KEY;
	return (struct span){
		.kind = &open->kind->public,
		.outcome = outcome,
		.overlaps_loss =
			outcome != SPAN_COMPLETE &&
			(outcome == SPAN_ACROSS_LOSS || may_be_lost(open->binding, open->begin_ns)),
		.thread = open->thread,
		.begin_ns = open->begin_ns,
		.end_ns = model->now_ns,
		.begin_ties = open->begin_ties,
		.end_ties = has_end ? model->ties : NO_EVENT,
		.begin = open->begin.class ? &open->begin : NULL,
		.pairing = open->chain,
		.depth = open->depth,
		.recursion = open->recursion,
		.is_outermost = !open->outer,
		.has_self = has_self,
		.self_ns = has_self ? self_until_now(model, open) : 0,
		.id_style = id_style_of(open),
		.id = open->key_field ? open->key : open->kind->ended + 1,
		.id_field = open->key_field ? open->key_field->name : NULL,
		.end_thread =
			has_end && open->kind->public.is_from_rule ? model->thread->serial : 0,
	};
}

static ALWAYS_INLINE void emit_span(struct model *model, struct paired_kind *kind,
				    const struct span *span)
{
	kind->ended++;
	if (model_emits(model, FACT_SPAN_TOTAL))
		span_tally_add(&kind->tally, span);
	EMIT(model, SPAN, span);
}

void span_emit_whole(struct model *model, struct paired_kind *kind, struct span *span)
{
	if (span->outcome == SPAN_NO_BEGIN) {
		use_kind(model, kind);
		EMIT(model, SPAN, span);
		return;
	}
	if (!kind->has_begun)
		use_kind(model, kind);
	kind->has_begun = true;
	span->id = kind->ended + 1;
	emit_span(model, kind, span);
}

/* They are numbered as spans_abandon_all() would, and then the numbers are taken back. */
void spans_emit_open(struct model *model)
{
	for (const struct open_span *open = model->oldest_span; open; open = open->newer)
		if (open->binding)
			open->kind->ended++;
	for (const struct open_span *open = model->oldest_span; open; open = open->newer) {
		if (!open->binding)
			continue;
		open->kind->ended--;
		const struct span span = span_of(model, open, SPAN_UNFINISHED);
		EMIT(model, SPAN, &span);
	}
}

static void span_free(struct open_span *open)
{
	kept_event_fini(&open->begin);
	free(open);
}

/* Keep a span and its kept event for reuse, which saves two mallocs and two frees for each. */
static void span_recycle(struct model *model, struct open_span *open)
{
	if (model->spare_span_count == MAX_SPARE_SPANS || open->begin.capacity > MAX_SPARE_BYTES) {
		span_free(open);
		return;
	}
	open->outer = model->spare_spans;
	model->spare_spans = open;
	model->spare_span_count++;
}

static struct open_span *span_new(struct model *model)
{
	struct open_span *open = model->spare_spans;
	if (unlikely(!open))
		return NEW(struct open_span);
	model->spare_spans = open->outer;
	model->spare_span_count--;
	return open;
}

static void close_span(struct model *model, struct open_span *open, enum span_outcome outcome)
{
	if (model->pairs_spans && open->binding) {
		const struct span span = span_of(model, open, outcome);
		emit_span(model, open->kind, &span);
	} else if (model->pairs_spans && outcome == SPAN_NO_BEGIN) {
		emit_lone_end(model, open->kind, open->thread);
	}
	if (open->inner)
		open->inner->outer = open->outer;
	else
		set_chain_top(open, open->outer);
	if (open->outer) {
		open->outer->inner = open->inner;
		open->outer->innermost_since_ns = model->now_ns;
	}
	*(open->older ? &open->older->newer : &model->oldest_span) = open->newer;
	*(open->newer ? &open->newer->older : &model->newest_span) = open->older;

	model->open_span_bytes -= bytes_of(open);
	thread_set_ref(&open->thread, NULL);
	span_recycle(model, open);
}

/* What tells one kind of beginning from another. */
struct opening {
	enum span_pairing chain;
	struct paired_kind *kind;
	uint64_t key;
	const struct ctf_field *key_field;
	const struct binding *binding;
};

/* Few spans are inside one of their own kind, and `kinds_around` saves the rest a search. */
static void measure_recursion(struct open_span *open)
{
	uint64_t bit = 1ULL << open->kind->public.index % 64;
	uint64_t around = open->outer ? open->outer->kinds_around : 0;
	open->kinds_around = around | bit;
	const struct open_span *outer = around & bit ? open->outer : NULL;
	for (int depth = 0; outer && outer->kind != open->kind; depth++)
		outer = depth < MAX_SEARCH_DEPTH ? outer->outer : NULL;
	open->recursion = outer ? outer->recursion + 1 : 0;
}

static ALWAYS_INLINE void open_span(struct model *model, struct thread *thread, struct opening how)
{
	struct open_span *open = span_new(model);
	open->chain = how.chain;
	open->kind = how.kind;
	open->key = how.key;
	open->key_field = how.key_field;
	open->binding = how.binding;
	open->begin_ns = open->innermost_since_ns = model->now_ns;
	open->self_ns = 0;
	open->begin_ties = model->ties;
	open->inner = open->newer = NULL;
	open->depth = open->recursion = 0;
	open->begin.class = NULL;
	thread_set_ref(&open->thread, thread);
	if (open->chain != PAIRED_AS_FUNCTION)
		kept_event_set(&open->begin, model->event->class, model->event->values);

	if (open->kind && open->binding && unlikely(!open->kind->has_begun)) {
		use_kind(model, open->kind);
		open->kind->has_begun = true;
		open->kind->id_field = how.key_field ? how.key_field->name : NULL;
	}
	if (how.key_field)
		open->kind->has_text_ids |= how.key_field->kind == CTF_TEXT;

	open->outer = chain_top(open);
	if (open->outer) {
		open->outer->self_ns = self_until_now(model, open->outer);
		open->outer->inner = open;
		open->depth = open->chain == PAIRED_BY_KEY ? 0 : open->outer->depth + 1;
	}
	if (open->kind && open->chain != PAIRED_BY_KEY)
		measure_recursion(open);
	set_chain_top(open, open);
	open->older = model->newest_span;
	*(open->older ? &open->older->newer : &model->oldest_span) = open;
	model->newest_span = open;
	model->open_span_bytes += bytes_of(open);
}

static void keep_within_limit(struct model *model)
{
	while (unlikely(model->open_span_bytes > (size_t)MAX_OPEN_SPAN_MIB << 20)) {
		if (!model->has_dropped_spans)
			model_warn(model, SPAN_FACTS,
				   "open spans fill %d MiB, so the oldest count as unfinished",
				   MAX_OPEN_SPAN_MIB);
		model->has_dropped_spans = true;
		close_span(model, model->oldest_span, SPAN_UNFINISHED);
	}
}

static void end_span(struct model *model, struct open_span *open)
{
	if (!open->binding)
		close_span(model, open, SPAN_NO_BEGIN);
	else if (may_be_lost(open->binding, open->begin_ns) ||
		 may_be_lost(model->binding, open->begin_ns))
		close_span(model, open, SPAN_ACROSS_LOSS);
	else
		close_span(model, open, SPAN_COMPLETE);
}

static void check_thread_is_known(struct model *model)
{
	if (likely(model->binding->has_thread_ids || model->host->has_switches) ||
	    !model->pairs_spans || model->has_warned_of_no_threads)
		return;
	model->has_warned_of_no_threads = true;
	model_warn(model, SPAN_FACTS,
		   "the trace has no vtid context, so the spans of different threads may be "
		   "mixed up");
}

static void take_nested_edge(struct model *model, const struct span_edge *edge)
{
	check_thread_is_known(model);
	if (!edge->is_end) {
		open_span(model, model->thread,
			  (struct opening){ .chain = PAIRED_BY_NESTING,
					    .kind = edge->kind,
					    .binding = model->binding });
		return;
	}
	struct open_span *open = model->thread->spans;
	for (int depth = 0; open && open->kind != edge->kind; depth++)
		open = depth < MAX_SEARCH_DEPTH ? open->outer : NULL;
	if (open)
		end_span(model, open);
	else
		emit_lone_end(model, edge->kind, model->thread);
}

uint64_t span_key_of_text(const void *text, size_t length)
{
	return hash_bytes(text, length);
}

static uint64_t key_of(const struct ctf_event *event, const struct ctf_field *field)
{
	const struct ctf_value *value = ctf_event_value(event, field);
	return field->kind <= CTF_FLOAT ? value->u : span_key_of_text(value->bytes, value->length);
}

static void take_mention(struct model *model, const struct span_edge *edge)
{
	const struct mention mention = { model->thread, model->now_ns, edge->key->name,
					 key_of(model->event, edge->key), edge->is_local };
	EMIT(model, MENTION, &mention);
}

/* Each process has its own span ids, but the kernel's ids belong to the whole machine. */
static bool shares_ids(const struct model *model, const struct span_edge *edge,
		       const struct thread *other)
{
	const struct thread *thread = model->thread;
	if (model->binding->domain == IN_KERNEL && !edge->is_local)
		return other->host == thread->host;
	return other->process == thread->process || task_id_shown(thread->process->id) == NO_ID;
}

/*
 * An end looks first among the spans that share its ids. A user's rule may also cross to another
 * process, as from a client to its server, unless its key has no meaning there.
 */
static void take_keyed_edge(struct model *model, const struct span_edge *edge)
{
	uint64_t key = key_of(model->event, edge->key);
	struct open_span *own = id_map_get(&edge->kind->open_by_key, key), *oldest = NULL;
	for (int depth = 0; own && !shares_ids(model, edge, own->thread); depth++) {
		oldest = own;
		own = depth < MAX_SEARCH_DEPTH ? own->outer : NULL;
	}

	if (!edge->is_end) {
		// After a loss, the likelier cause is an end that went missing.
		if (own)
			close_span(model, own,
				   may_be_lost(model->binding, own->begin_ns) ? SPAN_UNFINISHED
									      : SPAN_ID_REUSED);
		open_span(model, model->thread,
			  (struct opening){ .chain = PAIRED_BY_KEY,
					    .kind = edge->kind,
					    .key = key,
					    .key_field = edge->key,
					    .binding = model->binding });
	} else if (own || (oldest && edge->kind->public.is_from_rule && !edge->is_local)) {
		end_span(model, own ?: oldest);
	} else {
		emit_lone_end(model, edge->kind, model->thread);
	}
}

void spans_take_edges(struct model *model)
{
	vector_foreach(edge, &model->binding->edges)
		(!edge->kind ? take_mention
		 : edge->key ? take_keyed_edge
			     : take_nested_edge)(model, edge);
	keep_within_limit(model);
}

static void abandon_functions(struct model *model, struct thread *thread)
{
	while (thread->functions)
		close_span(model, thread->functions, SPAN_UNFINISHED);
}

void spans_abandon_nested(struct model *model, struct thread *thread)
{
	while (thread->spans)
		close_span(model, thread->spans, SPAN_UNFINISHED);
	abandon_functions(model, thread);
}

/* An exec ends a program's own spans. The kernel's, and those of a rule, can last past it. */
void spans_abandon_at_exec(struct model *model, struct thread *thread)
{
	for (struct open_span *open = thread->spans, *outer; open; open = outer) {
		outer = open->outer;
		if (open->binding->domain == IN_USER_SPACE && !open->kind->public.is_from_rule)
			close_span(model, open, SPAN_UNFINISHED);
	}
	abandon_functions(model, thread);
}

void spans_abandon_all(struct model *model)
{
	while (model->newest_span)
		close_span(model, model->newest_span, SPAN_UNFINISHED);
	while (model->spare_spans)
		span_free(span_new(model));
}

uint64_t thread_function(const struct thread *thread)
{
	return thread->functions ? thread->functions->key : 0;
}

void on_function_entry(struct model *model)
{
	uint64_t address = number_of(model, FIELD_FUNCTION, 0);
	check_thread_is_known(model);
	open_span(model, model->thread,
		  (struct opening){ .chain = PAIRED_AS_FUNCTION,
				    .kind = function_kind(model, address),
				    .key = address,
				    .binding = model->binding });
	keep_within_limit(model);
}

static void leave_function(struct model *model, int search_depth)
{
	struct thread *thread = model->thread;
	uint64_t address = number_of(model, FIELD_FUNCTION, (int64_t)thread_function(thread));
	struct open_span *open = thread->functions;
	for (int depth = 0; open && open->key != address; depth++)
		open = depth < search_depth ? open->outer : NULL;
	if (!open) {
		struct paired_kind *kind = function_kind(model, address);
		if (kind)
			emit_lone_end(model, kind, thread);
		return;
	}
	while (thread->functions != open)
		close_span(model, thread->functions, SPAN_UNFINISHED);
	end_span(model, open);
}

/* longjmp leaves functions without an event. */
void on_function_exit(struct model *model)
{
	leave_function(model, MAX_SEARCH_DEPTH);
}

/* As in LTTV, an exit from anything but the innermost function changes nothing. */
void on_exact_function_exit(struct model *model)
{
	leave_function(model, 0);
}

void functions_inherit(struct model *model, struct thread *child, const struct thread *parent)
{
	const struct open_span *frame = parent->functions;
	for (int depth = 0; frame && frame->outer && depth < MAX_SEARCH_DEPTH; depth++)
		frame = frame->outer;
	for (; frame; frame = frame->inner)
		open_span(model, child,
			  (struct opening){ .chain = PAIRED_AS_FUNCTION,
					    .kind = frame->kind,
					    .key = frame->key });
	keep_within_limit(model);
}
