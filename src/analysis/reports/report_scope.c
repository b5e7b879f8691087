#include "analysis/reports/report_scope.h"

#include "base/format/units.h"

#include <string.h>

void report_scope_fini(struct report_scope *scope)
{
	vector_fini(&scope->pids);
	vector_fini(&scope->tids);
}

struct error *id_list_parse(const char *name, const char *text, id_vector *ids)
{
	AUTO_FREE char *copy = xstrdup(text);
	for (char *rest = copy, *item; (item = strsep(&rest, ","));) {
		uint64_t id = 0;
		AUTO(error_free) struct error *err = parse_count(item, &id);
		if (err || id > INT32_MAX)
			return error_new(ERROR_USAGE,
					 "%s takes ids, such as 327 or 327,328, not '%s'", name,
					 text);
		vector_push(ids, (int32_t)id);
	}
	return NULL;
}

bool report_scope_has_thread(const struct report_scope *scope, const struct thread *thread)
{
	vector_foreach(pid, &scope->pids)
		if (task_id_is(thread->process->id, *pid))
			return true;
	vector_foreach(tid, &scope->tids)
		if (task_id_is(thread->id, *tid))
			return true;
	return !scope->pids.count && !scope->tids.count;
}

struct error *report_scope_read(const struct report_scope *scope, struct trace_set *set,
				const struct model_observer *observers, size_t count)
{
	return facts_read(set, &(struct fact_query){ .observers = observers,
						     .observer_count = count,
						     .begin_ns = scope->begin_ns,
						     .end_ns = scope->end_ns });
}

struct coverage_question report_scope_question(const struct report_scope *scope, enum topic topic)
{
	// A thread that was asked for may be of any process.
	return (struct coverage_question){ .topic = topic,
					   .begin_ns = scope->begin_ns,
					   .end_ns = scope->end_ns,
					   .pids = scope->pids.items,
					   .pid_count = scope->tids.count ? 0 : scope->pids.count };
}

struct thread_label thread_label_of(const struct thread *thread)
{
	struct thread_label label = { thread->id, thread->process->id, thread->pid_ns, "" };
	memcpy(label.name, thread->name, sizeof(label.name));
	return label;
}
