/*
 * Reads a thread's identity: its ids inside and outside its namespaces, its name and its priority.
 */
#pragma once

#include "record/kernel/bpf/kernel_types.h"
#include "record/kernel/shared.h"

#define OVERFLOW_ID 65534
#define EXITING_THREAD_LIMIT 4096

/*
 * An object file that needs less of the identity may lower this, and save two of BPF's eight
 * frames.
 */
#ifndef IDENTITY_LIMIT
#define IDENTITY_LIMIT IDENTITY_WHOLE
#endif

const volatile struct kernel_settings settings SEC(".rodata.settings");
struct kernel_control control SEC(".data.control");

/* The namespace ids of exiting threads, which give those up before their last context switch. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, EXITING_THREAD_LIMIT);
	__type(key, int32_t);
	__type(value, struct own_ids);
} exiting SEC(".maps");

static __always_inline void copy_name(char *to, const struct task_struct *task)
{
	((uint64_t *)to)[0] = ((const uint64_t *)task->comm)[0];
	((uint64_t *)to)[1] = ((const uint64_t *)task->comm)[1];
}

/* A kernel that is built for one CPU has no such field. */
static __always_inline uint32_t cpu_of(const struct task_struct *task)
{
	return bpf_core_field_exists(task->thread_info.cpu) ? task->thread_info.cpu : 0;
}

static __always_inline const struct upid *id_at_level(const struct pid *pid, uint32_t level)
{
	// The verifier of Linux 6.1 does not bound a product.
	uint32_t offset = level * bpf_core_type_size(struct upid) & 0xfff;
	return (const void *)((const char *)pid->numbers + offset);
}

/** The thread's id in its pid namespace at this depth, or 0 if it has none so deep. */
static __always_inline int id_within(const struct task_struct *task, uint32_t level)
{
	if (!level)
		return task->pid;
	const struct pid *pid = task->thread_pid;
	const struct upid *id = id_at_level(pid, level);
	return level <= pid->level ? BPF_CORE_READ(id, nr) : 0;
}

static __always_inline uint32_t pid_namespace_of(const struct task_struct *task)
{
	const struct pid *pid = task->thread_pid;
	// Only at a fixed offset can it be loaded with no call.
	if (!pid->level)
		return pid->numbers[0].ns->ns.inum;
	const struct upid *id = id_at_level(pid, pid->level);
	return BPF_CORE_READ(id, ns, ns.inum);
}

static __always_inline struct own_ids own_ids_of(const struct task_struct *task)
{
	const struct pid *thread = BPF_CORE_READ(task, thread_pid);
	const struct own_ids *kept =
		thread ? NULL
		       : bpf_map_lookup_elem(&exiting, &(int32_t){ BPF_CORE_READ(task, pid) });
	if (kept)
		return *kept;
	uint32_t level = BPF_CORE_READ(thread, level);
	const struct upid *id = id_at_level(thread, level);
	const struct upid *leader =
		id_at_level(BPF_CORE_READ(task, group_leader, thread_pid), level);
	return (struct own_ids){ BPF_CORE_READ(leader, nr), BPF_CORE_READ(id, nr),
				 BPF_CORE_READ(id, ns, ns.inum) };
}

struct id_search {
	const struct uid_gid_extent *extents;
	uint32_t id, found;
};

static long try_extent(uint32_t index, struct id_search *search)
{
	uint32_t extent[3]; /* as in struct uid_gid_extent */
	bpf_probe_read_kernel(extent, sizeof(extent),
			      (const uint32_t *)search->extents + 3UL * index);
	if (search->id - extent[1] >= extent[2])
		return 0;
	search->found = extent[0] + (search->id - extent[1]);
	return 1;
}

/** What a user or group id is called inside a user namespace. */
__noinline uint32_t id_in_namespace(uint64_t user_ns, uint32_t is_group, uint32_t id)
{
	const struct user_namespace *namespace = (const void *)user_ns;
	const struct uid_gid_map *map = &namespace->uid_map;
	barrier_var(map);
	if (is_group)
		map = &namespace->gid_map;
	uint32_t count = BPF_CORE_READ(map, nr_extents);
	struct id_search search = { .extents = map->extent, .id = id, .found = OVERFLOW_ID };
	if (count > sizeof(map->extent) / sizeof(*map->extent))
		search.extents = BPF_CORE_READ(map, forward);
	bpf_loop(count, try_extent, &search, 0);
	return search.found;
}

static __always_inline uint64_t user_namespace_of(const struct task_struct *task)
{
	return (uint64_t)BPF_CORE_READ(task, real_cred, user_ns);
}

