#include "instruments/tray_reader.h"

#include "base/cursor.h"
#include "base/id_map.h"
#include "instruments/private_folder.h"
#include "kernel/machine.h"
#include "ring/ticks.h"
#include "ring/tray.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LISTING_LIMIT 65536

/* The latest that one process sent. */
struct listing {
	struct address_space *space;
	uint64_t time_ns;
};

struct tray_reader {
	struct collector_host *host;
	struct private_folder *folder;
	struct tray *tray;
	uint32_t pid_namespace; /* that /proc's ids are of, or 0 */
	uint64_t counted_lost, swept_ns;
	struct id_map listings; /* by process_key() */
	struct note note;	/* a copy that no program can change */
};

struct error *tray_reader_open(struct collector_host *host, const char *variable,
			       uint64_t period_ns, struct tray_reader **out)
{
	AUTO(tray_reader_close) struct tray_reader *reader = NEW(struct tray_reader);
	reader->host = host;
	host->is_unhurried = true;
	reader->pid_namespace = proc_is_ours() ? own_pid_namespace() : 0;
	TRY(private_folder_create(&reader->folder));
	const char *path = private_folder_secret(reader->folder);
	AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || fchmod(fd, 0666) < 0 || ftruncate(fd, sizeof(struct tray)) < 0 ||
	    fallocate(fd, 0, 0, offsetof(struct tray, notes)) < 0)
		return error_os(errno, "creating a file for samples in shared memory");
	void *tray = mmap(NULL, sizeof(struct tray), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tray == MAP_FAILED)
		return error_os(errno, "mapping a file for samples");
	reader->tray = tray;
	reader->tray->period_ns = period_ns;
	reader->tray->stack_size = host->sampling.stack_size;
	setenv(variable, path, true);
	*out = TAKE(reader);
	return NULL;
}

static void drop_listings(struct tray_reader *reader, uint64_t before_ns)
{
	struct id_map kept = { 0 };
	id_map_foreach(slot, &reader->listings) {
		struct listing *listing = slot->value;
		if (listing->time_ns >= before_ns) {
			id_map_put(&kept, slot->id, listing);
			continue;
		}
		address_space_free(listing->space);
		free(listing);
	}
	id_map_fini(&reader->listings);
	reader->listings = kept;
}

void tray_reader_close(struct tray_reader *reader)
{
	drop_listings(reader, UINT64_MAX);
	if (reader->tray)
		munmap(reader->tray, sizeof(*reader->tray));
	if (reader->folder)
		private_folder_remove(reader->folder);
	free(reader);
}

static uint64_t process_key(const struct note *note)
{
	return (uint64_t)note->pid_namespace << 32 | (uint32_t)note->pid;
}

static void take_mappings(struct tray_reader *reader, struct note *note)
{
	struct listing *listing = id_map_get(&reader->listings, process_key(note));
	if (!listing && reader->listings.count == LISTING_LIMIT)
		return;
	listing = listing ?: NEW(struct listing);
	auto_address_space_free(&listing->space);
	*listing = (struct listing){ address_space_new(), note->time_ns };
	id_map_put(&reader->listings, process_key(note), listing);
	note->body[MIN(note->size, NOTE_BODY_LIMIT - 1)] = '\0';
	address_space_map_listed(listing->space, note->body,
				 note->pid_namespace == reader->pid_namespace ? note->pid : 0);
}

static uint64_t add_copy(const struct tray_reader *reader, const struct note *note)
{
	const struct listing *listing = id_map_get(&reader->listings, process_key(note));
	struct cursor body = cursor_over(note->body, note->size);
	struct registers registers = cursor_read(&body, struct registers);
	return stack_store_add_copy(
		reader->host->stacks, listing ? listing->space : NULL, note->time_ns,
		&(struct stack_copy){ &registers, body.at, cursor_remaining(&body) });
}

static uint64_t add_java_frames(const struct tray_reader *reader, const struct note *note)
{
	AUTO_VECTOR VECTOR(struct frame) frames = { 0 };
	for (struct cursor body = cursor_over(note->body, note->size); cursor_remaining(&body);) {
		struct frame frame = { .line = cursor_read(&body, uint32_t), .binary = "" };
		frame.function = cursor_string(&body);
		frame.file = cursor_string(&body);
		if (body.overrun || !*frame.function)
			break;
		vector_push(&frames, frame);
	}
	return stack_store_add_frames(reader->host->stacks, frames.items, frames.count,
				      note->is_cut);
}

static void take_note(struct tray_reader *reader, struct note *note)
{
	if (note->kind == NOTE_MAPPINGS)
		return take_mappings(reader, note);
	struct collected_origin origin = { note->time_ns, note->cpu,	       note->pid,
					   note->tid,	  note->pid_namespace, "" };
	memcpy(origin.name, note->name, sizeof(origin.name) - 1);
	uint64_t stack = note->kind == NOTE_STACK_COPY ? add_copy(reader, note)
						       : add_java_frames(reader, note);
	reader->host->emit(
		reader->host, 0, &origin,
		(struct collected_value[]){ { .number = stack }, { .number = note->period_ns } });
}

struct arrival {
	uint64_t time_ns;
	int slot;
};

static int compare_arrivals(const void *left, const void *right)
{
	return DESCENDING(((const struct arrival *)right)->time_ns,
			  ((const struct arrival *)left)->time_ns);
}

void tray_reader_poll(struct tray_reader *reader)
{
	// A note dated after this may have been seen without the list of mappings before it.
	uint64_t now_ns = monotonic_ns();
	struct tray *tray = reader->tray;
	AUTO_VECTOR VECTOR(struct arrival) arrivals = { 0 };
	for (int slot = 0; slot < TRAY_SLOT_COUNT; slot++) {
		// Pairs with the release in tray_leave().
		if (__atomic_load_n(&tray->states[slot], __ATOMIC_ACQUIRE) != SLOT_READY)
			continue;
		struct arrival arrival = { tray->notes[slot].time_ns, slot };
		if (arrival.time_ns <= now_ns)
			vector_push(&arrivals, arrival);
	}
	vector_sort(&arrivals, compare_arrivals);
	vector_foreach(arrival, &arrivals) {
		const struct note *shared = &tray->notes[arrival->slot];
		struct note *note = memcpy(&reader->note, shared, NOTE_HEADER_SIZE);
		note->time_ns = arrival->time_ns;
		note->size = MIN(note->size, NOTE_BODY_LIMIT);
		memcpy(note->body, shared->body, note->size);
		// Pairs with the acquire in take_slot().
		__atomic_store_n(&tray->states[arrival->slot], SLOT_FREE, __ATOMIC_RELEASE);
		take_note(reader, note);
	}

	uint64_t lost = __atomic_load_n(&tray->lost, __ATOMIC_RELAXED);
	if (lost > reader->counted_lost)
		reader->host->lose(reader->host, 0, lost - reader->counted_lost);
	reader->counted_lost = MAX(lost, reader->counted_lost);
	if (now_ns - reader->swept_ns > 2 * LISTING_LIFE_NS) {
		drop_listings(reader, reader->swept_ns);
		reader->swept_ns = now_ns;
	}
}

bool tray_reader_stop(struct tray_reader *reader)
{
	__atomic_store_n(&reader->tray->is_closed, true, __ATOMIC_RELAXED);
	return __atomic_load_n(&reader->tray->program_count, __ATOMIC_RELAXED);
}
