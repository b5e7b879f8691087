/* The kernel's structures, with only the members that we read. libbpf finds their real offsets. */
#pragma once

/* Has libbpf use the names that registers have inside the kernel. */
#define __VMLINUX_H__

#include "arch/bpf.h"

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
	unsigned int inum;
};

#define NAMESPACE(name)              \
	struct name {                \
		struct ns_common ns; \
	}

NAMESPACE(pid_namespace);
NAMESPACE(cgroup_namespace);
NAMESPACE(ipc_namespace);
NAMESPACE(mnt_namespace);
NAMESPACE(time_namespace);
NAMESPACE(net);

struct new_utsname {
	char nodename[65];
};

struct uts_namespace {
	struct new_utsname name;
	struct ns_common ns;
};

struct nsproxy {
	struct uts_namespace *uts_ns;
	struct ipc_namespace *ipc_ns;
	struct mnt_namespace *mnt_ns;
	struct net *net_ns;
	struct time_namespace *time_ns;
	struct cgroup_namespace *cgroup_ns;
};

struct uid_gid_extent {
	uint32_t first, lower_first, count;
};

struct uid_gid_map {
	uint32_t nr_extents;
	struct uid_gid_extent extent[5];
	struct uid_gid_extent *forward; /* in place of `extent`, if there are more */
};

struct user_namespace {
	struct uid_gid_map uid_map, gid_map;
	struct ns_common ns;
};

typedef struct {
	uint32_t val;
} kuid_t;

typedef struct {
	uint32_t val;
} kgid_t;

struct cred {
	kuid_t uid, euid, suid;
	kgid_t gid, egid, sgid;
	struct user_namespace *user_ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

struct task_struct {
	struct thread_info thread_info;
	unsigned int __state;
	unsigned int flags;
	int prio, static_prio, normal_prio;
	struct sched_entity se;
	int exit_state, exit_signal;
	int pid;
	int tgid;
	char comm[16];
	struct task_struct *group_leader, *real_parent;
	struct pid *thread_pid;
	const struct cred *real_cred;
	struct nsproxy *nsproxy;
	struct files_struct *files;
};

struct linux_binprm {
	const char *filename;
};

struct irqaction {
	const char *name;
};

struct page {
	unsigned long flags;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

/* In task_struct.flags. */
#define PF_KTHREAD 0x00200000

/* In task_struct.__state and exit_state. */
#define TASK_INTERRUPTIBLE 0x0001
#define TASK_UNINTERRUPTIBLE 0x0002
#define TASK_STOPPED 0x0004
#define TASK_TRACED 0x0008
#define TASK_PARKED 0x0040
#define TASK_DEAD 0x0080
#define TASK_NOLOAD 0x0400
#define TASK_NEW 0x0800

/* LTTng's priorities are the kernel's less this. */
#define MAX_RT_PRIO 100
#define DEFAULT_PRIO 120
