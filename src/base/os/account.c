#include "base/os/account.h"

#include "base/format/units.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>

static const struct passwd *find_entry(const char *name)
{
	const struct passwd *entry = getpwnam(name);
	if (entry)
		return entry;
	uint64_t uid = 0;
	AUTO(error_free) struct error *no_number = parse_count(name, &uid);
	return no_number || uid >= UINT32_MAX ? NULL : getpwuid(uid);
}

struct error *account_find(struct arena *arena, const char *name, const struct account **out)
{
	const struct passwd *entry = find_entry(name);
	if (!entry)
		return error_new(ERROR_FAILED, "there is no user '%s'", name);
	if (geteuid() != 0 && entry->pw_uid != geteuid())
		return error_new(ERROR_FAILED, "only root can run a command as %s: use sudo", name);
	struct account *account = ARENA_ARRAY(arena, struct account, 1);
	*account = (struct account){
		.name = arena_strdup(arena, entry->pw_name),
		.home = arena_strdup(arena, entry->pw_dir),
		.shell = arena_strdup(arena, *entry->pw_shell ? entry->pw_shell : "/bin/sh"),
		.uid = entry->pw_uid,
		.gid = entry->pw_gid,
		.group_count = 1,
	};
	// A call that fails says how much room it needs.
	do
		account->groups = ARENA_ARRAY(arena, gid_t, account->group_count);
	while (getgrouplist(account->name, account->gid, account->groups, &account->group_count) <
	       0);
	*out = account;
	return NULL;
}

static void unset_all(const char *const *names)
{
	while (*names)
		unsetenv(*names++);
}

static void set_variables(const struct account *account)
{
	// These would have the command take itself for root's, or look in another user's folders.
	unset_all((const char *[]){ "SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_COMMAND",
				    "SUDO_HOME", "PKEXEC_UID", NULL });
	if (strcmp(getenv("HOME") ?: "", account->home) != 0)
		unset_all((const char *[]){ "MAIL", "XDG_CACHE_HOME", "XDG_CONFIG_HOME",
					    "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME",
					    NULL });
	char runtime[32];
	snprintf(runtime, sizeof(runtime), "/run/user/%u", account->uid);
	if (access(runtime, F_OK) == 0)
		setenv("XDG_RUNTIME_DIR", runtime, false);
	setenv("HOME", account->home, true);
	setenv("SHELL", account->shell, true);
	setenv("USER", account->name, true);
	setenv("LOGNAME", account->name, true);
}

bool account_enter(const struct account *account)
{
	set_variables(account);
	return geteuid() != 0 || (setgroups(account->group_count, account->groups) == 0 &&
				  setresgid(account->gid, account->gid, account->gid) == 0 &&
				  setresuid(account->uid, account->uid, account->uid) == 0);
}
