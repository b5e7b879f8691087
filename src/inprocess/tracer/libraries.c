/* Listing what is loaded in this process, so that readers can turn addresses into names. */
#include "inprocess/ring/map_budget.h"
#include "inprocess/ring/objects.h"
#include "inprocess/tracer/event.h"

#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <tracelight/detail/slots.h>
#include <unistd.h>

static struct tracelight_abi_event events[DUMP_CLASS_COUNT];

/* The loader's counts when we last looked. */
struct loader_counts {
	uint64_t loads, unloads;
};

static struct loader_counts last_counts;

/* The segment that begins with the ELF header. */
static const ElfW(Phdr) * first_segment(const struct dl_phdr_info *info)
{
	for (int i = 0; i < info->dlpi_phnum; i++)
		if (info->dlpi_phdr[i].p_type == PT_LOAD && info->dlpi_phdr[i].p_offset == 0)
			return &info->dlpi_phdr[i];
	return NULL;
}

struct key_search {
	uintptr_t address;
	uintptr_t start, end; /* of the segment that it was found in */
	uint64_t key;
	uint64_t unloads;
};

static int search_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct key_search *search = context;
	(void)size;
	if (search->unloads == info->dlpi_subs && search->address >= search->start &&
	    search->address < search->end)
		return 1;
	for (int i = 0; i < info->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
		uintptr_t start = info->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz &&
		    first_segment(info)) {
			uint64_t key = object_key(
				(const void *)(info->dlpi_addr + first_segment(info)->p_vaddr));
			*search = (struct key_search){ search->address, start,
						       start + segment->p_memsz, key,
						       info->dlpi_subs };
			return 1;
		}
	}
	return 0;
}

uint64_t object_key_at(const void *address)
{
	static struct key_search search;
	search.address = (uintptr_t)address;
	return dl_iterate_phdr(search_object, &search) ? search.key : 0;
}

static void emit(const struct dump_sink *sink, enum dump_class class, const void *slots,
		 size_t slots_size, const struct tracelight_abi_piece *pieces, size_t piece_count)
{
	(void)sink, (void)slots_size, (void)piece_count;
	event_emit(&events[class], &(struct event_values){ .slots = slots, .pieces = pieces });
}

static const struct dump_sink sink = { .emit = emit };

struct listing {
	uint64_t to_skip;
	bool is_of_new_ones;
};

static int list_object(struct dl_phdr_info *info, size_t size, void *context)
{
	struct listing *listing = context;
	(void)size;
	if (listing->to_skip) {
		listing->to_skip--;
		return 0;
	}
	const ElfW(Phdr) *segment = first_segment(info);
	uintptr_t start = segment ? info->dlpi_addr + segment->p_vaddr : 0;
	char path[PATH_MAX];
	struct loaded_object object = {
		.path = realpath(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", path)
				?: info->dlpi_name,
	};
	if (segment && object_read((const void *)start, segment->p_filesz, start, &object))
		dump_object(&sink, &object, listing->is_of_new_ones);
	return 0;
}

static int read_counts(struct dl_phdr_info *info, size_t size, void *counts)
{
	(void)size;
	*(struct loader_counts *)counts =
		(struct loader_counts){ info->dlpi_adds, info->dlpi_subs };
	return 1;
}

static int count_object(struct dl_phdr_info *info, size_t size, void *count)
{
	(void)info, (void)size;
	++*(uint64_t *)count;
	return 0;
}

/* New objects come last in the loader's list. After an unload, all are listed again. */
static void list_objects(struct loader_counts before, struct loader_counts now)
{
	if (before.loads && before.unloads == now.unloads &&
	    TRACELIGHT__IS_ON(events[DUMP_LOAD].enabled)) {
		uint64_t count = 0;
		dl_iterate_phdr(count_object, &count);
		dl_iterate_phdr(
			list_object,
			&(struct listing){ count - MIN(count, now.loads - before.loads), true });
	} else if (TRACELIGHT__IS_ON(events[DUMP_BIN_INFO].enabled)) {
		char name[16] = "";
		prctl(PR_GET_NAME, name);
		dump_start(&sink, name);
		dl_iterate_phdr(list_object, &(struct listing){ 0 });
		dump_end(&sink);
	}
}

void tracelight_abi_libraries_changed(void)
{
	int saved_errno = library_enter();
	struct loader_counts before = last_counts;
	dl_iterate_phdr(read_counts, &last_counts);
	if (before.loads != last_counts.loads || !events[0].name) {
		if (before.loads)
			map_budget_update();
		for (int i = 0; i < DUMP_CLASS_COUNT; i++) {
			if (!events[i].name)
				events[i] = dump_event(i);
			event_register(&events[i]);
		}
		for (int i = 0; i < attachment_count; i++)
			__atomic_fetch_add(&attachments[i].hub->load_count, 1, __ATOMIC_RELAXED);
		list_objects(before, last_counts);
	}
	library_leave(saved_errno);
}
