#include "inprocess/tracer/thread.h"

#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

__thread struct thread this_thread __attribute__((tls_model("initial-exec")));

uint32_t credential_changes;

/* Survives a fork, so that a child's epochs differ from its parent's. */
static uint64_t last_epoch;

static uint64_t next_epoch(void)
{
	return __atomic_add_fetch(&last_epoch, 0xd1342543de82ef95, __ATOMIC_RELAXED);
}

void threads_forget_identity(void)
{
	__atomic_store_n(&process_state.epoch, next_epoch(), __ATOMIC_RELAXED);
}

static uint32_t namespace_changes;

void threads_forget_namespaces(void)
{
	__atomic_fetch_add(&namespace_changes, 1, __ATOMIC_RELAXED);
	threads_forget_identity();
}

void tracelight_abi_identity_changed(void)
{
	__atomic_fetch_add(&credential_changes, 1, __ATOMIC_RELAXED);
	process_id();
	threads_forget_namespaces();
}

uint32_t namespace_id(const char *path)
{
	struct stat link;
	return stat(path, &link) == 0 ? link.st_ino : 0;
}

/* After a chroot there may be no /proc. What the process last saw there is then the best guess. */
static uint32_t read_namespace(int index, const char *path)
{
	static uint32_t last_seen[ARRAY_SIZE(this_thread.identity.namespaces)];
	uint32_t id = namespace_id(path) ?: __atomic_load_n(&last_seen[index], __ATOMIC_RELAXED);
	__atomic_store_n(&last_seen[index], id, __ATOMIC_RELAXED);
	return id;
}

static uint32_t read_pid_namespace(void)
{
	return read_namespace(IDENTITY_PID_NAMESPACE, "/proc/thread-self/ns/pid");
}

uint32_t process_pid_namespace(void)
{
	if (!__atomic_load_n(&process_state.pid_namespace, __ATOMIC_RELAXED))
		__atomic_store_n(&process_state.pid_namespace, read_pid_namespace(),
				 __ATOMIC_RELAXED);
	return __atomic_load_n(&process_state.pid_namespace, __ATOMIC_RELAXED);
}

static COLD void read_identity(struct identity *identity, uint32_t flags)
{
	pid_t pid = getpid();
	uint32_t changes = __atomic_load_n(&namespace_changes, __ATOMIC_RELAXED);
	bool knows_namespaces = identity->pid == pid && this_thread.flags == flags &&
				this_thread.namespace_changes == changes;
	identity->tid = gettid();
	identity->pthread_id = pthread_self();
	prctl(PR_GET_NAME, identity->name);
	if (flags & CHANNEL_WITH_IDS) {
		getresuid(&identity->uids[0], &identity->uids[1], &identity->uids[2]);
		getresgid(&identity->gids[0], &identity->gids[1], &identity->gids[2]);
	}
	if (knows_namespaces)
		return;
#define READ_NAMESPACE(index, name) \
	identity->namespaces[index] = read_namespace(index, "/proc/thread-self/ns/" #name);
	if (flags & CHANNEL_WITH_NAMESPACES) {
		IDENTITY_NAMESPACES(READ_NAMESPACE)
	} else if (flags & CHANNEL_WITH_PID_NAMESPACE || !rseq_area_offset()) {
		identity->namespaces[IDENTITY_PID_NAMESPACE] =
			pid == process_id() ? process_pid_namespace() : read_pid_namespace();
	}
	__atomic_signal_fence(__ATOMIC_RELEASE);
	this_thread.namespace_changes = changes;
	identity->pid = pid;
}

static uint64_t process_epoch(void)
{
	uint64_t epoch = __atomic_load_n(&process_state.epoch, __ATOMIC_RELAXED);
	if (unlikely(!epoch)) {
		uint64_t fresh = next_epoch();
		if (__atomic_compare_exchange_n(&process_state.epoch, &epoch, fresh, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			epoch = fresh;
	}
	return epoch;
}

struct author thread_as_author(uint32_t flags)
{
	uint64_t epoch = process_epoch();
	struct identity *identity = &this_thread.identity;
	flags = (flags | this_thread.flags) & CHANNEL_IDENTITY_FLAGS;
	bool is_vfork_child = false;
	if (unlikely(this_thread.epoch != epoch || this_thread.flags != flags)) {
		// A handler that interrupts this finds the old state, and writes the same values.
		read_identity(identity, flags);
		__atomic_signal_fence(__ATOMIC_RELEASE);
		this_thread.flags = flags;
		// A child of vfork shares these variables with its parent, so it marks them stale.
		is_vfork_child = identity->pid != process_id();
		this_thread.epoch = is_vfork_child ? 0 : epoch;
	}
	return (struct author){
		.epoch = is_vfork_child ? next_epoch() : epoch,
		.lacks_rseq = is_vfork_child,
		.identity = identity,
		.holder = RING_HOLDER(identity->namespaces[IDENTITY_PID_NAMESPACE], identity->pid),
	};
}
