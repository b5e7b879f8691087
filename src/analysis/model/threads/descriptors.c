/*
 * A process's table of descriptors. It is made of pages that a child shares with its parent until
 * either changes one, so a fork costs little however many files are open.
 */
#include "analysis/model/state.h"

/* The kernel's default for fs.nr_open. Higher descriptors go unnamed. */
#define MAX_DESCRIPTORS (1 << 20)
#define PAGE_DESCRIPTORS 64

struct descriptor {
	struct open_file *file; /* NULL if closed or unknown */
	bool closes_on_exec;
};

struct descriptor_page {
	uint32_t refs;
	struct descriptor descriptors[PAGE_DESCRIPTORS];
};

int64_t process_fd_limit(const struct process *process)
{
	return (int64_t)process->descriptor_pages.count * PAGE_DESCRIPTORS;
}

static const struct descriptor *descriptor_at(const struct process *process, int64_t fd)
{
	static const struct descriptor closed;
	uint64_t index = (uint64_t)fd / PAGE_DESCRIPTORS;
	const struct descriptor_page *page = index < process->descriptor_pages.count
						     ? process->descriptor_pages.items[index]
						     : NULL;
	return page ? &page->descriptors[fd % PAGE_DESCRIPTORS] : &closed;
}

/* Calls that were lost or not recorded may have given the descriptor to another file. */
static struct open_file *known_file(const struct process *process, int64_t fd)
{
	struct open_file *file = descriptor_at(process, fd)->file;
	bool is_known = file && file->since_ns >= process->host->files_stale_before_ns &&
			!is_lost_since(process->host, IN_KERNEL, file->since_ns);
	return is_known ? file : NULL;
}

const char *process_file_name(const struct process *process, int64_t fd)
{
	const struct open_file *file = known_file(process, fd);
	return file ? file->name : NULL;
}

bool process_fd_closes_on_exec(const struct process *process, int64_t fd)
{
	return descriptor_at(process, fd)->closes_on_exec;
}

struct open_file *file_ref(const struct process *process, int64_t fd)
{
	struct open_file *file = known_file(process, fd);
	if (file)
		file->refs++;
	return file;
}

void file_unref(struct open_file *file)
{
	if (file && !--file->refs)
		free(file);
}

static void page_unref(struct descriptor_page *page)
{
	if (!page || --page->refs)
		return;
	for (size_t i = 0; i < PAGE_DESCRIPTORS; i++)
		file_unref(page->descriptors[i].file);
	free(page);
}

static struct descriptor_page *page_to_change(struct process *process, size_t index)
{
	struct descriptor_page *old = *vector_slot(&process->descriptor_pages, index);
	if (old && old->refs == 1)
		return old;
	struct descriptor_page *page = NEW(struct descriptor_page);
	page->refs = 1;
	for (size_t i = 0; old && i < PAGE_DESCRIPTORS; i++) {
		page->descriptors[i] = old->descriptors[i];
		if (page->descriptors[i].file)
			page->descriptors[i].file->refs++;
	}
	page_unref(old);
	return process->descriptor_pages.items[index] = page;
}

void descriptor_set(struct process *process, int64_t fd, struct open_file *file,
		    bool closes_on_exec)
{
	if (fd < 0 || fd >= MAX_DESCRIPTORS || (!file && !descriptor_at(process, fd)->file)) {
		file_unref(file);
		return;
	}
	struct descriptor_page *page = page_to_change(process, fd / PAGE_DESCRIPTORS);
	struct descriptor *descriptor = &page->descriptors[fd % PAGE_DESCRIPTORS];
	file_unref(descriptor->file);
	*descriptor = (struct descriptor){ file, file && closes_on_exec };
}

void descriptors_inherit(struct process *child, const struct process *parent)
{
	descriptors_clear(child);
	vector_foreach(page, &parent->descriptor_pages) {
		if (*page)
			(*page)->refs++;
		vector_push(&child->descriptor_pages, *page);
	}
}

void descriptors_close_on_exec(struct process *process)
{
	for (int64_t fd = 0; fd < process_fd_limit(process); fd++)
		if (process_fd_closes_on_exec(process, fd))
			descriptor_set(process, fd, NULL, false);
}

void descriptors_clear(struct process *process)
{
	vector_foreach(page, &process->descriptor_pages)
		page_unref(*page);
	vector_fini(&process->descriptor_pages);
}
