#include "analysis/timeline/event_search.h"

#include "analysis/model/model.h"
#include "base/hash.h"
#include "base/os/clock.h"
#include "ctf/metadata/handle.h"
#include "symbols/frame.h"
#include "trace/open.h"

#include <string.h>

#define EVENTS_PER_CLOCK_CHECK 1024
/* Going backward, a window with more events than this is given up for a narrower one. */
#define WINDOW_EVENT_LIMIT (1 << 17)
#define TOO_CROWDED SIZE_MAX

struct known_class {
	bool is_admitted, defines_stacks;
	const struct ctf_field *cpu, *vpid, *vtid, *pid, *tid, *procname; /* NULL if absent */
	uint64_t host_hash;
	struct definition definition;
};

struct known_thread {
	struct event_owner owner;
	int64_t until_ns;
	/* The thread that had each of its ids before it, on its host. */
	const struct known_thread *earlier_with_tid, *earlier_with_kernel_tid;
};

struct known_cpu {
	const struct lane *lane;
	/* The latest turn that was looked up in the lane, and whose it is. */
	struct event_position from, to;
	const struct event_owner *owner;
};

struct event_searcher {
	struct timeline *timeline;
	struct selection *selection;
	struct ctf_reader *reader;
	int64_t origin_ns, mean_gap_ns;
	VECTOR(struct known_class) classes;
	struct definitions definitions;
	struct found_event found;

	/* Copied from the timeline when first needed. */
	struct arena *arena;
	struct known_thread *threads; /* in the timeline's order */
	size_t thread_count;
	struct id_map by_tid, by_kernel_tid, cpus; /* by key_on_host() */
};

static enum ctf_want meet_class(void *context, const struct ctf_event_class *class)
{
	struct event_searcher *searcher = context;
	const char *name = ctf_event_class_name(class);
	bool is_admitted = !searcher->selection || selection_meet_class(searcher->selection, class);
	vector_reserve(&searcher->classes, class->index + 1);
	searcher->classes.items[class->index] = (struct known_class){
		.is_admitted = is_admitted,
		.defines_stacks = strcmp(name, FRAME_EVENT) == 0 || strcmp(name, STACK_EVENT) == 0,
		.cpu = ctf_context_of_kind(class, "cpu_id", CTF_INTEGER),
		.vpid = ctf_context_of_kind(class, "vpid", CTF_INTEGER),
		.vtid = ctf_context_of_kind(class, "vtid", CTF_INTEGER),
		.pid = ctf_context_of_kind(class, "pid", CTF_INTEGER),
		.tid = ctf_context_of_kind(class, "tid", CTF_INTEGER),
		.procname = ctf_context_of_kind(class, "procname", CTF_TEXT),
		.host_hash = hash_add_text(0, host_key(class->trace->metadata)),
		.definition = definitions_find(&searcher->definitions, class),
	};
	// Classes that are not selected are still read for their times: positions count them, and
	// the time limit is checked between events.
	return is_admitted ? CTF_WANT_FIELDS : CTF_WANT_TIME;
}

static void note_times(struct event_searcher *searcher)
{
	const struct timeline_totals *totals = &searcher->timeline->totals;
	HOLD_TIMELINE(searcher->timeline);
	searcher->origin_ns = totals->origin_ns;
	searcher->mean_gap_ns =
		totals->events ? totals->read_to_ns / (int64_t)totals->events + 1 : 0;
}

struct error *searcher_open(struct timeline *timeline, struct selection *selection,
			    struct event_searcher **out)
{
	AUTO(searcher_close) struct event_searcher *searcher = NEW(struct event_searcher);
	searcher->timeline = timeline;
	searcher->selection = selection;
	note_times(searcher);
	// Before the first event there is no time 0, and there may be no folder.
	if (searcher->mean_gap_ns)
		TRY(trace_open(&(struct ctf_reader_options){ .paths = &timeline->path,
							     .path_count = 1,
							     .meet_class = meet_class,
							     .context = searcher },
			       &searcher->reader));
	*out = TAKE(searcher);
	return NULL;
}

