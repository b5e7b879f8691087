#include "preload/timer_mappings.h"

#include "ring/ticks.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KNOWN_SHIFT 10
#define LOWEST_ADDRESS 0x10000
#define ADDRESS_BITS 47

/* The loader knows nothing of code that is compiled at run time, so only a new list shows it. */
#define GENERATED_CODE_LISTING_LIFE_NS (50 * NS_PER_MS)

/* The first addresses of objects that were listed, hashed. A collision only causes another list. */
static uintptr_t known[1 << KNOWN_SHIFT];
static uint64_t listed_ns;

void mappings_forget(void)
{
	__atomic_store_n(&listed_ns, 0, __ATOMIC_RELAXED);
}

static uintptr_t *known_slot(uintptr_t start, int way)
{
	return &known[(start * 0x9e3779b97f4a7c15 >> (64 - KNOWN_SHIFT)) ^ way];
}

/* The loader's look-up takes no lock, and nothing that it points to is read. */
static bool is_in_new_object(uint64_t word, bool learns)
{
	struct dl_find_object object;
	if (word < LOWEST_ADDRESS || word >> ADDRESS_BITS || _dl_find_object((void *)word, &object))
		return false;
	uintptr_t start = (uintptr_t)object.dlfo_map_start;
	uintptr_t first = __atomic_load_n(known_slot(start, 0), __ATOMIC_RELAXED);
	if (first == start || __atomic_load_n(known_slot(start, 1), __ATOMIC_RELAXED) == start)
		return false;
	if (learns)
		__atomic_store_n(known_slot(start, first != 0), start, __ATOMIC_RELAXED);
	return true;
}

static bool points_into_new_object(const struct stack_copy *copy, bool learns)
{
	const uint64_t *words = copy->bytes;
	bool is_found = is_in_new_object(copy->registers->ip, learns);
	for (size_t i = 0; i < copy->size / sizeof(*words); i++)
		is_found |= is_in_new_object(words[i], learns);
	return is_found;
}

/* Moves the whole lines of code to the front and the unfinished one after them. */
static char *keep_code_lines(char **kept_end, char *end)
{
	char *line = *kept_end;
	for (char *last; (last = memchr(line, '\n', end - line)); line = last + 1) {
		const char *mode = memchr(line, ' ', last - line);
		if (mode && last - mode > 3 && mode[3] == 'x')
			*kept_end = (char *)memmove(*kept_end, line, last + 1 - line) +
				    (last + 1 - line);
	}
	return (char *)memmove(*kept_end, line, end - line) + (end - line);
}

/* By raw system calls, which are no points of cancellation. */
static size_t read_code_lines(char *text, size_t limit)
{
	char *kept_end = text, *end = text;
	long fd = syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/maps", O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	for (long size; (size = syscall(SYS_read, fd, end, text + limit - end)) > 0;)
		end = keep_code_lines(&kept_end, end + size);
	syscall(SYS_close, fd);
	return kept_end - text;
}

void mappings_send_if_new(struct tray *tray, const struct stack_copy *copy)
{
	uint64_t now_ns = monotonic_ns(), last_ns = __atomic_load_n(&listed_ns, __ATOMIC_RELAXED);
	bool is_generated =
		_dl_find_object((void *)copy->registers->ip, &(struct dl_find_object){ 0 });
	uint64_t life_ns = is_generated ? GENERATED_CODE_LISTING_LIFE_NS : LISTING_LIFE_NS;
	if (last_ns && now_ns < last_ns + life_ns && !points_into_new_object(copy, false))
		return;
	struct note *note = tray_take(tray, NOTE_MAPPINGS);
	if (!note)
		return;
	note->size = read_code_lines(note->body, NOTE_BODY_LIMIT - 1);
	tray_leave(tray, note);
	for (size_t i = 0; i < ARRAY_SIZE(known) && !last_ns; i++)
		__atomic_store_n(&known[i], 0, __ATOMIC_RELAXED);
	points_into_new_object(copy, true);
	__atomic_store_n(&listed_ns, now_ns, __ATOMIC_RELAXED);
}
