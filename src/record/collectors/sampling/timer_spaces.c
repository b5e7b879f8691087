#include "record/collectors/sampling/timer_spaces.h"

#include "base/cursor.h"
#include "base/id_map.h"
#include "inprocess/ring/handover.h"
#include "record/kernel/machine.h"
#include "record/kernel/proc.h"

#define LISTING_LIMIT 65536
#define OBJECT_LIMIT 16384
#define PAGE_SIZE_AT_LEAST 4096ULL

/* The loader knows nothing of code that is compiled at run time, so /proc is read this often. */
#define GENERATED_CODE_REREAD_NS (50 * NS_PER_MS)

/* What one process has sent. */
struct listing {
	struct address_space *space;
	struct id_map starts; /* of the objects in the space */
	uint64_t generation, heard_ns, reread_ns;
	pid_t pid; /* in /proc; 0 if that is not known */
	bool has_proc;
};

struct timer_spaces {
	struct id_map listings; /* by process_key() */
	uint32_t pid_namespace; /* that /proc's ids are of, or 0 */
	uint64_t swept_ns;
};

struct timer_spaces *timer_spaces_new(void)
{
	struct timer_spaces *spaces = NEW(struct timer_spaces);
	spaces->pid_namespace = proc_is_ours() ? own_pid_namespace() : 0;
	return spaces;
}

static void listing_fini(struct listing *listing)
{
	auto_address_space_free(&listing->space);
	id_map_fini(&listing->starts);
}

static void drop_listings(struct timer_spaces *spaces, uint64_t before_ns)
{
	struct id_map kept = { 0 };
	id_map_foreach(slot, &spaces->listings) {
		struct listing *listing = slot->value;
		if (listing->heard_ns >= before_ns) {
			id_map_put(&kept, slot->id, listing);
			continue;
		}
		listing_fini(listing);
		free(listing);
	}
	id_map_fini(&spaces->listings);
	spaces->listings = kept;
}

void timer_spaces_free(struct timer_spaces *spaces)
{
	drop_listings(spaces, UINT64_MAX);
	free(spaces);
}

void timer_spaces_sweep(struct timer_spaces *spaces, uint64_t now_ns)
{
	if (now_ns - spaces->swept_ns <= 2 * LISTING_LIFE_NS)
		return;
	drop_listings(spaces, spaces->swept_ns);
	spaces->swept_ns = now_ns;
}

static uint64_t process_key(const struct sample_note *note)
{
	return (uint64_t)note->pid_namespace << 32 | (uint32_t)note->pid;
}

/* The code in a range, as /proc has it now, and with `wants_generated` all that has no file. */
static bool map_from_proc(struct listing *listing, uint64_t start, uint64_t size,
			  bool wants_generated)
{
	AUTO_TEXT struct text maps = { 0 };
	if (!listing->pid || !proc_read(listing->pid, "maps", &maps))
		return false;
	struct mapping mapping;
	for (char *rest = maps.bytes, *line; (line = strsep(&rest, "\n"));) {
		if (!mapping_parse(line, &mapping))
			continue;
		mapping.pid = listing->pid;
		if (mapping.start - start < size || start - mapping.start < mapping.size ||
		    (wants_generated && !mapping_has_file(&mapping)))
			address_space_map(listing->space, &mapping);
	}
	return true;
}

static void add_object(struct listing *listing, const struct handover_object *object,
		       const char *path, uint64_t time_ns)
{
	if (object->build_id_size > sizeof(object->build_id) ||
	    listing->starts.count == OBJECT_LIMIT || id_map_get(&listing->starts, object->place))
		return;
	id_map_put(&listing->starts, object->place, listing);
	struct mapping mapping = { .start = object->place,
				   .size = object->size,
				   .is_whole_object = true,
				   .path = path,
				   .since_ns = time_ns,
				   .build_id_size = object->build_id_size,
				   .pid = listing->pid };
	memcpy(mapping.build_id, object->build_id, object->build_id_size);
	address_space_map(listing->space, &mapping);
	// The file may have been deleted, or named from another folder than the process's first.
	AUTO_CLOSE int fd = mapping_open(&mapping);
	if (fd < 0)
		map_from_proc(listing, mapping.start, mapping.size, false);
}

void timer_spaces_add_objects(struct timer_spaces *spaces, const struct sample_note *note)
{
	struct listing *listing = id_map_get(&spaces->listings, process_key(note));
	if (!listing && spaces->listings.count == LISTING_LIMIT)
		return;
	listing = listing ?: NEW(struct listing);
	if (!listing->space || note->generation > listing->generation) {
		listing_fini(listing);
		*listing = (struct listing){
			address_space_new(),
			.generation = note->generation,
			.pid = note->pid_namespace == spaces->pid_namespace ? note->pid : 0,
		};
		id_map_put(&spaces->listings, process_key(note), listing);
	}
	listing->heard_ns = note->time_ns;
	for (struct cursor body = cursor_over(note->body, note->size); cursor_remaining(&body);) {
		struct handover_object object = cursor_read(&body, struct handover_object);
		const char *path = cursor_string(&body);
		if (body.overrun)
			return;
		add_object(listing, &object, path, note->time_ns);
		cursor_take(&body, -(strlen(path) + 1) % 8);
	}
}

static void add_generated_code(struct listing *listing, uint64_t ip, uint64_t time_ns)
{
	if (time_ns - listing->reread_ns > GENERATED_CODE_REREAD_NS) {
		listing->reread_ns = time_ns;
		listing->has_proc = map_from_proc(listing, ip, 1, true);
	}
	if (!listing->has_proc)
		address_space_map(listing->space,
				  &(struct mapping){ ip & -PAGE_SIZE_AT_LEAST, PAGE_SIZE_AT_LEAST,
						     .path = "" });
}

struct address_space *timer_spaces_find(struct timer_spaces *spaces, const struct sample_note *note,
					uint64_t ip)
{
	struct listing *listing = id_map_get(&spaces->listings, process_key(note));
	if (listing && note->is_in_generated_code)
		add_generated_code(listing, ip, note->time_ns);
	return listing ? listing->space : NULL;
}
