/*
 * The builder turns a trace into a timeline's lanes. It observes the model for calls, spans and
 * thread states, draws the remaining events itself, and queues each item for the track writer.
 * loader.c drives it, always with the timeline's lock held.
 */
#pragma once

#include "analysis/facts/pass.h"
#include "analysis/timeline/lanes.h"
#include "analysis/timeline/track_writer.h"
#include "trace/instruments/definitions.h"

/** The lanes of one of the model's threads. It outlives the thread, which the model forgets. */
struct lane_owner {
	struct lane *lanes[THREAD_LANE_KINDS];
	const struct thread *thread; /* NULL once it is retired */
	uint32_t number;	     /* among the timeline's threads */
	struct lane *cpu;	     /* the lane of the CPU that it was last switched to */
	uint32_t host;
	/* Its latest label in a CPU's lane, and what that was made from, kept to save lookups. */
	uint32_t cpu_label;
	enum doubt cpu_doubt;
	char cpu_name[THREAD_NAME_BYTES];
};

#define FILE_LABELS 16384

/** The label of one kind of call on one open file. Recent ones are kept, to save hashing names. */
struct file_label {
	uint64_t file_serial;
	uint32_t plain, with_file;
};

struct builder;

/** What to do with the events of one class, worked out once. */
struct class_handler {
	void (*draw)(struct builder *builder, struct class_handler *handler); /* may be NULL */
	uint32_t label;
	const struct ctf_field *field;
	const struct drawing *drawings; /* if the events are an instrument's */
	size_t drawing_count;
};

struct builder {
	struct timeline *timeline;
	struct pass *pass;
	struct model *model; /* the pass's */
	struct arena *arena;
	const struct ctf_event *event;
	int64_t now_ns;
	int64_t last_end_ns; /* the latest end so far of any event, record or loss */
	double sample_value; /* of the latest sample: see `has_periods` in a lane's description */
	struct track_writer writer;

	VECTOR(struct class_handler *) handlers; /* by class index */
	VECTOR(struct lane_owner *) owners;	 /* by serial */
	VECTOR(struct lane_owner *) live_owners;
	struct lane_owner overflow;	 /* shared by all threads past the limit on lanes */
	VECTOR(uint32_t) kind_labels;	 /* by kind index, then doubt */
	VECTOR(struct lane *) cpu_lanes; /* by stream index, that of its latest switch */
	struct id_map shared_lanes;	 /* see builder_shared_lane() */
	struct id_map color_labels;	 /* by an instrument's field and its value */
	struct id_map hosts;		 /* from the model's hosts to their names, as texts */
	struct id_map host_counts;	 /* how many hosts have each name */
	const struct host *last_host;
	uint32_t last_host_text;
	uint32_t state_labels[STATE_DEAD];
	struct lane *loss;
	VECTOR(struct ctf_notice) early_losses; /* from before the first event, which is time 0 */
	struct definitions definitions;
	struct file_label file_labels[FILE_LABELS];
};

/** It gives the pass, which is not open yet, a model, and takes its events and notices. */
NEVER_NULL struct builder *builder_new(struct timeline *timeline, struct pass *pass);
void builder_free(struct builder *builder);

/** Take up to `limit` events, and give how many there were. */
size_t builder_read(struct builder *builder, size_t limit);

/**
 * Make progress visible: show all that is still open as lasting to `until_ns`, and bring the
 * threads' names up to date.
 */
void builder_publish(struct builder *builder, int64_t until_ns);
void builder_finish(struct builder *builder);

/* lane_owners.c */

/** NULL if there is none yet. */
struct lane *builder_find_lane(const struct builder *builder, uint32_t host, uint64_t key,
			       enum lane_kind kind);

/** Find or make a lane that no single thread owns, by its host, its kind and this key. */
struct lane *builder_shared_lane(struct builder *builder, uint64_t key,
				 struct lane_description description);

uint32_t builder_add_host(struct builder *builder, const struct thread *thread);
struct lane_owner *builder_add_owner(struct builder *builder, const struct thread *thread);
struct lane *owner_add_lane(struct builder *builder, struct lane_owner *owner, enum lane_kind kind);
void owners_refresh(struct builder *builder);
void owner_retire(void *context, const struct thread_end *end);
/** Returns a sort key that is unique to the thread's process on its host, even in a container. */
int64_t process_order(const struct thread *thread);

static inline uint32_t builder_host(struct builder *builder, const struct thread *thread)
{
	return likely(thread->host == builder->last_host) ? builder->last_host_text
							  : builder_add_host(builder, thread);
}

static inline struct lane_owner *builder_owner(struct builder *builder, const struct thread *thread)
{
	struct lane_owner *owner = thread->serial < builder->owners.count
					   ? builder->owners.items[thread->serial]
					   : NULL;
	return likely(owner) ? owner : builder_add_owner(builder, thread);
}

static inline struct lane *builder_thread_lane(struct builder *builder, const struct thread *thread,
					       enum lane_kind kind)
{
	struct lane_owner *owner = builder_owner(builder, thread);
	return owner->lanes[kind] ?: owner_add_lane(builder, owner, kind);
}

/* instrument_lanes.c */
/** Set the handler to draw the class as its instrument says. Returns false if none does. */
bool instrument_bind_class(struct builder *builder, const struct ctf_event_class *class,
			   struct class_handler *handler);
