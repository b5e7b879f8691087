/* The verbs save and load. This program reads and writes the files; the daemon never does. */
#include "compat/lttng/saved.h"
#include "base/os/files.h"
#include "cli/session/session.h"

#include <errno.h>
#include <fnmatch.h>

#define SYSTEM_FOLDER "/etc/lttng/sessions"

static const char *user_folder(const struct invocation *invocation)
{
	return arena_printf(invocation->arena, "%s/.lttng/sessions", lttng_home());
}

static struct error *save_one(struct invocation *invocation, const char *folder,
			      json_object *session)
{
	const char *path = arena_printf(invocation->arena, "%s/%s" SAVED_SUFFIX, folder,
					member_text(session, "name"));
	AUTO_FREE char *xml = NULL;
	TRY(saved_session_format(session, &xml));
	TRY(make_folders(folder, 0));
	struct error *err =
		write_whole_file(AT_FDCWD, path, xml, member_flag(invocation->options, "force"));
	if (!err || err->os_errno != EEXIST)
		return err;
	error_free(err);
	*invocation->status = EXIT_FILE_EXISTS;
	return error_new(ERROR_FAILED, "%s already exists; --force replaces it", path);
}

static struct error *save(struct invocation *invocation)
{
	const char *folder = member_text(invocation->options, "path") ?: user_folder(invocation);
	json_object *result;
	if (invocation->operand_count && !member_flag(invocation->options, "all")) {
		struct error *describing =
			ask(invocation, request_on_operand(invocation, "describe"), &result);
		if (member_is(invocation->refusal, "code", "no-session"))
			*invocation->status = EXIT_NO_SESSION;
		TRY(describing);
		TRY(save_one(invocation, folder, member(result, "description")));
		say(invocation, "Session %s saved successfully in %s.",
		    member_text(result, "session"), folder);
		return NULL;
	}
	TRY(ask(invocation, request_new(invocation, "sessions", ""), &result));
	struct error *err = NULL;
	list_foreach(session, member(result, "sessions"))
		err = keep_later_error(err, save_one(invocation, folder, session));
	TRY(err);
	if (list_count(member(result, "sessions")))
		say(invocation, "All sessions have been saved successfully in %s.", folder);
	else
		say(invocation, "No session found, nothing to do.");
	return NULL;
}

static const struct option_row save_options[] = {
	{ "all", 'a', TO_KEY("all", AS_FLAG) },
	{ "output-path", 'o', "DIR", "In this folder (~/.lttng/sessions)",
	  TO_KEY("path", AS_LOCAL_PATH), .completes = COMPLETE_FOLDERS },
	{ "force", 'f', NULL, "Replace files that are there", TO_KEY("force", AS_FLAG) },
	{ 0 },
};

/* With a name, and a file called after it, the folder's other files are not read. */
static struct error *read_folder(struct arena *arena, const char *folder, const char *name,
				 json_object *saved)
{
	const char *own_file =
		name ? arena_printf(arena, "%s/%s" SAVED_SUFFIX, folder, name) : NULL;
	if (own_file && access(own_file, F_OK) == 0)
		return saved_sessions_read(own_file, saved);
	AUTO_VECTOR string_vector files = { 0 };
	if (!folder_list(arena, AT_FDCWD, folder, VISIBLE_NAMES, alphasort, &files) &&
	    errno != ENOENT)
		return error_os(errno, "opening %s", folder);
	vector_foreach(file, &files)
		if (fnmatch("*" SAVED_SUFFIX, *file, FNM_CASEFOLD) == 0)
			TRY(saved_sessions_read(arena_printf(arena, "%s/%s", folder, *file),
						saved));
	return NULL;
}

