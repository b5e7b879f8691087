/* `tracelight project`: the verbs that keep traces in named collections. */
#include "base/format/units.h"
#include "cli/remote/connecting.h"
#include "cli/verbs.h"
#include "web/projects/projects.h"

#include <string.h>

/* PROJECT or PROJECT/TRACE */
struct entry {
	const char *project, *trace;
};

static struct entry first_operand(const struct invocation *invocation)
{
	char *rest = arena_strdup(invocation->arena, invocation->operands[0]);
	const char *project = strsep(&rest, "/");
	return (struct entry){ project, rest };
}

static void print_trace(const struct invocation *invocation, json_object *trace)
{
	bool is_complete = member_is(trace, "state", "complete");
	const char *link = member_text(trace, "link");
	say(invocation, "  %-32s %10s%s%s%s%s", member_text(trace, "name"),
	    format_size(member_number(trace, "bytes")).text, is_complete ? "" : "  ",
	    is_complete ? "" : member_text(trace, "state"), link ? "  -> " : "", link ?: "");
}

/* Only the named one, unless that is NULL. */
static struct error *find_projects(struct invocation *invocation, const char *name,
				   json_object **answer)
{
	AUTO_FREE char *path = NULL;
	AUTO_JSON json_object *all = json_object_new_array();
	if (name)
		TRY(project_path(name, NULL, &path));
	TRY(projects_list(all));
	*answer = list_add_object(invocation->messages);
	json_object *chosen = member_list(*answer, "projects");
	list_foreach(project, all)
		if (!name || member_is(project, "name", name))
			json_object_array_add(chosen, json_object_get(project));
	return NULL;
}

static struct error *list(struct invocation *invocation)
{
	json_object *answer;
	TRY(find_projects(invocation, invocation->operand_count ? invocation->operands[0] : NULL,
			  &answer));
	if (member_flag(invocation->options, "json")) {
		print_json(answer);
		return NULL;
	}
	if (!list_count(member(answer, "projects")))
		notice("there is no project yet");
	list_foreach(project, member(answer, "projects")) {
		say(invocation, "%s", member_text(project, "name"));
		list_foreach(trace, member(project, "traces"))
			print_trace(invocation, trace);
	}
	return NULL;
}

static struct error *create(struct invocation *invocation)
{
	return project_create(invocation->operands[0]);
}

static struct error *import(struct invocation *invocation)
{
	json_object *options = invocation->options;
	const char *project = invocation->operands[0], *folder = invocation->operands[1];
	AUTO_FREE char *own_name = trace_name_from(folder), *place = NULL;
	const char *name = member_text(options, "name") ?: own_name;
	if (!member(options, "host"))
		return project_import(project, name, folder, member_flag(options, "link"));
	if (member_flag(options, "link"))
		return error_new(ERROR_USAGE, "a trace on another host cannot be linked to");
	AUTO(link_free) struct link *link = NULL;
	TRY(connect_to_host(member_text(options, "host"), &link));
	TRY(project_place(project, name, &place));
	return fetch_trace(link, folder, place);
}

static const struct option_row import_options[] = {
	{ "name", 'n', "NAME", "Its name in the project (the folder's)", TO_KEY("name", AS_TEXT) },
	{ "link", 'l', NULL, "Leave it where it is, and link to it", TO_KEY("link", AS_FLAG) },
	{ "host", 0, "HOST", "Download it from this host", TO_KEY("host", AS_TEXT),
	  .completes = COMPLETE_HOSTS },
	{ 0 },
};

static struct error *print_path(struct invocation *invocation)
{
	struct entry entry = first_operand(invocation);
	AUTO_FREE char *path = NULL;
	TRY(project_path(entry.project, entry.trace, &path));
	puts(path);
	return NULL;
}

static struct error *rename_entry(struct invocation *invocation)
{
	struct entry entry = first_operand(invocation);
	return project_rename(entry.project, entry.trace, invocation->operands[1]);
}

static struct error *confirm(struct invocation *invocation, struct entry entry)
{
	json_object *answer;
	TRY(find_projects(invocation, entry.project, &answer));
	if (!entry.trace)
		notice("this removes the project %s", entry.project);
	list_foreach(project, member(answer, "projects")) {
		list_foreach(trace, member(project, "traces")) {
			const char *name = member_text(trace, "name");
			if (entry.trace && strcmp(name, entry.trace) != 0)
				continue;
			if (member(trace, "link"))
				notice("this removes the link %s, and leaves %s", name,
				       member_text(trace, "link"));
			else
				notice("this removes the trace %s (%s)", name,
				       format_size(member_number(trace, "bytes")).text);
		}
	}
	return confirm_deleting();
}

static struct error *delete_entry(struct invocation *invocation)
{
	struct entry entry = first_operand(invocation);
	AUTO_FREE char *path = NULL;
	TRY(project_path(entry.project, entry.trace, &path));
	if (!member_flag(invocation->options, "yes"))
		TRY(confirm(invocation, entry));
	TRY(project_delete(entry.project, entry.trace));
	if (access(path, F_OK) == 0)
		notice("%s stays, with the files that are no part of a trace", path);
	return NULL;
}

static const struct command *const verbs[] = {
	VERB("list", "[PROJECT]", 0, 1, list, json_option, "List the projects and their traces"),
	VERB("create", "PROJECT", 1, 1, create, NULL, "Make an empty project"),
	VERB("import", "PROJECT DIR", 2, 2, import, import_options,
	     "Copy, link or download a trace into one", .completes = COMPLETE_FOLDERS),
	VERB("path", "PROJECT[/TRACE]", 1, 1, print_path, NULL,
	     "Print its folder, for other commands"),
	VERB("rename", "PROJECT[/TRACE] NAME", 2, 2, rename_entry, NULL,
	     "Rename a project or a trace"),
	VERB("delete", "PROJECT[/TRACE]", 1, 1, delete_entry, yes_option,
	     "Delete one, but never what a link points to"),
	NULL,
};

const struct command project_command = {
	.name = "project",
	.summary = "Keep traces in named collections",
	.usage = "VERB [OPTIONS]",
	.about = "Keep traces in named collections. 'record --project' records straight into one.",
	.examples = "tracelight project import latency run1 --name before\n"
		    "tracelight report sched \"$(tracelight project path latency/before)\"",
	.verbs = verbs,
	.run = verbs_run,
};
