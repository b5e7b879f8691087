/*
 * A trigger is a small session of its own that writes nothing, so its rule is matched in the traced
 * program like any other, whatever the sessions that it acts on record. Draining it notes the hits;
 * their actions run afterwards, in order, a snapshot once the time after the hit has passed.
 */
#include "base/os/clock.h"
#include "record/sessions/state.h"

#include <string.h>

#define TRIGGER_LIMIT 64
#define ACTION_LIMIT 32
#define WAITING_LIMIT 256
#define WINDOW_MAX_NS (24 * 3600 * NS_PER_SEC)
#define WATCH_SUBBUF_SIZE (256U << 10)
#define WATCH_SUBBUF_COUNT 4

enum action_kind {
	ACTION_START,
	ACTION_STOP,
	ACTION_ROTATE,
	ACTION_SNAPSHOT,
};

static const char *const action_names[] = { "start-session", "stop-session", "rotate-session",
					    "snapshot-session" };

struct action {
	enum action_kind kind;
	json_object *description;
	uint64_t every, once_after;
	uint64_t after_ns;
	uint64_t covered_until_ns; /* hits up to here are served by a pending run */
	uint64_t runs, skipped, failures;
	struct error *last_failure;
};

struct pending_run {
	struct action *action;
	uint64_t hit_ns;
};

struct trigger {
	struct session *watcher;
	struct action actions[ACTION_LIMIT];
	size_t action_count;
	uint64_t hits;
	VECTOR(struct pending_run) waiting; /* oldest first */
};

void trigger_free(struct trigger *trigger)
{
	session_free(trigger->watcher);
	for (size_t i = 0; i < trigger->action_count; i++) {
		json_object_put(trigger->actions[i].description);
		error_free(trigger->actions[i].last_failure);
	}
	vector_fini(&trigger->waiting);
	free(trigger);
}
DEFINE_AUTO(trigger_free, struct trigger *)

static void note_hit(void *context, const struct channel *channel, uint64_t time_ns)
{
	struct trigger *trigger = context;
	(void)channel;
	trigger->hits++;
	for (struct action *action = trigger->actions;
	     action < trigger->actions + trigger->action_count; action++) {
		bool is_its_turn = action->once_after ? trigger->hits == action->once_after
						      : trigger->hits % action->every == 0;
		if (!is_its_turn || time_ns <= action->covered_until_ns)
			continue;
		if (trigger->waiting.count == WAITING_LIMIT) {
			action->skipped++;
			continue;
		}
		action->covered_until_ns =
			action->after_ns ? time_ns + action->after_ns : monotonic_ns();
		vector_push(&trigger->waiting, (struct pending_run){ action, time_ns });
	}
}

static struct error *take_snapshot(struct session *session, struct pending_run run)
{
	json_object *description = run.action->description;
	struct snapshot_request window = { 0 };
	if (member(description, "before_ns"))
		window.begin_ns =
			run.hit_ns - MIN(run.hit_ns, member_number(description, "before_ns"));
	if (member(description, "after_ns"))
		window.end_ns = run.hit_ns + run.action->after_ns;
	const char *path;
	return session_snapshot(session, member(description, "output"), window, &path);
}

static struct error *act(struct control *control, struct pending_run run)
{
	const char *name = member_text(run.action->description, "session");
	struct session *session = control_find_session(control, name);
	AUTO_FREE char *archive = NULL;
	if (!session)
		return error_new(ERROR_FAILED, "session '%s' not found", name);
	WORK_FOR(session->user);
	switch (run.action->kind) {
	case ACTION_START:
		return session->is_started ? NULL : session_start(session);
	case ACTION_STOP:
		return session->is_started ? session_stop(session) : NULL;
	case ACTION_ROTATE:
		return session_rotate(session, &archive);
	default:
		return take_snapshot(session, run);
	}
}

/* Runs at least the first `forced`. Returns when the next is due. */
static uint64_t run_due(struct control *control, struct trigger *trigger, size_t forced)
{
	for (size_t done = 0; trigger->waiting.count; done++) {
		struct pending_run run = trigger->waiting.items[0];
		uint64_t due_ns = run.hit_ns + run.action->after_ns;
		if (done >= forced && run.action->after_ns && monotonic_ns() < due_ns)
			return due_ns;
		memmove(trigger->waiting.items, trigger->waiting.items + 1,
			--trigger->waiting.count * sizeof(run));
		struct error *err = act(control, run);
		run.action->runs++;
		if (err) {
			run.action->failures++;
			error_free(run.action->last_failure);
			run.action->last_failure = err;
		}
	}
	return NEVER;
}

uint64_t triggers_tick(struct control *control)
{
	uint64_t due_ns = NEVER;
	vector_foreach(trigger, &control->triggers) {
		uint64_t poll_ns = session_tick((*trigger)->watcher);
		uint64_t run_ns = run_due(control, *trigger, 0);
		due_ns = MIN(due_ns, MIN(poll_ns, run_ns));
	}
	return due_ns;
}

void triggers_hurry(struct control *control)
{
	vector_foreach(trigger, &control->triggers)
		(*trigger)->watcher->poll_due_ns = 0;
}

void triggers_catch_up(struct control *control, const struct session *ending)
{
	vector_foreach(each, &control->triggers) {
		struct trigger *trigger = *each;
		trigger->watcher->poll_due_ns = 0;
		session_tick(trigger->watcher);
		size_t forced = 0;
		for (size_t i = 0; ending && i < trigger->waiting.count; i++)
			if (member_is(trigger->waiting.items[i].action->description, "session",
				      ending->config->name))
				forced = i + 1;
		run_due(control, trigger, forced);
	}
}

