/*
 * Writing a file of the host's in parts. They go into a draft, which takes the file's name with the
 * last one. The drafts are this agent's, so a cut link leaves neither a fragment nor a leftover.
 */
#include "base/lock.h"
#include "record/remote/agent/agent_verbs.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

/* Past this the one that has waited longest goes, since its client may have left in the middle. */
#define UPLOAD_LIMIT 64

struct upload {
	uint64_t id, size;
	struct draft *draft;
};

static pthread_mutex_t uploads_lock;
static VECTOR(struct upload) uploads; /* those that wait for a part, in the order of their last */

static void upload_fini(struct upload *upload)
{
	auto_draft_free(&upload->draft);
}

/* Under the lock. */
static struct upload take_at(struct upload *place)
{
	struct upload upload = *place;
	memmove(place, place + 1, (uploads.items + --uploads.count - place) * sizeof(*place));
	return upload;
}

/* It has no draft if there is none with that id. */
static struct upload take(uint64_t id)
{
	HOLD(&uploads_lock);
	vector_foreach(upload, &uploads)
		if (upload->id == id)
			return take_at(upload);
	return (struct upload){ 0 };
}

static void put_back(struct upload *upload)
{
	HOLD(&uploads_lock);
	if (uploads.count == UPLOAD_LIMIT)
		draft_free(take_at(uploads.items).draft);
	vector_push(&uploads, *upload);
	upload->draft = NULL;
}

void uploads_drop_all(void)
{
	vector_foreach(upload, &uploads)
		upload_fini(upload);
	vector_fini(&uploads);
}

/* A file of the kernel's, such as /proc/sys/vm/swappiness, takes a value and cannot be replaced. */
static bool is_kernel_setting(const char *path)
{
	static const unsigned long kinds[] = { PROC_SUPER_MAGIC,   SYSFS_MAGIC,
					       TRACEFS_MAGIC,	   DEBUGFS_MAGIC,
					       CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC };
	struct statfs system;
	bool exists = statfs(path, &system) == 0;
	for (size_t i = 0; exists && i < ARRAY_SIZE(kinds); i++)
		if ((unsigned long)system.f_type == kinds[i])
			return true;
	return false;
}

static struct error *check_unchanged(struct agent_call *call, const char *path)
{
	if (!member(call->request, "digest"))
		return NULL;
	AUTO_TEXT struct text bytes = { 0 };
	AUTO_JSON json_object *now = json_object_new_object();
	AUTO(error_free) struct error *err = file_read_part(path, 0, &bytes, now);
	if (err && err->os_errno != ENOENT)
		return TAKE(err);
	if (member_is(now, "digest", member_text(call->request, "digest")) &&
	    !member_flag(now, "more"))
		return NULL;
	call->code = "changed";
	return error_new(ERROR_FAILED, "%s has changed since it was read", path);
}

static struct error *begin(struct agent_call *call, const char *path, struct upload *upload)
{
	struct stat status;
	if (stat(path, &status) == 0)
		TRY(file_check_regular(path, &status));
	// Not a count, which the agent of the next connection would repeat.
	upload->id = (uint64_t)arc4random() + 1;
	return draft_open(AT_FDCWD, path,
			  FILE_UMASK | (member_flag(call->request, "replace") ? FILE_REPLACE : 0),
			  &upload->draft);
}

struct error *agent_verb_upload(struct agent_call *call)
{
	json_object *request = call->request;
	const char *path = member_text(request, "path");
	uint64_t offset = member_number(request, "offset");
	bool has_more = member_flag(request, "more");
	if (!offset && !has_more && member_flag(request, "replace") && is_kernel_setting(path))
		return check_unchanged(call, path) ?: file_write_in_place(path, 0, call->payload);

	AUTO_FINI(upload) upload = take(member_number(request, "upload"));
	if (!member(request, "upload"))
		TRY(begin(call, path, &upload));
	if (!upload.draft || upload.size != offset)
		return error_new(ERROR_FAILED,
				 "writing %s was interrupted, so it is as it was before", path);
	if (!write_all(draft_fd(upload.draft), call->payload->bytes, call->payload->length))
		return error_os(errno, "writing %s", path);
	upload.size += call->payload->length;
	if (!has_more)
		return check_unchanged(call, path) ?: draft_commit(upload.draft);
	member_set_number(call->result, "upload", upload.id);
	put_back(&upload);
	return NULL;
}

struct error *agent_verb_drop_upload(struct agent_call *call)
{
	struct upload upload = take(member_number(call->request, "upload"));
	upload_fini(&upload);
	return NULL;
}
