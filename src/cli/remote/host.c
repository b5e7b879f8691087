/* `tracelight host`: the verbs that keep saved hosts, and that bring traces from them. */
#include "base/format/shell.h"
#include "base/format/units.h"
#include "cli/remote/connecting.h"
#include "cli/verbs.h"
#include "record/remote/clock_sync.h"
#include "web/projects/hosts.h"
#include "web/projects/projects.h"

#include <string.h>

static struct error *list(struct invocation *invocation)
{
	json_object *all = list_add_object(invocation->messages),
		    *hosts = member_list(all, "hosts");
	saved_read_all(&saved_hosts, hosts, member_list(all, "problems"));
	list_foreach(problem, member(all, "problems"))
		notice("%s", json_object_get_string(problem));
	if (member_flag(invocation->options, "json")) {
		print_json(all);
		return NULL;
	}
	if (!list_count(hosts))
		notice("no host is saved; --host also takes anything that ssh does");
	list_foreach(host, hosts) {
		const char *user = member_text(host, "user"), *port = member_text(host, "port"),
			   *description = member_text(host, "description");
		say(invocation, "%-16s %s%s%s%s%s%s%s%s%s", member_text(host, "name"), user ?: "",
		    user ? "@" : "", member_text(host, "address"), port ? " port " : "", port ?: "",
		    member_flag(host, "sudo") ? ", with sudo" : "",
		    member_flag(host, "verify_key") ? "" : ", key not verified",
		    description ? "  # " : "", description ?: "");
	}
	return NULL;
}

static struct error *add(struct invocation *invocation)
{
	json_object *options = invocation->options, *host = list_add_object(invocation->messages);
	member_set_text(host, "name", invocation->operands[0]);
	members_copy(host, options, "address user port description program sudo subsystems");
	member_set_text(host, "address",
			invocation->operand_count > 1 ? invocation->operands[1] : NULL);
	member_set_flag(host, "verify_key", !member_flag(options, "no_verify"));
	TRY(host_save(host, member_flag(options, "force")));
	notice("saved; next: tracelight host check %s",
	       shell_word(invocation->arena, invocation->operands[0]));
	return NULL;
}

static const struct option_row add_options[] = {
	{ "address", 0, "ADDRESS", "A name, an IP address or an entry of ssh_config (NAME)",
	  TO_KEY("address", AS_TEXT) },
	{ "user", 'u', "USER", "Log in as this user", TO_KEY("user", AS_TEXT) },
	{ "port", 'p', "N", "Where its sshd listens", TO_KEY("port", AS_COUNT) },
	{ "description", 'd', "TEXT", "A note for yourself", TO_KEY("description", AS_TEXT) },
	{ "subsystems", 0, "LIST",
	  "What the UI offers, of tracing,files,processes,shells,terminals (all)",
	  TO_KEY("subsystems", AS_LIST) },
	{ "sudo", 0, NULL, "Run Tracelight there as root, to trace the kernel",
	  TO_KEY("sudo", AS_FLAG) },
	{ "program", 0, "PATH", "Where tracelight is there, unless on the PATH or in ~/.local/bin",
	  TO_KEY("program", AS_TEXT), .completes = COMPLETE_FILES },
	{ "no-verify-key", 0, NULL, "Accept any host key, as for a board that is often reflashed",
	  TO_KEY("no_verify", AS_FLAG) },
	{ "force", 'f', NULL, "Replace a host of this name", TO_KEY("force", AS_FLAG) },
	{ 0 },
};

static struct error *remove_host(struct invocation *invocation)
{
	return host_remove(invocation->operands[0]);
}

static void print_host_facts(const struct invocation *invocation, json_object *facts)
{
	say(invocation, "%s: Tracelight %s, as %s on %s (%s)", member_text(facts, "name"),
	    member_text(facts, "tracelight"), member_text(facts, "user"),
	    member_text(facts, "hostname"), member_text(facts, "system"));
	say(invocation, "round trip: %s",
	    format_duration(member_number(facts, "round_trip_ns")).text);
	list_foreach(spool, member(facts, "spools"))
		say(invocation, "%s trace has %s waiting in %s",
		    member_flag(spool, "recording") ? "a live" : "a finished",
		    format_size(member_number(spool, "bytes")).text, member_text(spool, "path"));
}

static struct error *check(struct invocation *invocation)
{
	AUTO(link_free) struct link *link = NULL;
	AUTO_JSON json_object *request = request_for("spools");
	AUTO_FINI(wire_frame) spools = { 0 };
	struct clock_sample sample;
	TRY(connect_to_host(invocation->operands[0], &link));
	TRY(clock_sample_take(link, &sample));
	TRY(link_ask(link, request, NULL, &spools));

	AUTO_JSON json_object *facts = link_host_info(link);
	member_set_text(facts, "name", invocation->operands[0]);
	member_set_number(facts, "round_trip_ns", 2 * sample.error_ns);
	members_copy(facts, spools.message, "spools");
	if (member_flag(invocation->options, "json"))
		print_json(facts);
	else
		print_host_facts(invocation, facts);
	return NULL;
}