void searcher_close(struct event_searcher *searcher)
{
	auto_ctf_reader_close(&searcher->reader);
	auto_arena_free(&searcher->arena);
	definitions_fini(&searcher->definitions);
	vector_fini(&searcher->classes);
	id_map_fini(&searcher->by_tid);
	id_map_fini(&searcher->by_kernel_tid);
	id_map_fini(&searcher->cpus);
	free(searcher);
}

static uint64_t key_on_host(uint64_t host_hash, int64_t id)
{
	return host_hash + id;
}

/* Returns the thread that had the id before. */
static const struct known_thread *give_id(struct id_map *map, uint64_t host_hash, int32_t id,
					  struct known_thread *thread)
{
	const struct known_thread *earlier = id_map_get(map, key_on_host(host_hash, id));
	if (id > 0)
		id_map_put(map, key_on_host(host_hash, id), thread);
	return earlier;
}

static void copy_threads(struct event_searcher *searcher)
{
	struct timeline *timeline = searcher->timeline;
	AUTO_FINI(id_map) threads_of_hosts = { 0 };
	HOLD_TIMELINE(timeline);
	searcher->arena = arena_new();
	searcher->threads =
		ARENA_ARRAY(searcher->arena, struct known_thread, timeline->threads.count);
	vector_foreach(thread, &timeline->threads) {
		struct known_thread *known = &searcher->threads[searcher->thread_count++];
		const char *name = dict_text(&timeline->dict, thread->name);
		known->owner = (struct event_owner){
			NO_ID, thread->pid, thread->tid, { .text = name, .length = strlen(name) }
		};
		known->until_ns = thread->until_ns;
		known->earlier_with_tid =
			give_id(&searcher->by_tid, thread->host_hash, thread->tid, known);
		known->earlier_with_kernel_tid = give_id(
			&searcher->by_kernel_tid, thread->host_hash, thread->kernel_tid, known);
		id_map_put(&threads_of_hosts, thread->host, thread);
	}
	vector_foreach(lane, &timeline->lanes) {
		const struct lane_description *info = &(*lane)->info;
		const struct timeline_thread *thread = id_map_get(&threads_of_hosts, info->host);
		if (info->kind != LANE_CPU || !thread)
			continue;
		struct known_cpu *cpu = ARENA_NEW(searcher->arena, struct known_cpu);
		cpu->lane = *lane;
		id_map_put(&searcher->cpus, key_on_host(thread->host_hash, info->order), cpu);
	}
}

/* Of the threads that have had an id, the first that was not gone by then. NULL if there is none.
 */
static const struct event_owner *owner_of_id(const struct event_searcher *searcher,
					     const struct known_class *class, bool is_kernel_id,
					     int32_t id, int64_t at_ns)
{
	const struct known_thread *thread =
		id_map_get(is_kernel_id ? &searcher->by_kernel_tid : &searcher->by_tid,
			   key_on_host(class->host_hash, id));
	while (thread) {
		const struct known_thread *earlier =
			is_kernel_id ? thread->earlier_with_kernel_tid : thread->earlier_with_tid;
		if (!earlier || earlier->until_ns <= at_ns)
			return &thread->owner;
		thread = earlier;
	}
	return NULL;
}

static bool is_in_turn(const struct known_cpu *cpu, struct event_position position)
{
	return compare_positions(cpu->from, position) <= 0 &&
	       compare_positions(position, cpu->to) < 0;
}

/* A turn lasts from one switch up to the next. With no switch at an end, it has that instant. */
static bool try_turn(struct event_searcher *searcher, struct known_cpu *cpu,
		     const struct item *turn, struct event_position position)
{
	uint32_t thread = dict_label(&searcher->timeline->dict, turn->label)->thread;
	cpu->from = turn->first.ties == NO_EVENT ? (struct event_position){ turn->begin_ns, 0 }
						 : item_event_position(turn->begin_ns, turn->first);
	cpu->to = turn->last.ties == NO_EVENT ? (struct event_position){ turn->end_ns + 1, 0 }
					      : item_event_position(turn->end_ns, turn->last);
	cpu->owner = thread && thread <= searcher->thread_count
			     ? &searcher->threads[thread - 1].owner
			     : NULL;
	return is_in_turn(cpu, position);
}

