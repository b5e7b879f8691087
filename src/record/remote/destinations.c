#include "record/remote/destinations.h"

#include "base/os/files.h"
#include "base/os/home.h"
#include "record/remote/agent/agent_verbs.h"
#include "record/remote/transfer.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

char *session_spool(json_object *description)
{
	AUTO_FREE char *path = xstrdup(member_text(description, "path") ?: "");
	char *slash = strrchr(path, '/');
	if (!member(description, "destination") || !slash || strcmp(slash + 1, SPOOL_TRACE) != 0)
		return NULL;
	*slash = '\0';
	return is_spool_id(basename(path)) ? xstrdup(basename(path)) : NULL;
}

static char *link_path(const char *spool)
{
	return xasprintf("%s/streams/%s", tracelight_home(), spool);
}

char *destination_find(const char *spool)
{
	AUTO_FREE char *link = link_path(spool);
	char target[PATH_MAX] = "";
	return readlink(link, target, sizeof(target) - 1) > 0 ? xstrdup(target) : NULL;
}

void destination_forget(const char *spool)
{
	AUTO_FREE char *link = link_path(spool);
	unlink(link);
}

struct error *destination_note(const char *folder)
{
	AUTO_JSON json_object *source = transfer_source(folder);
	const char *spool = member_text(source, "spool") ?: "";
	AUTO_FREE char *place = realpath(folder, NULL);
	if (!place || !is_spool_id(spool) || member_flag(source, "job"))
		return NULL;
	AUTO_FREE char *known = destination_find(spool);
	if (known ? strcmp(known, place) == 0 : member_is(source, "destination", place))
		return NULL;
	AUTO_FREE char *links = link_path(""), *link = link_path(spool);
	TRY(make_folders(links, 0));
	unlink(link);
	return private_symlink(place, link) < 0 && errno != EEXIST
		       ? error_os(errno, "making %s", link)
		       : NULL;
}
