/* Running an experiment. A server has one run at a time. */
#include "web/routes.h"

#include "control/control.h"

static const char *const state_names[] = {
	[RUNNER_RUNNING] = "running",
	[RUNNER_STOPPING] = "stopping",
	[RUNNER_FINISHED] = "finished",
};

static void reset(struct workspace *workspace)
{
	AUTO(open_trace_release) struct open_trace *trace = TAKE(workspace->run_trace);
	if (trace)
		open_traces_remove(&workspace->traces, trace);
	if (workspace->runner)
		runner_discard(TAKE(workspace->runner));
}

char *workspace_end_run(struct workspace *workspace)
{
	if (!workspace->runner)
		return NULL;
	AUTO_FREE char *path = xstrdup(runner_trace_path(workspace->runner));
	runner_free(TAKE(workspace->runner));
	open_trace_release(TAKE(workspace->run_trace));
	return holds_trace(path) ? TAKE(path) : NULL;
}

static struct error *out_run(struct request *request)
{
	struct json_out *out = request->out;
	struct workspace *workspace = request->workspace;
	int64_t output_from = 0;
	TRY(request_integer(request, "output", 0, INT64_MAX, &output_from));
	struct runner_view view = { 0 };
	if (workspace->runner) {
		view = runner_look(workspace->runner, output_from);
		out_value(out, "experiment", runner_experiment(workspace->runner));
		out_integer(out, "trace", (int64_t)workspace->run_trace->id);
	}
	out_text(out, "state", workspace->runner ? state_names[view.state] : "idle");
	if (view.state == RUNNER_FINISHED)
		out_integer(out, "status", view.status);
	out_bytes(out, "output", view.output.bytes, view.output.length);
	out_integer(out, "output_end", (int64_t)view.output_end);
	out_integer(out, "output_skipped", (int64_t)view.output_skipped);
	text_fini(&view.output);
	return NULL;
}

static void on_run_end(void *timeline)
{
	timeline_stop_waiting(timeline);
}

static struct error *start(struct workspace *workspace, json_object *experiment)
{
	TRY(runner_new(experiment, &workspace->runner));
	const struct timeline_source source = { runner_trace_path(workspace->runner),
						.is_awaited = true, .is_temporary = true };
	TRY(open_traces_add(&workspace->traces, &source, &workspace->run_trace));
	return runner_start(workspace->runner, workspace->questions.address, on_run_end,
			    workspace->run_trace->timeline);
}

struct error *post_run(struct request *request)
{
	struct workspace *workspace = request->workspace;
	// Before the experiment, which the runner shares: json-c's counts are not atomic.
	HOLD(&workspace->run_lock);
	AUTO_JSON json_object *experiment = NULL;
	TRY(request_body(request, &experiment));
	TRY(experiment_check(experiment));
	if (workspace->runner &&
	    runner_look(workspace->runner, UINT64_MAX).state != RUNNER_FINISHED)
		return request_refuse(request, MHD_HTTP_CONFLICT,
				      "an experiment is running: stop it first");
	reset(workspace);
	struct error *err = start(workspace, experiment);
	if (err)
		reset(workspace);
	return err ?: out_run(request);
}

struct error *get_run(struct request *request)
{
	HOLD(&request->workspace->run_lock);
	return out_run(request);
}

struct error *post_run_stop(struct request *request)
{
	HOLD(&request->workspace->run_lock);
	if (request->workspace->runner)
		runner_stop(request->workspace->runner);
	return out_run(request);
}

struct error *delete_run(struct request *request)
{
	HOLD(&request->workspace->run_lock);
	reset(request->workspace);
	return out_run(request);
}
