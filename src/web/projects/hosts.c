#include "web/projects/hosts.h"

#include "record/remote/ssh.h"

#include <errno.h>
#include <string.h>

static const char *const subsystems[] = { "tracing", "files", "processes", "shells", "terminals" };

static struct host host_of(json_object *saved)
{
	return (struct host){
		.name = member_text(saved, "name"),
		.address = member_text(saved, "address"),
		.user = member_text(saved, "user"),
		.port = member_number(saved, "port"),
		.program = member_text(saved, "program"),
		.uses_sudo = member_flag(saved, "sudo"),
		.skips_key_check = !member_flag(saved, "verify_key"),
	};
}

static struct error *normalize_subsystems(json_object *host)
{
	json_object *given = member(host, "subsystems");
	unsigned chosen = given ? 0 : ~0U;
	list_foreach(item, given) {
		int index = WORD_INDEX(subsystems, json_object_get_string(item));
		if (index < 0)
			return error_new(
				ERROR_USAGE,
				"no subsystem is named '%s'; there are: tracing files processes shells terminals",
				json_object_get_string(item));
		chosen |= 1U << index;
	}
	json_object *list = member_set(host, "subsystems", json_object_new_array());
	for (size_t i = 0; i < ARRAY_SIZE(subsystems); i++)
		if (chosen & 1U << i)
			list_add_text(list, subsystems[i]);
	return NULL;
}

/* Also fills in the defaults. A form sends an empty text for what was not filled in. */
static struct error *check(json_object *host)
{
	static const char *const optional[] = { "address", "user", "description", "program" };
	TRY(shape_check(
		host,
		"name:t! address:t user:t port:n description:t program:t sudo:b verify_key:b subsystems:T"));
	TRY(saved_name_check(saved_hosts.noun, member_text(host, "name")));
	if (member_is(host, "name", LOCAL_HOST))
		return error_new(ERROR_USAGE, "the name '" LOCAL_HOST "' stands for this machine");
	if (member(host, "port") &&
	    (!member_number(host, "port") || member_number(host, "port") > UINT16_MAX))
		return error_new(ERROR_USAGE, "a port is a number from 1 to %d", UINT16_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(optional); i++)
		if (member_is(host, optional[i], ""))
			json_object_object_del(host, optional[i]);
	if (!member(host, "address"))
		member_set_text(host, "address", member_text(host, "name"));
	member_set_flag(host, "verify_key",
			!member(host, "verify_key") || member_flag(host, "verify_key"));
	member_set_flag(host, "sudo", member_flag(host, "sudo"));
	TRY(normalize_subsystems(host));
	struct host settings = host_of(host);
	return ssh_check(&settings);
}

const struct saved_kind saved_hosts = { "hosts", "a host", check };

static struct error *reword(struct error *err, int os_errno, const char *message, const char *name)
{
	if (!err || err->os_errno != os_errno)
		return err;
	error_free(err);
	return error_new(ERROR_FAILED, "%s '%s'", message, name);
}

struct error *host_save(json_object *host, bool may_replace)
{
	TRY(check(host));
	return reword(saved_write(&saved_hosts, host, may_replace), EEXIST,
		      "there already is a host named", member_text(host, "name"));
}

struct error *host_remove(const char *name)
{
	return reword(saved_delete(&saved_hosts, name), ENOENT, "no saved host is named", name);
}

struct error *host_find(struct arena *arena, const char *name, struct host *host)
{
	if (!*name)
		return error_new(ERROR_USAGE, "the host's name is empty");
	AUTO_JSON json_object *saved = NULL;
	AUTO(error_free) struct error *err = saved_read(&saved_hosts, name, &saved);
	if (err && err->kind != ERROR_USAGE && err->os_errno != ENOENT)
		return TAKE(err);
	bool is_local = strcmp(name, LOCAL_HOST) == 0;
	*host = saved ? host_of(saved) : (struct host){ name, .address = is_local ? NULL : name };
	host_keep_texts(arena, host);
	return NULL;
}