static struct error *fetch(struct invocation *invocation)
{
	AUTO(link_free) struct link *link = NULL;
	AUTO_FREE char *name = trace_name_from(invocation->operands[1]);
	const char *folder = member_text(invocation->options, "output") ?: name;
	TRY(connect_to_host(invocation->operands[0], &link));
	TRY(fetch_trace(link, invocation->operands[1], folder));
	notice("fetched; next: tracelight print %s", shell_word(invocation->arena, folder));
	return NULL;
}

static const struct option_row fetch_options[] = {
	{ "output", 'o', "DIR", "Into this new folder, not one of the same name",
	  TO_KEY("output", AS_TEXT), .completes = COMPLETE_FOLDERS },
	{ 0 },
};

static struct error *receive_all(struct link *link, struct transfer *transfer)
{
	const struct transfer_state *state = transfer_state(transfer);
	TRY(advise_resuming(transfer_follow(transfer, link, &foreground_retries), transfer));
	notice("%s %s", state->label,
	       member(state->source, "starts") ? "has all but what was delivered before"
					       : "is whole");
	return NULL;
}

/* The stream of a job is added to `jobs` for later. Any other is received now. */
static struct error *resume_folder(const char *folder, json_object *source, job_vector *jobs)
{
	AUTO(link_free) struct link *link = NULL;
	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(connect_to_host(member_text(source, "host"), &link));
	TRY(transfer_resume(link, folder, &transfer));
	if (!transfer_state(transfer)->is_leader)
		return error_new(ERROR_FAILED, "another process is receiving %s", folder);
	if (member_flag(source, "job")) {
		vector_push(jobs, job_on(TAKE(link)));
		job_resume(jobs->items[jobs->count - 1], TAKE(transfer));
		return NULL;
	}
	return receive_all(link, transfer);
}

static struct error *resume(struct invocation *invocation)
{
	AUTO_VECTOR string_vector folders = { 0 };
	AUTO_JOBS job_vector jobs = { 0 };
	TRY(transfer_find_awaiting(invocation->arena, invocation->operands[0], &folders));
	vector_foreach(folder, &folders) {
		AUTO_JSON json_object *source = transfer_source(*folder);
		if (source)
			TRY(resume_folder(*folder, source, &jobs));
	}
	return jobs.count ? follow_jobs(&jobs, invocation->status) : NULL;
}

/* `check` shows a spool by its path, which ends in its id. */
static struct error *redirect(struct invocation *invocation)
{
	AUTO(link_free) struct link *link = NULL;
	AUTO(transfer_close) struct transfer *transfer = NULL;
	TRY(connect_to_host(invocation->operands[0], &link));
	TRY(transfer_redirect(link, basename(invocation->operands[1]), invocation->operands[2],
			      &transfer));
	return receive_all(link, transfer);
}

static struct error *abandon(struct invocation *invocation)
{
	AUTO_VECTOR string_vector folders = { 0 };
	TRY(transfer_find_awaiting(invocation->arena, invocation->operands[0], &folders));
	vector_foreach(folder, &folders)
		TRY(transfer_abandon(*folder));
	notice("%s keeps what has come; the rest stays on the host", invocation->operands[0]);
	return NULL;
}

static const struct command *const verbs[] = {
	VERB("list", NULL, 0, 0, list, json_option, "List the saved hosts"),
	VERB("add", "NAME [ADDRESS]", 1, 2, add, add_options, "Save a host under a name"),
	VERB("remove", "NAME", 1, 1, remove_host, NULL, "Forget a saved host"),
	VERB("check", "HOST", 1, 1, check, json_option, "Connect, and say what answers",
	     .completes = COMPLETE_HOSTS),
	VERB("fetch", "HOST PATH", 2, 2, fetch, fetch_options, "Copy a trace that is stored there",
	     .completes = COMPLETE_HOSTS),
	VERB("resume", "DIR", 1, 1, resume, NULL,
	     "Go on with a stream or a fetch that was left off", .completes = COMPLETE_FOLDERS),
	VERB("redirect", "HOST SPOOL DIR", 3, 3, redirect, NULL,
	     "Bring the rest of a stream whose folder is gone", .completes = COMPLETE_HOSTS),
	VERB("abandon", "DIR", 1, 1, abandon, NULL,
	     "Stop waiting for the rest, and keep what has come", .completes = COMPLETE_FOLDERS),
	NULL,
};

const struct command host_command = {
	.name = "host",
	.summary = "Keep the machines that --host reaches over SSH",
	.usage = "VERB [OPTIONS]",
	.about =
		"Keep the machines that --host reaches through ssh. Each needs sshd and Tracelight.\n"
		"$TRACELIGHT_SSH replaces the ssh command, arguments included.",
	.examples = "tracelight host add board 10.0.0.7 --user pi --sudo\n"
		    "tracelight record --host board -o run1 -- ./server",
	.verbs = verbs,
	.run = verbs_run,
};
