/* The routes that run an experiment, one at a time, and manage the runs that are kept. */
#include "web/routes.h"

#include "web/experiments/runs.h"

static const char *const state_names[] = {
	[RUNNER_RUNNING] = "running",
	[RUNNER_STOPPING] = "stopping",
	[RUNNER_FINISHED] = "finished",
};

/* The trace is closed, and stays among the runs. */
static void reset(struct workspace *workspace)
{
	AUTO(open_trace_release) struct open_trace *trace = TAKE(workspace->run_trace);
	if (trace)
		open_traces_remove(&workspace->traces, trace);
	if (workspace->runner)
		runner_free(TAKE(workspace->runner));
}

char *workspace_end_run(struct workspace *workspace)
{
	if (!workspace->runner)
		return NULL;
	AUTO_FREE char *path = xstrdup(runner_run(workspace->runner)->trace_path);
	runner_free(TAKE(workspace->runner));
	open_trace_release(TAKE(workspace->run_trace));
	return access(path, F_OK) == 0 ? TAKE(path) : NULL;
}

static struct error *put_run(struct request *request)
{
	struct json_writer *json = request->json;
	struct workspace *workspace = request->workspace;
	int64_t output_from = 0;
	TRY(request_integer(request, "output", 0, INT64_MAX, &output_from));
	struct runner_view view = { 0 };
	if (workspace->runner) {
		view = runner_get_view(workspace->runner, output_from);
		json_put_tree(json, "experiment", runner_experiment(workspace->runner));
		json_put_string(json, "id", runner_run(workspace->runner)->id);
		json_put_uint(json, "trace", workspace->run_trace->id);
	}
	json_put_string(json, "state", workspace->runner ? state_names[view.state] : "idle");
	if (view.state == RUNNER_FINISHED)
		json_put_int(json, "status", view.status);
	json_put_text(json, "output", view.output.bytes, view.output.length);
	json_put_uint(json, "output_end", view.output_end);
	json_put_uint(json, "output_skipped", view.output_skipped);
	text_fini(&view.output);
	return NULL;
}

static void on_run_end(void *timeline)
{
	timeline_stop_waiting(timeline);
}

/* The run before it stays on screen unless this one starts. */
static struct error *start(struct workspace *workspace, json_object *experiment)
{
	AUTO(open_trace_release) struct open_trace *trace = NULL;
	AUTO(runner_free) struct runner *runner = NULL;
	TRY(runner_new(experiment, &runner));
	const struct timeline_input input = { runner_run(runner)->trace_path, .is_awaited = true };
	TRY(open_traces_add(&workspace->traces, &input, &trace));
	struct error *err =
		runner_start(runner, workspace->questions.address, on_run_end, trace->timeline);
	if (err) {
		open_traces_remove(&workspace->traces, trace);
		return err;
	}
	reset(workspace);
	workspace->runner = TAKE(runner);
	workspace->run_trace = TAKE(trace);
	return NULL;
}

static bool is_running(struct workspace *workspace)
{
	return workspace->runner &&
	       runner_get_view(workspace->runner, UINT64_MAX).state != RUNNER_FINISHED;
}

struct error *post_run(struct request *request)
{
	struct workspace *workspace = request->workspace;
	// Before the experiment, which the runner shares: json-c's counts are not atomic.
	HOLD(&workspace->run_lock);
	AUTO_JSON json_object *experiment = NULL;
	TRY(request_body(request, NULL, &experiment));
	TRY(experiment_check(experiment));
	if (is_running(workspace))
		return request_refuse(request, MHD_HTTP_CONFLICT,
				      "an experiment is running: stop it first");
	TRY(start(workspace, experiment));
	return put_run(request);
}

struct error *get_run(struct request *request)
{
	HOLD(&request->workspace->run_lock);
	return put_run(request);
}

struct error *post_run_stop(struct request *request)
{
	HOLD(&request->workspace->run_lock);
	if (request->workspace->runner)
		runner_stop(request->workspace->runner);
	return put_run(request);
}

struct error *delete_run(struct request *request)
{
	HOLD(&request->workspace->run_lock);
	reset(request->workspace);
	return put_run(request);
}

struct error *get_runs(struct request *request)
{
	AUTO_JSON json_object *runs = json_object_new_array();
	TRY(runs_list(runs));
	json_put_tree(request->json, "runs", runs);
	return NULL;
}

static struct error *remove_run(struct request *request, const char *shape)
{
	struct workspace *workspace = request->workspace;
	AUTO_JSON json_object *body = NULL;
	TRY(request_body(request, shape, &body));
	HOLD(&workspace->run_lock);
	struct run run;
	TRY(run_find(request->arena, member_text(body, "run"), &run));
	bool is_current =
		workspace->runner && strcmp(runner_run(workspace->runner)->id, run.id) == 0;
	if (is_current && is_running(workspace))
		return request_refuse(request, MHD_HTTP_CONFLICT, "it is running: stop it first");
	TRY(member(body, "project")
		    ? run_move(&run, member_text(body, "project"), member_text(body, "trace"))
		    : run_delete(&run));
	if (is_current)
		reset(workspace);
	open_traces_close_path(&workspace->traces, run.trace_path);
	if (access(run.trace_path, F_OK) == 0)
		json_put_string(request->json, "left", run.trace_path);
	return NULL;
}

struct error *post_runs_delete(struct request *request)
{
	return remove_run(request, "run:t!");
}

struct error *post_runs_move(struct request *request)
{
	return remove_run(request, "run:t! project:t! trace:t!");
}