static struct error *read_saved(struct invocation *invocation, const char *name, json_object *saved)
{
	const char *path = member_text(invocation->options, "path");
	if (path && !S_ISDIR(path_status("%s", path).st_mode))
		return saved_sessions_read(path, saved);
	TRY(read_folder(invocation->arena, path ?: user_folder(invocation), name, saved));
	list_foreach(session, saved)
		if (name && member_is(session, "name", name))
			return NULL;
	return path ? NULL : read_folder(invocation->arena, SYSTEM_FOLDER, name, saved);
}

static struct error *load_one(struct invocation *invocation, json_object *saved,
			      bool becomes_current)
{
	json_object *request = request_new(invocation, "create", "replace"), *result;
	json_object_object_foreach(saved, key, value)
		member_set(request, key, json_object_get(value));
	members_copy(request, invocation->options, "name");
	member_set_flag(request, "current", becomes_current);
	const char *new_path = member_text(invocation->options, "new_path");
	if (new_path && member_is(request, "mode", "no-output"))
		member_set_text(request, "mode", "normal");
	member_set_text(member(request, "snapshot_output") ?: request, "path", new_path);

	// A saved session names the folder of its earlier runs, which LTTng would write over.
	const char *path = member_text(request, "path");
	if (path && member_is(request, "mode", "normal") && !member_flag(request, "append") &&
	    holds_trace(path)) {
		notice("%s holds a trace already, which session %s will add to", path,
		       member_text(request, "name"));
		member_set_flag(request, "append", true);
	}
	struct error *err = ask(invocation, request, &result);
	return err ? error_wrap(err, "loading session %s", member_text(saved, "name")) : NULL;
}

static struct error *load(struct invocation *invocation)
{
	json_object *options = invocation->options, *saved = member_list(options, "saved");
	const char *name = invocation->operand_count && !member_flag(options, "all")
				   ? invocation->operands[0]
				   : NULL;
	TRY(read_saved(invocation, name, saved));
	if (!name && member(options, "name") && list_count(saved) > 1)
		return error_new(ERROR_FAILED,
				 "--override-name needs one session, and there are %zu",
				 list_count(saved));

	struct error *err = NULL;
	size_t count = 0;
	list_foreach(session, saved) {
		if (name && (count || !member_is(session, "name", name)))
			continue;
		count++;
		err = keep_later_error(
			err, load_one(invocation, session, name || list_count(saved) == 1));
	}
	TRY(err);
	const char *where = member_text(options, "path") ?: user_folder(invocation);
	if (name && !count)
		return error_new(ERROR_FAILED, "no session named '%s' is saved in %s", name, where);
	if (name)
		say(invocation, "Session %s has been loaded successfully", name);
	else if (count)
		say(invocation, "All sessions have been loaded successfully");
	else
		notice("no session is saved in %s", where);
	if (count && member(options, "name"))
		say(invocation, "Session name overridden with %s", member_text(options, "name"));
	if (count && member(options, "new_path"))
		say(invocation, "Session output url overridden with file://%s",
		    member_text(options, "new_path"));
	return NULL;
}

static const struct option_row load_options[] = {
	{ "all", 'a', TO_KEY("all", AS_FLAG) },
	{ "input-path", 'i', "PATH",
	  "From this file or folder (~/.lttng/sessions, " SYSTEM_FOLDER ")",
	  TO_KEY("path", AS_LOCAL_PATH), .completes = COMPLETE_FILES },
	{ "force", 'f', NULL, "Finish a session that has the same name",
	  TO_KEY("replace", AS_FLAG) },
	{ "override-name", 0, "NAME", "Call it this", TO_KEY("name", AS_TEXT) },
	{ "override-url", 0, "DIR", "Put its trace here", TO_KEY("new_path", AS_PATH),
	  .completes = COMPLETE_FOLDERS },
	{ 0 },
};

const struct command *const saved_verbs[] = {
	VERB("save", "[SESSION]", 0, 1, save, save_options,
	     "Write the settings of a session, or of all, to .lttng files"),
	VERB("load", "[SESSION]", 0, 1, load, load_options,
	     "Create a session, or all, from .lttng files"),
	NULL,
};
