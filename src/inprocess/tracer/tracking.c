/* Decides whether a channel that is limited to some processes, by a tracker, records this one. */
#include "inprocess/tracer/ancestry.h"
#include "inprocess/tracer/cancellation.h"
#include "inprocess/tracer/event.h"
#include "inprocess/tracer/thread.h"

#include <unistd.h>

static bool is_listed(const struct channel_tracker *tracker, uint32_t count, enum tracker_kind kind,
		      uint32_t id)
{
	for (uint32_t i = 0; i < count; i++)
		if (tracker->entries[i].kind == kind && tracker->entries[i].id == id)
			return true;
	return !(tracker->kinds & 1U << kind);
}

static bool descends_from_listed(const struct channel_tracker *tracker, uint32_t count, pid_t pid)
{
	for (int depth = 0; pid > 0 && !is_listed(tracker, count, TRACKER_ANCESTOR, pid); depth++)
		pid = depth < ANCESTOR_LIMIT ? parent_of(pid) : 0;
	return pid > 0;
}

static bool decide(const struct ring_writer *writer)
{
	HOLD_CANCELLATION;
	// Pairs with the release that publishes a tracker, which then never changes.
	uint32_t offset = __atomic_load_n(&writer->file->tracker, __ATOMIC_ACQUIRE);
	struct region_view rules;
	window_view_all(writer_rules(writer), &rules);
	const struct channel_tracker *tracker = region_at(rules, offset, sizeof(*tracker));
	uint32_t count = tracker ? tracker->count : 0;
	if (!tracker ||
	    !region_at(rules, offset, sizeof(*tracker) + count * sizeof(*tracker->entries)))
		return !offset;

	// A daemon has been orphaned by the time of its first event, so /proc is not enough.
	bool descends = descends_from_listed(tracker, count, getpid());
	for (int i = 0; i < FORK_PARENT_LIMIT && !descends; i++)
		descends = descends_from_listed(tracker, count, fork_parents[i]);
	uint32_t pid_namespace = tracker->kinds & 1U << TRACKER_PID_NAMESPACE
					 ? namespace_id("/proc/self/ns/pid")
					 : 0;
	return descends && is_listed(tracker, count, TRACKER_PID, getpid()) &&
	       (!pid_namespace ||
		is_listed(tracker, count, TRACKER_PID_NAMESPACE, pid_namespace)) &&
	       is_listed(tracker, count, TRACKER_UID, getuid()) &&
	       is_listed(tracker, count, TRACKER_GID, getgid());
}

/*
 * The answer is cached in the low bit of a word, whose other bits say what it was worked out for.
 */
bool tracker_admits(int attachment, int slot, const struct ring_writer *writer)
{
	uint64_t *known = &process_state.admissions[attachment][slot];
	uint64_t key = (writer->fast.salt + __atomic_load_n(&credential_changes, __ATOMIC_RELAXED))
		       << 1;
	uint64_t cached = __atomic_load_n(known, __ATOMIC_RELAXED);
	if ((cached & ~1ULL) != key) {
		cached = key | decide(writer);
		if (getpid() == process_id())
			__atomic_store_n(known, cached, __ATOMIC_RELAXED);
	}
	return cached & 1;
}