/* In the order of struct kernel_identity. */
static __always_inline void read_credentials(uint32_t *uids, uint32_t *gids,
					     const struct task_struct *task)
{
	const struct cred *cred = task->real_cred;
	uids[0] = BPF_CORE_READ(cred, uid.val);
	uids[1] = BPF_CORE_READ(cred, euid.val);
	uids[2] = BPF_CORE_READ(cred, suid.val);
	gids[0] = BPF_CORE_READ(cred, gid.val);
	gids[1] = BPF_CORE_READ(cred, egid.val);
	gids[2] = BPF_CORE_READ(cred, sgid.val);
}

/* A kernel that is built without a kind of namespace may not describe its structure. */
#define NAMESPACE_ID(proxy, member, type) \
	(bpf_core_field_exists(struct type, ns) ? BPF_CORE_READ(proxy, member, ns.inum) : 0)

static __always_inline void identify_surroundings(struct kernel_identity *identity,
						  const struct task_struct *task)
{
	uint64_t user_ns = user_namespace_of(task);
	read_credentials(identity->uids, identity->gids, task);
	for (int i = 0; i < 3; i++) {
		identity->vuids[i] = id_in_namespace(user_ns, false, identity->uids[i]);
		identity->vgids[i] = id_in_namespace(user_ns, true, identity->gids[i]);
	}

	const struct nsproxy *proxy = task->nsproxy;
	identity->cgroup_ns = NAMESPACE_ID(proxy, cgroup_ns, cgroup_namespace);
	identity->ipc_ns = NAMESPACE_ID(proxy, ipc_ns, ipc_namespace);
	identity->mnt_ns = NAMESPACE_ID(proxy, mnt_ns, mnt_namespace);
	identity->net_ns = NAMESPACE_ID(proxy, net_ns, net);
	identity->time_ns = NAMESPACE_ID(proxy, time_ns, time_namespace);
	identity->user_ns = task->real_cred->user_ns->ns.inum;
	identity->uts_ns = proxy->uts_ns->ns.inum;
	bpf_probe_read_kernel(identity->hostname, sizeof(proxy->uts_ns->name.nodename),
			      proxy->uts_ns->name.nodename);
}

/* False if the parent has changed meanwhile. Only RCU keeps the old one from being freed. */
static __always_inline bool identify_parent(struct kernel_identity *identity,
					    const struct task_struct *task, uint32_t level)
{
	const struct task_struct *parent = task->real_parent;
	identity->ppid = parent->tgid;
	identity->vppid = id_within(parent->group_leader, level);
	barrier();
	return task->real_parent == parent;
}

/** Fill in the first `size` bytes: IDENTITY_BASIC, IDENTITY_USUAL or IDENTITY_WHOLE. */
static __always_inline void identify(struct kernel_identity *identity,
				     const struct task_struct *task, uint32_t size)
{
	uint32_t level = task->thread_pid->level;
	identity->pid = task->tgid;
	identity->tid = task->pid;
	identity->vpid = id_within(task->group_leader, level);
	identity->vtid = id_within(task, level);
	copy_name(identity->name, task);
	const struct own_ids *kept =
		task->thread_pid ? NULL : bpf_map_lookup_elem(&exiting, &(int32_t){ task->pid });
	if (kept) {
		identity->vpid = kept->pid;
		identity->vtid = kept->tid;
	}
	if (size == IDENTITY_BASIC)
		return;

	// A sleepable program holds no RCU lock.
	if (!identify_parent(identity, task, level))
		identify_parent(identity, task, level);
	identity->prio = task->prio - MAX_RT_PRIO;
	identity->nice = task->static_prio - DEFAULT_PRIO;
	identity->pid_ns = kept ? kept->pid_ns : pid_namespace_of(task);
	if (size == IDENTITY_WHOLE && size <= IDENTITY_LIMIT)
		identify_surroundings(identity, task);
}

/** A hash that changes whenever identify()'s result would, at a fraction of the cost. */
static __always_inline uint64_t identity_hash(const struct task_struct *task, uint32_t size)
{
	const uint64_t *name = (const uint64_t *)task->comm;
	uint64_t ids = (uint64_t)task->real_parent->tgid << 32 | (uint32_t)task->pid;
	uint64_t rest = size ^ (uint32_t)task->prio << 20 ^ (uint32_t)task->static_prio << 10;
	if (size == IDENTITY_WHOLE && size <= IDENTITY_LIMIT) // these are replaced, not changed
		rest += (uint64_t)BPF_CORE_READ(task, real_cred) * 3 +
			(uint64_t)BPF_CORE_READ(task, nsproxy) * 5;
	return (ids * 0x9e3779b97f4a7c15 + name[0]) * 0xbf58476d1ce4e5b9 +
	       name[1] * 0x94d049bb133111eb + rest * 0xd6e8feb86659fd93;
}
