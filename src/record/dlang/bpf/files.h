/*
 * Finds open files and builds their paths, since the kernel refuses bpf_d_path() to these programs.
 */
#pragma once

#include "record/dlang/bpf/strings.h"

#include <linux/magic.h>

#define PATH_DEPTH_LIMIT 512

struct path_walk {
	struct workspace *work;
	const struct dentry *entry, *root;
	const struct mount *mount;
};

/** 0 if the descriptor is not open. */
RUNTIME uint64_t file_of(struct workspace *work, uint64_t fd)
{
	if (!work)
		return 0;
	const struct task_struct *task = (const void *)work->task;
	const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	uint64_t file = 0;
	if (fd < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static long step_to_parent(uint32_t index, struct path_walk *walk)
{
	struct workspace *work = walk->work;
	const struct dentry *entry = walk->entry, *parent = BPF_CORE_READ(entry, d_parent);
	const struct mount *mount = walk->mount;
	if (entry == walk->root)
		return 1;
	if (entry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->entry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->mount = BPF_CORE_READ(mount, mnt_parent);
		return walk->mount == mount;
	}
	uint64_t length = BPF_CORE_READ(entry, d_name.len) & (NAME_LIMIT - 1);
	uint64_t start = work->cursor - length - 1;
	barrier_var(start);
	if (start >= PATH_LIMIT)
		return 1;
	work->path[start] = '/';
	bpf_probe_read_kernel(work->path + start + 1, length, BPF_CORE_READ(entry, d_name.name));
	work->cursor = start;
	walk->entry = parent;
	return entry == parent;
}

static __always_inline int name_path(struct workspace *work, struct string *to,
				     const struct path *path)
{
	const struct task_struct___folders *task = (const void *)work->task;
	struct path_walk walk = {
		.work = work,
		.entry = BPF_CORE_READ(path, dentry),
		.root = BPF_CORE_READ(task, fs, root.dentry),
		.mount = (const void *)((const char *)BPF_CORE_READ(path, mnt) -
					bpf_core_field_offset(struct mount, mnt)),
	};
	work->cursor = PATH_LIMIT - 1;
	work->path[PATH_LIMIT - 1] = '\0';
	bpf_loop(PATH_DEPTH_LIMIT, step_to_parent, &walk, 0);
	const char *name = work->path + (*(volatile uint32_t *)&work->cursor & (PATH_LIMIT - 1));
	if (!*name)
		return put_letter(to, '/');
	bpf_probe_read_kernel_str(to, constants.strsize, name);
	return 0;
}

#define PUT_LITERAL(to, text) (__builtin_memcpy((to)->bytes, text, sizeof(text)), 0)

/** As /proc/PID/fd has it. */
RUNTIME int file_path(struct workspace *work, struct string *to, uint64_t address)
{
	const struct file *file = (const void *)address;
	if (!work || !to)
		return 0;
	if (!file)
		return PUT_LITERAL(to, "<none>");
	const struct dentry *entry = BPF_CORE_READ(file, f_path.dentry);
	switch (BPF_CORE_READ(entry, d_sb, s_magic)) {
	case PIPEFS_MAGIC:
		(void)PUT_LITERAL(to, "pipe:[");
		break;
	case SOCKFS_MAGIC:
		(void)PUT_LITERAL(to, "socket:[");
		break;
	case ANON_INODE_FS_MAGIC:
		(void)PUT_LITERAL(to, "anon_inode:");
		bpf_probe_read_kernel_str(to->bytes + sizeof("anon_inode"),
					  STRSIZE_LEAST - sizeof("anon_inode"),
					  BPF_CORE_READ(entry, d_name.name));
		return 0;
	default:
		return name_path(work, to, &file->f_path);
	}
	append_number(to, BPF_CORE_READ(entry, d_inode, i_ino));
	uint32_t end = string_length(to);
	put_byte(to, end, ']');
	put_byte(to, end + 1, '\0');
	return 0;
}

RUNTIME int file_system(struct workspace *work, struct string *to, uint64_t address)
{
	const struct file *file = (const void *)address;
	if (!work || !to)
		return 0;
	if (!file)
		return PUT_LITERAL(to, "<none>");
	bpf_probe_read_kernel_str(to, STRSIZE_LEAST,
				  BPF_CORE_READ(file, f_path.dentry, d_sb, s_type, name));
	return 0;
}

RUNTIME int task_folder(struct workspace *work, struct string *to, uint64_t address)
{
	const struct task_struct___folders *task = (const void *)address;
	const struct fs_struct *folders = BPF_CORE_READ(task, fs);
	if (!work || !to)
		return 0;
	return folders ? name_path(work, to, &folders->pwd) : PUT_LITERAL(to, "<none>");
}