/* NULL if it is not known. */
static const struct event_owner *owner_of_cpu(struct event_searcher *searcher,
					      const struct known_class *class, int32_t number,
					      struct event_position position)
{
	struct known_cpu *cpu = id_map_get(&searcher->cpus, key_on_host(class->host_hash, number));
	if (!cpu || is_in_turn(cpu, position))
		return cpu ? cpu->owner : NULL;
	struct timeline *timeline = searcher->timeline;
	HOLD_TIMELINE(timeline);
	const struct row *row = cpu->lane->rows.items;
	AUTO_FINI(track_walk)
	walk = { &row->track, &timeline->store, position.at_ns, .to_ns = position.at_ns + 1 };
	for (const struct item *turn; (turn = track_walk_next(&walk));)
		if (try_turn(searcher, cpu, turn, position))
			return cpu->owner;
	const struct item *open = row_open_item(timeline, row);
	return open && try_turn(searcher, cpu, open, position) ? cpu->owner : NULL;
}

static int32_t id_in(const struct ctf_event *event, const struct ctf_field *field, int32_t least)
{
	int64_t id = field ? ctf_event_value(event, field)->i : NO_ID;
	return id >= least && id <= INT32_MAX ? (int32_t)id : NO_ID;
}

struct event_owner searcher_owner(struct event_searcher *searcher, const struct found_event *found)
{
	const struct ctf_event *event = found->event;
	const struct known_class *class = &searcher->classes.items[event->class->index];
	struct event_owner owner = { id_in(event, class->cpu, 0), id_in(event, class->vpid, 1),
				     id_in(event, class->vtid, 1), .name.text = "" };
	if (class->procname)
		owner.name = *ctf_event_value(event, class->procname);
	if (owner.pid != NO_ID && owner.tid != NO_ID && owner.name.length)
		return owner;

	if (!searcher->arena)
		copy_threads(searcher);
	int32_t kernel_tid = id_in(event, class->tid, 1);
	const struct event_owner *known =
		class->tid ? owner_of_id(searcher, class, true, kernel_tid, found->position.at_ns)
		: class->vtid
			? owner_of_id(searcher, class, false, owner.tid, found->position.at_ns)
			: owner_of_cpu(searcher, class, owner.cpu, found->position);
	struct event_owner otherwise = { NO_ID, id_in(event, class->pid, 1), kernel_tid,
					 owner.name };
	known = known ?: &otherwise;
	return (struct event_owner){ owner.cpu, owner.pid != NO_ID ? owner.pid : known->pid,
				     owner.tid != NO_ID ? owner.tid : known->tid,
				     owner.name.length ? owner.name : known->name };
}

static int64_t trace_time(const struct event_searcher *searcher, int64_t at_ns)
{
	int64_t time_ns;
	return __builtin_add_overflow(searcher->origin_ns, at_ns, &time_ns) ? INT64_MAX : time_ns;
}

static void seek(struct event_searcher *searcher, struct event_position from,
		 struct event_position to)
{
	ctf_reader_seek(searcher->reader, trace_time(searcher, from.at_ns),
			trace_time(searcher, to.at_ns));
	searcher->found.position = (struct event_position){ .at_ns = -1 };
}

/* Call it after seek(), with the same range. Returns NULL at the end of the range. */
static const struct found_event *next_event(struct event_searcher *searcher,
					    struct event_position from, struct event_position to)
{
	struct found_event *found = &searcher->found;
	do {
		if (!(found->event = ctf_reader_next(searcher->reader)))
			return NULL;
		// Where time steps back, positions still go forward.
		int64_t at_ns = timeline_offset(searcher->origin_ns, found->event->time_ns);
		found->position = at_ns > found->position.at_ns
					  ? (struct event_position){ at_ns, 0 }
					  : (struct event_position){ found->position.at_ns,
								     found->position.ties + 1 };
	} while (compare_positions(found->position, from) < 0);
	return compare_positions(found->position, to) < 0 ? found : NULL;
}

