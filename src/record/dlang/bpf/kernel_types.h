/* The kernel's structures that only scripts read. See record/kernel/bpf/kernel_types.h. */
#pragma once

#include "record/kernel/bpf/kernel_types.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
	int nr_threads;
	int group_exit_code;
	struct pid *pids[4];
};

struct mm_struct {
	unsigned long start_stack, arg_start, arg_end;
};

struct return_instance {
	unsigned long stack, orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
};

/* libbpf ignores the suffix. */
struct task_struct___script {
	uint64_t start_time;
	unsigned int policy;
	int exit_code;
	struct signal_struct *signal;
	struct mm_struct *mm;
	struct uprobe_task *utask;
	struct thread_struct thread;
};

struct qstr {
	uint32_t len;
	const unsigned char *name;
};

struct dentry_operations {
	void *d_dname;
};

struct file_system_type {
	const char *name;
};

struct super_block {
	unsigned long s_magic;
	struct file_system_type *s_type;
};

struct inode {
	unsigned long i_ino;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	const struct dentry_operations *d_op;
	struct super_block *d_sb;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root, pwd;
};

struct task_struct___folders {
	struct fs_struct *fs;
};

struct file {
	struct path f_path;
	unsigned int f_flags;
	int64_t f_pos;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

#pragma clang attribute pop

#define MORE_OF(task) ((const struct task_struct___script *)(task))

/* In signal_struct.pids. */
#define PIDTYPE_PGID 2
#define PIDTYPE_SID 3

/* In task_struct.__state. */
#define TASK_DEAD 0x0080
#define TASK_RTLOCK_WAIT 0x1000
#define TASK_FROZEN 0x8000

#define LEAST_URGENT_PRIO 139
#define PAGE_BYTES 4096
