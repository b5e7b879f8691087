/* Whether a channel that is limited to some processes takes this one. */
#include "base/cleanup.h"
#include "tracer/event.h"
#include "tracer/thread.h"

#include <fcntl.h>
#include <string.h>

#define ANCESTOR_LIMIT 256

static pid_t parent_of(pid_t pid)
{
	char digits[16] = "", path[32], stat[128] = "";
	char *first = digits + sizeof(digits) - 1;
	for (; pid; pid /= 10)
		*--first = (char)('0' + pid % 10);
	stpcpy(stpcpy(stpcpy(path, "/proc/"), first), "/stat");
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *name_end =
		fd >= 0 && read(fd, stat, sizeof(stat) - 8) > 0 ? strrchr(stat, ')') : NULL;
	return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

static bool is_listed(const struct channel_tracker *tracker, uint32_t count, enum tracker_kind kind,
		      uint32_t id)
{
	for (uint32_t i = 0; i < count; i++)
		if (tracker->entries[i].kind == kind && tracker->entries[i].id == id)
			return true;
	return !(tracker->kinds & 1U << kind);
}

static bool decide(const struct ring_writer *writer)
{
	// Pairs with the release that publishes a tracker, which then never changes.
	uint32_t offset = __atomic_load_n(&writer->file->tracker, __ATOMIC_ACQUIRE);
	struct region_view rules;
	window_view_all(writer_rules(writer), &rules);
	const struct channel_tracker *tracker = region_at(rules, offset, sizeof(*tracker));
	uint32_t count = tracker ? tracker->count : 0;
	if (!tracker ||
	    !region_at(rules, offset, sizeof(*tracker) + count * sizeof(*tracker->entries)))
		return !offset;

	pid_t ancestor = getpid();
	for (int depth = 0; ancestor > 0 && !is_listed(tracker, count, TRACKER_ANCESTOR, ancestor);
	     depth++)
		ancestor = depth < ANCESTOR_LIMIT ? parent_of(ancestor) : 0;
	return ancestor > 0 && is_listed(tracker, count, TRACKER_PID, getpid()) &&
	       is_listed(tracker, count, TRACKER_UID, getuid()) &&
	       is_listed(tracker, count, TRACKER_GID, getgid());
}

bool tracker_admits(int attachment, int slot, const struct ring_writer *writer)
{
	uint64_t *known = &incarnation.admissions[attachment][slot];
	uint64_t question = (writer->salt + process_epoch()) << 1;
	uint64_t answer = __atomic_load_n(known, __ATOMIC_RELAXED);
	if ((answer & ~1ULL) != question) {
		answer = question | decide(writer);
		__atomic_store_n(known, answer, __ATOMIC_RELAXED);
	}
	return answer & 1;
}