static struct error *add_action(struct call *call, struct trigger *trigger,
				json_object *description)
{
	const char *name = member_text(description, "action");
	int kind = WORD_INDEX(action_names, name);
	if (kind < 0)
		return error_new(
			ERROR_USAGE,
			"the action '%s' is not supported; there are: start-session stop-session rotate-session snapshot-session",
			name ?: "");
	TRY(shape_check(
		description,
		arena_printf(call->arena, "action:t! session:t! every:n once_after:n %s",
			     kind == ACTION_SNAPSHOT ? "output:o before_ns:n after_ns:n" : "")));
	if (member(description, "output"))
		TRY(snapshot_output_check(member(description, "output")));
	struct action action = {
		.kind = kind,
		.every = member(description, "every") ? member_number(description, "every") : 1,
		.once_after = member_number(description, "once_after"),
		.after_ns = member_number(description, "after_ns"),
	};
	if (!action.every || (member(description, "once_after") && !action.once_after))
		return error_new(ERROR_USAGE, "a rate policy counts from 1");
	if (action.after_ns > WINDOW_MAX_NS)
		return error_new(ERROR_USAGE, "a snapshot can wait at most a day");
	if (trigger->action_count == ACTION_LIMIT)
		return error_new(ERROR_USAGE, "a trigger can have at most %d actions",
				 ACTION_LIMIT);

	const char *session_name = member_text(description, "session");
	const struct session *session = control_find_session(call->control, session_name);
	if (!session)
		control_warn("there is no session %s yet", session_name);
	else if (kind == ACTION_SNAPSHOT && session->config->mode != MODE_SNAPSHOT)
		control_warn("session %s takes no snapshots: it was not created with --snapshot",
			     session_name);
	action.description = json_object_get(description);
	trigger->actions[trigger->action_count++] = action;
	return NULL;
}

static struct trigger **find_trigger(const struct control *control, const char *name)
{
	vector_foreach(trigger, &control->triggers)
		if (strcmp((*trigger)->watcher->config->name, name) == 0)
			return trigger;
	return NULL;
}

static struct error *start_watching(struct call *call, struct trigger *trigger)
{
	struct session_config *config = trigger->watcher->config;
	enum domain_kind domain;
	TRY(domain_parse(call->request, &domain));
	config->mode = MODE_NO_OUTPUT;
	config->watch = note_hit;
	config->watch_context = trigger;
	struct channel *channel = session_add_channel(config, domain, "trigger");
	channel->subbuf_size = WATCH_SUBBUF_SIZE;
	channel->subbuf_count = WATCH_SUBBUF_COUNT;
	TRY(rule_add(call, config, channel, member(call->request, "rule")));
	return session_start(trigger->watcher);
}

struct error *verb_add_trigger(struct call *call)
{
	struct control *control = call->control;
	const char *name = member_text(call->request, "name");
	if (name && find_trigger(control, name))
		return REFUSE(call, "exists", "a trigger named %s already exists", name);
	for (int number = 0; !name || find_trigger(control, name); number++)
		name = arena_printf(call->arena, "trigger%d", number);
	TRY(name_check("trigger", name));
	if (control->triggers.count == TRIGGER_LIMIT)
		return error_new(ERROR_FAILED, "there can be at most %d triggers", TRIGGER_LIMIT);

	AUTO(trigger_free) struct trigger *trigger = NEW(struct trigger);
	trigger->watcher = session_new(name);
	list_foreach(action, member(call->request, "actions"))
		TRY(add_action(call, trigger, action));
	if (!trigger->action_count)
		return error_new(ERROR_USAGE, "a trigger needs an action");
	TRY(start_watching(call, trigger));
	vector_push(&control->triggers, TAKE(trigger));
	member_set_text(call->result, "name", name);
	return NULL;
}

struct error *verb_remove_trigger(struct call *call)
{
	struct control *control = call->control;
	const char *name = member_text(call->request, "name");
	struct trigger **place = find_trigger(control, name);
	if (!place)
		return error_new(ERROR_FAILED, "no trigger is named '%s'", name);
	run_due(control, *place, SIZE_MAX);
	trigger_free(*place);
	size_t following = --control->triggers.count - (place - control->triggers.items);
	memmove(place, place + 1, following * sizeof(*place));
	return NULL;
}

static void describe_action(const struct action *action, json_object *to)
{
	members_copy(to, action->description,
		     "action session every once_after output before_ns after_ns");
	member_set_number(to, "runs", action->runs);
	member_set_number(to, "skipped", action->skipped);
	member_set_number(to, "failures", action->failures);
	member_set_text(to, "failure", action->last_failure ? action->last_failure->message : NULL);
}

struct error *verb_triggers(struct call *call)
{
	json_object *list = member_list(call->result, "triggers");
	vector_foreach(trigger, &call->control->triggers) {
		const struct session *watcher = (*trigger)->watcher;
		const struct channel *channel = watcher->config->channels.items[0];
		json_object *to = list_add_object(list);
		member_set_text(to, "name", watcher->config->name);
		member_set_text(to, "domain", domain_names[channel->domain]);
		rule_describe(&channel->rules.items[0], member_object(to, "rule"));
		member_set_number(to, "hits", (*trigger)->hits);
		member_set_number(to, "discarded", recorder_totals(watcher->recorder, NULL).lost);
		member_set_text(to, "failure", watcher->failure ? watcher->failure->message : NULL);
		for (size_t i = 0; i < (*trigger)->action_count; i++)
			describe_action(&(*trigger)->actions[i],
					list_add_object(member_list(to, "actions")));
	}
	return NULL;
}
