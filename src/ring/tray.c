#include "ring/tray.h"

#include "base/cleanup.h"
#include "ring/region.h"
#include "ring/ticks.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static uint32_t pid_namespace;

static void find_pid_namespace(void)
{
	struct stat status;
	pid_namespace = stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

struct tray *tray_join(const char *variable)
{
	const char *path = secure_getenv(variable);
	AUTO_CLOSE int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	if (fd < 0 || lseek(fd, 0, SEEK_END) != sizeof(struct tray))
		return NULL;
	struct tray *tray = mmap(NULL, sizeof(*tray), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (tray == MAP_FAILED)
		return NULL;
	madvise(tray, sizeof(*tray), MADV_DONTDUMP);
	__atomic_fetch_add(&tray->program_count, 1, __ATOMIC_RELAXED);
	find_pid_namespace();
	pthread_atfork(NULL, NULL, find_pid_namespace);
	return tray;
}

/* The lowest, so that few slots ever need memory. */
static struct note *take_slot(struct tray *tray)
{
	for (int i = 0; i < TRAY_SLOT_COUNT; i++) {
		uint32_t state = __atomic_load_n(&tray->states[i], __ATOMIC_RELAXED);
		// Pairs with the release in tray_reader_poll(), after the note has been copied.
		if (state > SLOT_FREE ||
		    !__atomic_compare_exchange_n(&tray->states[i], &state, SLOT_TAKEN, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		if (state == SLOT_FREE || shared_memory_back(&tray->notes[i], TRAY_SLOT_SIZE))
			return &tray->notes[i];
		__atomic_store_n(&tray->states[i], SLOT_UNUSED, __ATOMIC_RELAXED);
		break;
	}
	return NULL;
}

struct note *tray_take(struct tray *tray, enum note_kind kind)
{
	struct note *note = take_slot(tray);
	if (!note) {
		__atomic_fetch_add(&tray->lost, 1, __ATOMIC_RELAXED);
		return NULL;
	}
	memset(note, 0, NOTE_HEADER_SIZE);
	note->kind = kind;
	note->time_ns = monotonic_ns();
	note->cpu = sched_getcpu();
	note->pid_namespace = pid_namespace;
	note->pid = getpid();
	note->tid = gettid();
	prctl(PR_GET_NAME, note->name);
	return note;
}

void tray_leave(struct tray *tray, const struct note *note)
{
	// Pairs with the acquire in tray_reader_poll().
	__atomic_store_n(&tray->states[note - tray->notes], SLOT_READY, __ATOMIC_RELEASE);
}