static bool is_wanted(struct event_searcher *searcher, const struct event_search *search)
{
	const struct ctf_event *event = searcher->found.event;
	const struct known_class *class = &searcher->classes.items[event->class->index];
	if (!class->is_admitted || (class->defines_stacks && !search->wants_stack_definitions) ||
	    (searcher->selection && !selection_matches(searcher->selection, event)))
		return false;
	searcher->found.definition = class->definition;
	return !search->accepts || search->accepts(search->context, &searcher->found);
}

static void search_forward(struct event_searcher *searcher, struct event_search *search,
			   uint64_t deadline_ns)
{
	size_t taken = 0, seen = 0;
	seek(searcher, search->from, search->to);
	for (const struct found_event *found;
	     (found = next_event(searcher, search->from, search->to));) {
		if (taken == search->limit ||
		    (++seen % EVENTS_PER_CLOCK_CHECK == 0 && monotonic_ns() > deadline_ns)) {
			search->from = found->position;
			return;
		}
		if (is_wanted(searcher, search)) {
			search->take(search->context, found);
			taken++;
		}
	}
	search->from = search->to;
}

/* Move window->from to the earliest of its last `limit` matches. Gives how many events it read. */
static size_t narrow_to_last(struct event_searcher *searcher, struct event_search *window,
			     size_t *count)
{
	AUTO_FREE struct event_position *latest = xcalloc(window->limit, sizeof(*latest));
	size_t matches = 0, seen = 0;
	seek(searcher, window->from, window->to);
	for (const struct found_event *found;
	     (found = next_event(searcher, window->from, window->to));) {
		if (++seen > WINDOW_EVENT_LIMIT && window->to.at_ns - window->from.at_ns > 1)
			return TOO_CROWDED;
		if (is_wanted(searcher, window))
			latest[matches++ % window->limit] = found->position;
	}
	*count = MIN(matches, window->limit);
	if (matches >= window->limit)
		window->from = latest[matches % window->limit];
	return seen;
}

/* The reader only goes forward, so this takes ever wider windows, each before the last. */
static void search_backward(struct event_searcher *searcher, struct event_search *search,
			    uint64_t deadline_ns)
{
	size_t left = search->limit, count = 0;
	double width_ns = 2.0 * (double)searcher->mean_gap_ns * (double)left;
	bool has_moved = false;
	while (left && compare_positions(search->from, search->to) < 0 &&
	       (!has_moved || monotonic_ns() < deadline_ns)) {
		struct event_search window = *search;
		window.limit = left;
		if (width_ns < (double)(search->to.at_ns - search->from.at_ns))
			window.from =
				(struct event_position){ search->to.at_ns - (int64_t)width_ns, 0 };
		size_t seen = narrow_to_last(searcher, &window, &count);
		if (seen == TOO_CROWDED) {
			width_ns = MAX((double)(window.to.at_ns - window.from.at_ns) / 16, 1);
			continue;
		}
		search->to = window.from;
		if (count)
			search_forward(searcher, &window, UINT64_MAX);
		left -= count;
		width_ns *= seen < WINDOW_EVENT_LIMIT / 4 ? 2 : 1;
		has_moved = true;
	}
}

void searcher_run(struct event_searcher *searcher, struct event_search *search)
{
	uint64_t deadline_ns =
		search->time_limit_ns ? monotonic_ns() + search->time_limit_ns : UINT64_MAX;
	if (searcher->reader && compare_positions(search->from, search->to) < 0)
		(search->is_backward ? search_backward : search_forward)(searcher, search,
									 deadline_ns);
	search->is_exhausted =
		!searcher->reader || compare_positions(search->from, search->to) >= 0;
}
